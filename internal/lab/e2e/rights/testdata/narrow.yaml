# Every writer to a cluster, confined to one namespace.
version: 1
sources:
  - type: kube
    config: {namespaces: [shop], referenceNamespaces: [shop]}
adapters:
  - type: milvus
resolvers:
  - type: upstream-policy
sinks:
  - {type: status, config: {controller: example.com/edge, ingress: {addresses: [edge.example.com]}}}
  - {type: policy-status}
  - {type: finalizer}
  - {type: render, config: {preset: milvus}}
  - {type: labeler, config: {preset: kyma}}
leaderElection:
  type: lease
  config: {namespace: shop, lease: writer}
