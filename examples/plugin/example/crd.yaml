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
