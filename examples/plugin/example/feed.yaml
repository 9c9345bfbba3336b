version: 1
sources:
  - type: manifest
    config: {paths: [manifests.yaml], watch: true}
adapters:
  - type: redirect
resolvers:
  - type: attach
    config: {routeKinds: [Redirect.example.com]}
sinks:
  - type: dns
    config:
      listen: 127.0.0.1:15353
      zones: [example.com]
