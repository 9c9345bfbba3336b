// Package scenetest writes short manifests for the tests of resolvers, and
// sums up what a feed has made of them.
package scenetest

import (
	"fmt"
	"strings"
)

var apiVersions = map[string]string{
	"ConfigMap": "v1", "Namespace": "v1", "Secret": "v1", "Service": "v1",
	"Ingress": "networking.k8s.io/v1", "IngressClass": "networking.k8s.io/v1",
	"EndpointSlice": "discovery.k8s.io/v1",
}

// Object returns a manifest, to be concatenated with others. The id is "name"
// or "namespace/name", and may go on with more metadata after a comma. The body
// holds the other members, in YAML's flow style like all arguments here.
func Object(kind, id, body string) string {
	version, ok := apiVersions[kind]
	if !ok {
		version = "gateway.networking.k8s.io/v1"
	}
	first, _, _ := strings.Cut(id, ",")
	metadata := "name: " + id
	if namespace, _, ok := strings.Cut(first, "/"); ok {
		metadata = "namespace: " + namespace + ", name: " + id[len(namespace)+1:]
	}
	return fmt.Sprintf("\n---\n{apiVersion: %s, kind: %s, metadata: {%s}, %s}\n", version, kind, metadata, body)
}

// Created returns an id with a creationTimestamp in the given year.
func Created(id string, year int) string {
	return fmt.Sprintf("%s, creationTimestamp: '%d-01-01T00:00:00Z'", id, year)
}

// EdgeClass is the GatewayClass of every [Gateway].
var EdgeClass = Object("GatewayClass", "edge", "spec: {controllerName: example.com/edge}")

// Gateway returns a Gateway of the class "edge", with any further members of its spec.
func Gateway(id, listeners string, spec ...string) string {
	return Object("Gateway", id, fmt.Sprintf("spec: {gatewayClassName: edge, listeners: [%s], %s}", listeners, strings.Join(spec, ", ")))
}

// ListenerSet returns a ListenerSet of the Gateway infra/edge.
func ListenerSet(id, listeners string) string {
	return Object("ListenerSet", id, "spec: {parentRef: {namespace: infra, name: edge}, listeners: ["+listeners+"]}")
}

// HTTPRoute returns a route with one rule, which has the given members.
func HTTPRoute(id, parents, hostnames, rule string) string {
	return route("HTTPRoute", id, parents, hostnames, rule)
}

// GRPCRoute is like [HTTPRoute].
func GRPCRoute(id, parents, hostnames, rule string) string {
	return route("GRPCRoute", id, parents, hostnames, rule)
}

func route(kind, id, parents, hostnames, rule string) string {
	return Object(kind, id, fmt.Sprintf("spec: {parentRefs: [%s], hostnames: [%s], rules: [{%s}]}", parents, hostnames, rule))
}

// Ingress returns an Ingress that sends a host to a port of the Service "web",
// with any further members of its spec.
func Ingress(id, host, port string, spec ...string) string {
	return Object("Ingress", id, fmt.Sprintf(
		"spec: {rules: [{host: %s, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {%s}}}}]}}], %s}",
		host, port, strings.Join(spec, ", ")))
}

// Grant returns a ReferenceGrant for a kind of the Gateway API in a namespace.
func Grant(id, fromKind, fromNamespace, to string) string {
	return Object("ReferenceGrant", id, fmt.Sprintf(
		"spec: {from: [{group: gateway.networking.k8s.io, kind: %s, namespace: %s}], to: [{group: '', %s}]}", fromKind, fromNamespace, to))
}
