apiVersion: v1
kind: Event
metadata:
  name: cart.d6afc9fcd825ed75
  namespace: default
  annotations:
    routefeed/turn-v1: "1"
involvedObject: {apiVersion: v1, kind: Service, namespace: default, name: cart, uid: "1"}
type: Warning
reason: Empty
message: sold out
count: 1
source: {component: test}
reportingComponent: test
