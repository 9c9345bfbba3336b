# The fields of IngressClassParams that the group resolver reads. Do not apply
# this to a cluster that runs the AWS load balancer controller, which brings the
# full definition.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ingressclassparams.elbv2.k8s.aws
spec:
  group: elbv2.k8s.aws
  scope: Cluster
  names:
    kind: IngressClassParams
    plural: ingressclassparams
    singular: ingressclassparams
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
              properties:
                group:
                  description: The group of every Ingress of the class, whatever its annotation says.
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                namespaceSelector:
                  description: The namespaces whose Ingresses may use the class; by default all.
                  type: object
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties: {type: string}
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string}
                          operator: {type: string}
                          values:
                            type: array
                            items: {type: string}
