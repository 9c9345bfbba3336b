# Logins, address lists and limits for Gateway API routes; see docs/plugins/route-policy.md.
#
# Unknown fields are kept on purpose. If the API server pruned a misspelt one, the route
# would be open; routefeed refuses its requests instead, and says why in the status.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: routepolicies.routefeed.dev
  labels:
    gateway.networking.k8s.io/policy: inherited
spec:
  group: routefeed.dev
  scope: Namespaced
  names: {kind: RoutePolicy, plural: routepolicies, singular: routepolicy}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Accepted, type: string, jsonPath: '.status.ancestors[0].conditions[?(@.type=="Accepted")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                targetRefs:
                  description: What the policy applies to, in its namespace. Without any, only an ExtensionRef applies it.
                  type: array
                  maxItems: 16
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [group, kind, name]
                    properties:
                      group: {type: string}
                      kind: {type: string}
                      name: {type: string}
                      sectionName: {type: string}
                addresses:
                  description: Admits a client that is not in deny and, if allow is set, is in allow.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    allow: {type: array, minItems: 1, items: {type: string}}
                    deny: {type: array, minItems: 1, items: {type: string}}
                basicLogin:
                  description: Asks for a name and a password, whose hashes are in a Secret.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [secret]
                  properties:
                    secret:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required: [name]
                      properties:
                        name: {type: string}
                        namespace: {type: string}
                    key: {type: string}
                    keyPerUser: {type: boolean}
                    realm: {type: string}
                    keepHeader: {type: boolean}
                    userHeader: {type: string}
                externalLogin:
                  description: Asks a server, at url or service, about each request.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                anyOf:
                  description: Admits a request that any of its addresses, basicLogin and externalLogin admits.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                rates:
                  description: How often each client may ask, for each replica.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [requests]
                    properties:
                      requests: {type: integer, minimum: 1}
                      seconds: {type: integer, minimum: 1}
                      burst: {type: integer, minimum: 1}
                      exempt: {type: array, minItems: 1, items: {type: string}}
                      status: {type: integer, minimum: 400, maximum: 599}
                connections:
                  description: How many requests each client may have under way, for each replica.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [max]
                  properties:
                    max: {type: integer, minimum: 1}
                    exempt: {type: array, minItems: 1, items: {type: string}}
                    status: {type: integer, minimum: 400, maximum: 599}
                body:
                  description: The longest body that a request may have.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [maxBytes]
                  properties:
                    maxBytes: {type: integer, format: int64, minimum: 1}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
