package faults

import "fmt"

// Each route has the host "NAME.test".

func ingress(name, service string) string {
	return fmt.Sprintf(`
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: %[1]s}
spec:
  rules:
  - host: %[1]s.test
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: %[2]s, port: {number: 80}}}}]}
`, name, service)
}

func httpRoute(name, service string) string { return gatewayRoute("HTTPRoute", name, service) }

func gatewayRoute(kind, name, service string) string {
	return fmt.Sprintf(`
---
apiVersion: gateway.networking.k8s.io/v1
kind: %[1]s
metadata: {name: %[2]s}
spec:
  parentRefs: [{name: edge}]
  hostnames: [%[2]s.test]
  rules: [{backendRefs: [{name: %[3]s, port: 80}]}]
`, kind, name, service)
}

// service has one pod, at 192.0.2.POD. Nothing connects to it.
func service(name string, pod int) string {
	return fmt.Sprintf(`
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {clusterIP: None, ports: [{name: http, port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints: [{addresses: [192.0.2.%[2]d]}]
`, name, pod)
}

// gateway is named "edge", and has the controller "example.com/CLASS".
func gateway(class string) string {
	return fmt.Sprintf(`
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: %[1]s}
spec: {controllerName: example.com/%[1]s}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: %[1]s
  listeners: [{name: http, port: 80, protocol: HTTP}]
`, class)
}
