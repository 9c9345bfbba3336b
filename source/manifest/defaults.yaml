# What the API server fills in, by kind. A scalar is set where the key is absent.
# A mapping applies where the key is present, and a list to each element there.
# If the key ends in +, an absent mapping, or list of one element, is made first.

Service:
  spec+:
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

Gateway.gateway.networking.k8s.io:
  spec:
    addresses: [{type: IPAddress}]
    allowedListeners: {namespaces+: {from: None}}
    listeners: &listeners
    - allowedRoutes+:
        namespaces+: {from: Same}
        kinds: [{group: gateway.networking.k8s.io}]
      tls:
        mode: Terminate
        certificateRefs: [&secret {group: "", kind: Secret}]
    tls:
      backend: {clientCertificateRef: *secret}
      frontend:
        default: &frontend {validation: {mode: AllowValidOnly}}
        perPort: [{tls: *frontend}]

ListenerSet.gateway.networking.k8s.io:
  spec:
    parentRef: &gateway {group: gateway.networking.k8s.io, kind: Gateway}
    listeners: *listeners

HTTPRoute.gateway.networking.k8s.io:
  spec:
    parentRefs: [*gateway]
    rules+:
    - matches+:
      - path+: {type: PathPrefix, value: /}
        headers: [{type: Exact}]
        queryParams: [{type: Exact}]
      filters: &filters
      - requestMirror:
          backendRef: &service {group: "", kind: Service}
          fraction: {denominator: 100}
        requestRedirect: {statusCode: 302}
        externalAuth: {backendRef: *service}
        cors: {maxAge: 5}
      backendRefs: &backendRefs
      - {<<: *service, weight: 1, filters: *filters}
      sessionPersistence: &session {type: Cookie, cookieConfig: {lifetimeType: Session}}

GRPCRoute.gateway.networking.k8s.io:
  spec:
    parentRefs: [*gateway]
    rules:
    - matches:
      - method: {type: Exact}
        headers: [{type: Exact}]
      filters: *filters
      backendRefs: *backendRefs
      sessionPersistence: *session

TLSRoute.gateway.networking.k8s.io: &stream
  spec:
    parentRefs: [*gateway]
    rules:
    - backendRefs: [{<<: *service, weight: 1}]

TCPRoute.gateway.networking.k8s.io: *stream

UDPRoute.gateway.networking.k8s.io: *stream
