# The parts of Kyma's two CRDs that routefeed reads, for trying it out without
# Kyma. Do not apply them over the real ones.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: remoteenvironments.applicationconnector.kyma-project.io
spec:
  group: applicationconnector.kyma-project.io
  scope: Cluster
  names: {kind: RemoteEnvironment, plural: remoteenvironments, singular: remoteenvironment}
  versions:
    - name: v1alpha1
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
                description: {type: string}
                accessLabel: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: environmentmappings.applicationconnector.kyma-project.io
spec:
  group: applicationconnector.kyma-project.io
  scope: Namespaced
  names: {kind: EnvironmentMapping, plural: environmentmappings, singular: environmentmapping}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
