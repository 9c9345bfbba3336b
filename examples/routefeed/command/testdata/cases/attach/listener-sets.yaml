# A ListenerSet needs the consent of its Gateway, whose own listeners win.
#= match http://set.test/ => set
#= match http://own.test/ => own
#= match http://away.test/ => none
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: any
  allowedListeners: {namespaces: {from: Same}}
  listeners:
  - {name: web, hostname: own.test, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: more}
spec:
  parentRef: {name: edge, namespace: default}
  listeners: [{name: web, hostname: set.test, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: rival}
spec:
  parentRef: {name: edge, namespace: default}
  listeners: [{name: web, hostname: own.test, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: away, namespace: away}
spec:
  parentRef: {name: edge, namespace: default}
  listeners: [{name: web, hostname: away.test, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: own}
spec:
  parentRefs: [{name: edge}]
  rules:
  - backendRefs: [{name: own, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: set}
spec:
  parentRefs: [{kind: ListenerSet, name: more}]
  rules:
  - backendRefs: [{name: set, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: a-rival}
spec:
  parentRefs: [{kind: ListenerSet, name: rival}]
  rules:
  - backendRefs: [{name: rival, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: away, namespace: away}
spec:
  parentRefs: [{kind: ListenerSet, name: away}]
  rules:
  - backendRefs: [{name: away, port: 80}]
