# Tells the owners of routes why these are not live, in route conditions and
# Events, and publishes a load balancer's address in the status of Ingresses.
# Run any number of replicas: the one that holds the Lease writes.
#
#   routefeed run --config examples/configs/status.yaml --admin :9090
version: 1
sources:
  - type: kube
sinks:
  - type: status
    config:
      controller: example.com/edge
      ingress:
        service: edge/load-balancer
leaderElection:
  type: lease
  config:
    namespace: edge
