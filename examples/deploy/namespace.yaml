apiVersion: v1
kind: Namespace
metadata:
  name: routefeed
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: routefeed
  namespace: routefeed
