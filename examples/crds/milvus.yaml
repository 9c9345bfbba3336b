# The part of the Milvus operator's CRD that routefeed reads, for trying it out
# without the operator. Do not apply it over the real one.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: milvuses.milvus.io
spec:
  group: milvus.io
  scope: Namespaced
  names: {kind: Milvus, plural: milvuses, singular: milvus}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                mode: {type: string, enum: [standalone, cluster], default: standalone}
                components:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    proxy: &component
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        port: {type: integer, format: int32}
                        ingress:
                          type: object
                          properties:
                            ingressClassName: {type: string}
                            hosts: {type: array, items: {type: string}}
                            labels: {type: object, additionalProperties: {type: string}}
                            annotations: {type: object, additionalProperties: {type: string}}
                            tlsSecretRefs:
                              type: object
                              additionalProperties: {type: array, items: {type: string}}
                    standalone: *component
