# Keeps an APISIX upstream for each Service port in the namespace shop, with the
# settings of its ApisixUpstream, and reports on those in their status:
#
#   kubectl apply -f examples/crds/apisixupstream.yaml
#   APISIX_ADMIN_KEY=... routefeed run --config examples/configs/apisix.yaml
version: 1
sources:
  - type: kube
    config:
      namespaces: [shop]
      referenceNamespaces: [shop]
# APISIX gets backends and no routes, so one Role in shop is enough.
without: [httproute, grpcroute, class, attach, grant]
resolvers:
  - type: upstream-policy
    config:
      subsets: true
sinks:
  - type: apisix
    config:
      url: http://127.0.0.1:9180
      keyEnv: APISIX_ADMIN_KEY
  - type: policy-status
