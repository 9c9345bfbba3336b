package main

import (
	"fmt"
	"strconv"
	"strings"
)

// port is the one that an edit changes.
const port = "8080"

const (
	path    = "pathType: Prefix, backend: {service: {name: web, port: {number: 8080}}}"
	backend = "backendRefs: [{name: web, port: 8080}]"
	edge    = "parentRefs: [{name: edge}]"
)

// A shape is a manifest in which each part between « and » is repeated, with
// # as its number and @ as an address of its own.
type shape struct{ name, template string }

var shapes = []shape{
	{"Ingresses", web + many(ingress("i#", "rules: [{host: h#.test, http: {paths: [{path: /, "+path+"}]}}]"))},
	{"paths in one Ingress", web + ingress("i", "rules: [{host: a.test, http: {paths: [«{path: /p#, "+path+"},\n»]}}]")},
	{"hosts in one Ingress", web + ingress("i", "rules: [«{host: h#.test, http: {paths: [{path: /, "+path+"}]}},\n»]")},
	{"hosts in one Ingress, in one TLS entry", web + ingress("i",
		"tls: [{secretName: s, hosts: [«h#.test,\n»]}], rules: [«{host: h#.test, http: {paths: [{path: /, "+path+"}]}},\n»]")},
	{"hosts in one Ingress, each with a TLS entry, of which an edit changes none", web + ingress("i, generation: "+port,
		"tls: [«{secretName: s#, hosts: [h#.test]},\n»], rules: [«{host: h#.test, http: {paths: [{path: /, "+strings.Replace(path, "number: 8080", "name: http", 1)+"}]}},\n»]")},
	{"paths and annotations in one Ingress", web + ingress("i, annotations: {«a#: b,\n»}", "rules: [{host: a.test, http: {paths: [«{path: /p#, "+path+"},\n»]}}]")},
	{"paths to missing Services", ingress("i", "rules: [{host: a.test, http: {paths: [«{path: /p#, "+strings.Replace(path, "web", "s#", 1)+"},\n»]}}]")},
	{"Ingresses on one host and path", web + many(ingress("i#", "rules: [{host: a.test, http: {paths: [{path: /, "+path+"}]}}]"))},
	{"HTTPRoutes on one host and path, told apart by a header", web + gateway +
		many(httpRoute("r#", edge+", hostnames: [a.test], rules: [{matches: [{headers: [{name: tenant, value: t#}]}], "+backend+"}]"))},
	{"regular expressions on one host", web + gateway +
		many(httpRoute("r#", edge+", hostnames: [a.test], rules: [{matches: [{path: {type: RegularExpression, value: '/p#/[a-z]+'}}], "+backend+"}]"))},
	{"rules in one HTTPRoute, past its limit", web + gateway + httpRoute("r", edge+", rules: [«{matches: [{path: {value: /p#}}], "+backend+"},\n»]")},
	{"headers in one match, past its limit", web + gateway + httpRoute("r", edge+", rules: [{matches: [{headers: [«{name: h#, value: v},\n»]}], "+backend+"}]")},
	{"parents of one HTTPRoute, past its limit", web + class + many(gatewayAPI("Gateway", "g#", "gatewayClassName: c, listeners: [{name: http, port: 80, protocol: HTTP}]")) +
		httpRoute("r", "parentRefs: [«{name: g#},\n»], rules: [{"+backend+"}]")},
	{"listeners in one Gateway, each with a route", web + class +
		gatewayAPI("Gateway", "edge", "gatewayClassName: c, listeners: [«{name: l#, hostname: h#.test, port: 8080, protocol: HTTP},\n»]") +
		many(httpRoute("r#", "parentRefs: [{name: edge, sectionName: l#}], rules: [{"+backend+"}]"))},
	{"ListenerSets of one Gateway, each with a route", web + gateway + many(
		gatewayAPI("ListenerSet", "s#", "parentRef: {name: edge}, listeners: [{name: l, hostname: h#.test, port: 8080, protocol: HTTP}]")+
			httpRoute("r#", "parentRefs: [{kind: ListenerSet, name: s#}], rules: [{"+backend+"}]"))},
	{"HTTPRoutes and GRPCRoutes on one listener", web + gateway + many(
		httpRoute("r#", edge+", hostnames: [h#.test], rules: [{"+backend+"}]")+gatewayAPI("GRPCRoute", "g#", edge+", hostnames: [g#.test], rules: [{"+backend+"}]"))},
	{"HTTPRoutes and GRPCRoutes on one host", web + gateway + many(
		httpRoute("r#", edge+", hostnames: [a.test], rules: [{matches: [{path: {value: /p#}}], "+backend+"}]")+
			gatewayAPI("GRPCRoute", "g#", edge+", hostnames: [a.test], rules: [{matches: [{method: {service: s#}}], "+backend+"}]"))},
	{"grants for one namespace, each with a route", web + gateway + many(
		gatewayAPI("ReferenceGrant", "g#", "from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: team}], to: [{group: '', kind: Service}]")+
			httpRoute("r#, namespace: team", "parentRefs: [{name: edge, namespace: default}], hostnames: [h#.test], rules: [{backendRefs: [{name: web, namespace: default, port: 8080}]}]"))},
	{"endpoints in one slice", web + slice("s", "«{addresses: [@]},\n»")},
	{"slices of one Service", web + many(slice("s#", "{addresses: [@]}"))},
	{"ports of one Service, each with a path", object("v1", "Service", "web", "spec: {ports: [«{name: p#, port: #},\n»]}") +
		ingress("i", "rules: [{host: a.test, http: {paths: [«{path: /p#, "+strings.Replace(path, "number: 8080", "name: p#", 1)+"},\n»]}}]")},
}

var (
	web     = object("v1", "Service", "web", "spec: {ports: [{name: http, port: 8080}]}")
	class   = gatewayAPI("GatewayClass", "c", "controllerName: example.com/c")
	gateway = class + gatewayAPI("Gateway", "edge", "gatewayClassName: c, allowedListeners: {namespaces: {from: Same}}, "+
		"listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]")
)

func many(objects string) string { return "«" + objects + "»" }

func object(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s\n", apiVersion, kind, name, rest)
}

func ingress(name, spec string) string {
	return object("networking.k8s.io/v1", "Ingress", name, "spec: {"+spec+"}")
}

func gatewayAPI(kind, name, spec string) string {
	return object("gateway.networking.k8s.io/v1", kind, name, "spec: {"+spec+"}")
}

func httpRoute(name, spec string) string { return gatewayAPI("HTTPRoute", name, spec) }

func slice(name, endpoints string) string {
	return object("discovery.k8s.io/v1", "EndpointSlice", name+", labels: {kubernetes.io/service-name: web}",
		"addressType: IPv4\nports: [{name: http, port: 8080}]\nendpoints: ["+endpoints+"]")
}

// text returns the manifest with n repeats.
func (s shape) text(n int) string {
	var text strings.Builder
	for rest := s.template; rest != ""; {
		var once, repeated string
		once, rest, _ = strings.Cut(rest, "«")
		repeated, rest, _ = strings.Cut(rest, "»")
		text.WriteString(once)
		for i := 1; i <= n; i++ {
			numbered := strings.ReplaceAll(repeated, "#", strconv.Itoa(i))
			text.WriteString(strings.ReplaceAll(numbered, "@", fmt.Sprintf("10.%d.%d.%d", i>>16, byte(i>>8), byte(i))))
		}
	}
	return text.String()
}
