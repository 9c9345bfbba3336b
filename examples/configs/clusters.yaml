# Joins two clusters and a folder of files into one feed, and publishes that in
# Valkey. It starts without west if that is down:
#
#   VALKEY_PASSWORD=... routefeed run --config examples/configs/clusters.yaml --admin 127.0.0.1:9090
version: 1
sources:
  - type: kube
    name: east
    config:
      context: east
  - type: kube
    name: west
    optional: true
    config:
      context: west
  - type: manifest
    name: files
    config:
      paths: [../manifests]
      watch: true
sinks:
  - type: valkey
    config:
      url: valkey://127.0.0.1:6379
      passwordEnv: VALKEY_PASSWORD
