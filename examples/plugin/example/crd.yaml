apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: redirects.example.com}
spec:
  group: example.com
  names: {kind: Redirect, plural: redirects}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [gateway, hosts, to]
              properties:
                gateway:
                  type: object
                  required: [name]
                  properties: {namespace: {type: string}, name: {type: string}}
                hosts: {type: array, minItems: 1, items: {type: string}}
                to: {type: string}
                permanent: {type: boolean}

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: jwtpolicies.example.com}
spec:
  group: example.com
  names: {kind: JWTPolicy, plural: jwtpolicies}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            # A misspelt field must reach the plugin, which refuses it, and not be pruned.
            spec: {type: object, required: [issuer, audience, keys], x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
