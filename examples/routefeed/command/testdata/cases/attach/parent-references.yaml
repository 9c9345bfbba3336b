# A section and a port must both fit, and one good parent suffices.
#= match http://port.test:8080/ => port
#= match http://port.test:80/ => none
#= match http://port.test:9999/ => port
#= match http://both.test/ => none
#= match http://second.test/ => second
#= match http://section.test/ => none
#= match http://away.test/ => none
#= match http://orphan.test/ => none
#= match http://mesh.test/ => none
#= match https://port.test/ => none
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: any
  listeners:
  - {name: web, protocol: HTTP, port: 80}
  - {name: alt, protocol: HTTP, port: 8080}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: port}
spec:
  parentRefs: [{name: edge, port: 8080}]
  hostnames: ["port.test"]
  rules:
  - backendRefs: [{name: port, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: both}
spec:
  parentRefs: [{name: edge, sectionName: web, port: 8080}]
  hostnames: ["both.test"]
  rules:
  - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: second}
spec:
  parentRefs: [{name: gone}, {name: edge}]
  hostnames: ["second.test"]
  rules:
  - backendRefs: [{name: second, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: section}
spec:
  parentRefs: [{name: edge, sectionName: typo}]
  hostnames: ["section.test"]
  rules:
  - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: away, namespace: away}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["away.test"]
  rules:
  - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: orphan}
spec:
  hostnames: ["orphan.test"]
  rules:
  - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: mesh}
spec:
  parentRefs: [{group: "", kind: Service, name: edge}]
  hostnames: ["mesh.test"]
  rules:
  - backendRefs: [{name: web, port: 80}]
