# Do not edit: later releases must accept this file.
version: 1
sources:
  - type: kube
    config:
      kubeconfig: kubeconfig
      context: main
      namespaces: [shop]
      selector: team=shop
      referenceNamespaces: [shop, infra]
      resync: 10m
  - type: manifest
    optional: true
    config: {paths: [manifests, "-"], watch: true, namespaces: [shop], selector: team, defaultNamespace: shop, partial: true}
adapters: [{type: ingress}, {type: httproute}, {type: grpcroute}]
resolvers:
  - {type: class, config: {classes: [nginx], controllers: [example.com/ingress]}}
  - type: attach
    config: {classes: [edge], controllers: [example.com/gateway], shareHostnames: true, routeKinds: [Widget.example.com]}
  - {type: grant}
  - {type: endpoints, config: {withoutSlices: true}}
  - {type: certificates}
  - {type: addresses}
  - {type: labels, config: {keys: [example.com/function], keepUnlabeled: true}}
sinks:
  - type: print
    config: {items: [route, entry, backend, report, addresses]}
