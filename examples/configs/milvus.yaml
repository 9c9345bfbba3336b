# Keeps the Ingress NAME-milvus for each Milvus resource that asks for one:
#
#   kubectl apply -f examples/crds/milvus.yaml
#   kubectl apply -f examples/custom-resources/milvus.yaml
#   routefeed run --config examples/configs/milvus.yaml
version: 1
sources:
  - type: kube
adapters:
  - type: milvus
# The ingress controller checks classes and Services, so this needs no right to.
without: [httproute, grpcroute, class, attach, grant, endpoints]
sinks:
  - type: render
    config:
      preset: milvus
