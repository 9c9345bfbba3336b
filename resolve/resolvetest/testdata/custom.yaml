{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: applicationconnector.kyma-project.io/v1alpha1, kind: EnvironmentMapping, metadata: {name: erp, namespace: shop}}
---
{apiVersion: applicationconnector.kyma-project.io/v1alpha1, kind: RemoteEnvironment, metadata: {name: erp}, spec: {accessLabel: erp}}
---
apiVersion: milvus.io/v1beta1
kind: Milvus
metadata: {name: search, namespace: shop}
spec:
  mode: cluster
  components:
    proxy:
      ingress:
        hosts: [a.example.com, b.example.com]
        labels: {team: search}
        tlsSecretRefs: {a: [a.example.com], b: [b.example.com]}
