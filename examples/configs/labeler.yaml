# Gives each Namespace with an EnvironmentMapping the accessLabel of that
# RemoteEnvironment, and prints the routes that Gateways then admit:
#
#   kubectl apply -f examples/crds/kyma.yaml
#   kubectl apply -f examples/labeler
#   routefeed run --config examples/configs/labeler.yaml
version: 1
sources:
  - type: kube
sinks:
  - type: labeler
    config:
      preset: kyma
  - type: print
