# The policy of the example shop's Service cart.
apiVersion: apisix.apache.org/v2
kind: ApisixUpstream
metadata:
  name: cart
  namespace: shop
spec:
  loadbalancer: {type: chash, hashOn: cookie, key: session}
  retries: 1
  timeout: {connect: 500ms, read: 10s}
  healthCheck:
    active:
      httpPath: /healthz
      unhealthy: {interval: 2s, httpFailures: 3}
  portLevelSettings:
    - port: 80
      retries: 2
