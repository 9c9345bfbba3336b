# Gathers the Ingresses of the AWS load balancer controller's classes into
# groups, and prints their routes. An Ingress that cannot join gets an Event.
#
#   kubectl apply -f examples/crds/ingressclassparams.yaml
#   routefeed run --config examples/configs/groups.yaml
version: 1
sources:
  - type: kube
without: [httproute, grpcroute, attach]
resolvers:
  - type: class
    config:
      controllers: [ingress.k8s.aws/alb]
  - type: group
sinks:
  - type: print
  - type: status
    config:
      controller: ingress.k8s.aws/alb
      withoutRoutes: true
  # Beside a remote sink, this keeps an Ingress until that has dropped its routes.
  - type: finalizer
    config:
      owner: groups
