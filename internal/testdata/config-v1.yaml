# Every key of version 1 of the config file. Do not edit: later releases must
# read this file as the first did.
version: 1
sources:
  - type: files
    name: shop
    config: {path: ../../examples/manifests}
  - type: files
    name: spare
    optional: true
    config: {path: missing.yaml}
adapters:
  - type: ingress
resolvers:
  - type: class
without: [grpcroute]
sinks:
  - type: record
    config: {from: shop, note: no, port: 80, every: 1m30s}
  - type: record
    name: narrow
    config: {from: shop}
    filter:
      namespaces: [shop]
      selector: "!hidden"
      classes: [nginx]
      gateways: [infra/other/http]
leaderElection:
  type: alone
