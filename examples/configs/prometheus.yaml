# Gives Prometheus a probe target for each URL of the example shop:
#
#   routefeed run --config examples/configs/prometheus.yaml
#   curl http://127.0.0.1:9091/targets
version: 1
sources:
  - type: manifest
    config:
      paths: [../manifests]
      watch: true
sinks:
  - type: prometheus
    config:
      listen: 127.0.0.1:9091
      wildcardLabel: probe
