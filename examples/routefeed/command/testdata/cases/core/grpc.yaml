# A gRPC method is matched by service and name, either of which may be left out.
#= match --method POST http://rpc.test/shop.Cart/Add => add
#= match --method POST http://rpc.test/shop.Cart/Check => cart
#= match --method POST http://rpc.test/shop.Pay/Check => health
#= match --method POST http://rpc.test/shop.Carts/Add => none
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: rpc}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["rpc.test"]
  rules:
  - matches: [{method: {method: Check}}]
    backendRefs: [{name: health, port: 80}]
  - matches: [{method: {service: shop.Cart}}]
    backendRefs: [{name: cart, port: 80}]
  - matches: [{method: {service: shop.Cart, method: Add}}]
    backendRefs: [{name: add, port: 80}]
