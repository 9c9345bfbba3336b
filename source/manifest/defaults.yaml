# What the API server fills in for its built-in kinds. A scalar is set where the key
# is absent. A mapping applies where the key is present, and a list to each element
# there. The defaults of a CRD are known to the plugins that read its kind.

Service:
  spec:
    type: ClusterIP
    sessionAffinity: None
    ports: [{protocol: TCP}]

Pod:
  spec:
    containers: [{ports: [{protocol: TCP}]}]
    initContainers: [{ports: [{protocol: TCP}]}]

Secret:
  type: Opaque

EndpointSlice.discovery.k8s.io:
  ports: [{name: "", protocol: TCP}]

IngressClass.networking.k8s.io:
  spec:
    parameters: {scope: Cluster}
