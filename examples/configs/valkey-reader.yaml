# Prints the routes that valkey-publisher.yaml or clusters.yaml publishes, then
# each change. It needs no access to a cluster:
#
#   VALKEY_PASSWORD=... routefeed run --config examples/configs/valkey-reader.yaml
version: 1
sources:
  - type: valkey
    config:
      url: valkey://127.0.0.1:6379
      passwordEnv: VALKEY_PASSWORD
sinks:
  - type: print
