# Each replica follows the cluster. The one that holds the Lease tells the owners
# of routes how these fare, for the classes with this controller name.
version: 1
sources:
  - type: kube
sinks:
  - type: status
    config:
      controller: example.com/edge
leaderElection:
  type: lease
  config:
    namespace: routefeed
    lease: routefeed
