# A team's side: a route that the Gateway does not admit, as long as its
# namespace lacks the label.
apiVersion: v1
kind: Namespace
metadata:
  name: orders
---
apiVersion: v1
kind: Service
metadata:
  name: orders
  namespace: orders
spec:
  ports:
    - port: 80
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: orders
  namespace: orders
spec:
  parentRefs:
    - name: partners
      namespace: platform
  hostnames: [orders.example.com]
  rules:
    - backendRefs:
        - name: orders
          port: 80
