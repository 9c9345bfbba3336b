{apiVersion: v1, kind: Service, metadata: {name: cart, namespace: shop}, spec: {clusterIP: 192.0.2.3, ports: [{name: http, port: 80}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: cart, namespace: shop, labels: {kubernetes.io/service-name: cart}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints: [{addresses: [192.0.2.4], conditions: {ready: true}, targetRef: {kind: Pod, name: cart-1}}]
---
{apiVersion: v1, kind: Pod, metadata: {name: cart-1, namespace: shop, labels: {version: v1}}}
---
apiVersion: apisix.apache.org/v2
kind: ApisixUpstream
metadata: {name: cart, namespace: shop}
spec:
  loadbalancer: {type: chash, hashOn: cookie, key: session}
  timeout: {connect: 500ms}
  healthCheck: {active: {httpPath: /healthz, unhealthy: {interval: 2s, httpFailures: 3}}}
  portLevelSettings: [{port: 80, retries: 2}]
  subsets: [{name: v1, labels: {version: v1}}]
status:
  conditions: [{type: ResourcesAvailable, status: "True", reason: ResourcesSynced, message: synced, observedGeneration: 1}]
