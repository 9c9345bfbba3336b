package main

import (
	"fmt"
	"strings"
)

// A shape says where the routes are. Ten in a row share an object, and so a host.
type shape struct {
	name  string
	host  func(object int) string
	match func(route int) string
}

const (
	perObject = 10
	// planted is how many routes of the new side have another backend.
	planted = 5
)

func ownHost(i int) string { return fmt.Sprintf("app-%d.team-%d.example.com", i, i%100) }
func oneHost(int) string   { return "app.example.com" }

func sharedPath(i int) string { return fmt.Sprintf("path: {value: /section-%d}", i%perObject) }
func ownPath(i int) string {
	return fmt.Sprintf("path: {value: /api/v%d/group-%d/item-%d}", i%7, i%31, i)
}

var shapes = []shape{
	{"wide", ownHost, sharedPath},
	{"deep", oneHost, ownPath},
	// Half of the routes have no host, so that each host falls through to them.
	{"mixed", func(i int) string { return [...]string{ownHost(i), ""}[i%2] }, ownPath},
	{"headers", oneHost, func(i int) string { return fmt.Sprintf("headers: [{name: X-Tenant, value: t%d}]", i) }},
	{"patterns", oneHost, func(i int) string {
		return fmt.Sprintf("path: {type: RegularExpression, value: '/item-%d/[0-9]+'}", i)
	}},
}

// manifests returns n routes, and one more that never wins.
func (s shape) manifests(n int, changed bool) string {
	var text strings.Builder
	text.WriteString(`apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec: {gatewayClassName: any, listeners: [{name: http, protocol: HTTP, port: 80}]}
`)
	object := func(name, host string) {
		fmt.Fprintf(&text, "---\napiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: %s}\nspec:\n  parentRefs: [{name: edge}]\n  hostnames: [%s]\n  rules:\n", name, host)
	}
	rule := func(match, service string) {
		fmt.Fprintf(&text, "  - {matches: [{%s}], backendRefs: [{name: %s, port: 80}]}\n", match, service)
	}
	for i := range n {
		if i%perObject == 0 {
			object(fmt.Sprint("route-", i), s.host(i/perObject))
		}
		service := fmt.Sprint("service-", i/perObject)
		if step := n / planted; changed && i%step == step-1 && i/step < planted {
			service = "changed"
		}
		rule(s.match(i), service)
	}
	object("shadowed", s.host(0))
	rule("path: {value: /twice/}", "first")
	rule("path: {value: /twice}", "second")
	return text.String()
}
