# Follows the Ingresses of one namespace, and needs no right but to list and
# watch those.
version: 1
sources:
  - type: kube
    config:
      namespaces: [shop]
without: [httproute, grpcroute, class, attach, grant, endpoints, route-policy]
sinks:
  - type: print
