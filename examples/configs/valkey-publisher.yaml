# Publishes a cluster's feed in Valkey, from whichever replica leads:
#
#   VALKEY_PASSWORD=... routefeed run --config examples/configs/valkey-publisher.yaml
version: 1
sources:
  - type: kube
    name: east # readers see this name, so give each cluster its own
sinks:
  - type: valkey
    config:
      url: valkey://127.0.0.1:6379
      passwordEnv: VALKEY_PASSWORD
leaderElection:
  type: lease
  config:
    namespace: routefeed
