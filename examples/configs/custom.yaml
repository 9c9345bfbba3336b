# Reads routes from a kind that routefeed has never heard of:
#
#   routefeed routes --config examples/configs/custom.yaml
version: 1
sources:
  - type: manifest
    config:
      paths: [../custom-resources/site.yaml]
      partial: true
adapters:
  - type: custom
    config:
      resource: {apiVersion: example.com/v1, kind: Site, plural: sites}
      when: "{.spec.public}"
      class: "{.spec.ingressClass}"
      rules:
        - each: "{.spec.apps}"
          hosts: "{$.spec.domains}"
          path: "{.mount}"
          service: "{$.metadata.name}-{.name}"
          port: "{.port} ?? 80"
      tls:
        - secret: "{.spec.certificate}"
          hosts: "{.spec.domains}"
sinks:
  - type: print
