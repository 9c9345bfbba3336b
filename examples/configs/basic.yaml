# Prints the example shop's routes as JSON lines, then each change to its files:
#
#   routefeed run --config examples/configs/basic.yaml
version: 1
sources:
  - type: manifest
    config:
      paths: [../manifests]
      watch: true
sinks:
  - type: print
    filter:
      namespaces: [shop]
