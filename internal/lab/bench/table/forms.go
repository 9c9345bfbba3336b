package main

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A form is a way of asking. Each has a table of the same size, and as many
// different requests.
type form struct {
	name string
	// routes changes the wide workload. With match set, it is served as
	// HTTPRoutes, each with that match added.
	routes  func(*route)
	match   *gatewayv1.HTTPRouteMatch
	request func(*probe)
}

var allForms = []form{
	{name: "plain"},
	{name: "with a port", request: func(p *probe) { p.host += ":8080" }},
	{name: "mixed case", request: func(p *probe) { p.host = "App" + strings.Replace(p.host[3:], "example", "Example", 1) }},
	{name: "miss on the path", request: func(p *probe) { p.path, p.want = "/x"+p.path[2:], "" }},
	{name: "miss on the host", request: func(p *probe) { p.host, p.want = "x"+p.host[1:], "" }},
	{
		name:    "wildcard",
		routes:  func(r *route) { r.host = "*." + r.host },
		request: func(p *probe) { p.host = "www" + p.host[1:] },
	},
	{name: "HTTPRoute", match: &gatewayv1.HTTPRouteMatch{}},
	{
		name: "HTTPRoute with a header and a query match",
		match: &gatewayv1.HTTPRouteMatch{
			Headers:     []gatewayv1.HTTPHeaderMatch{{Name: "X-Version", Value: "2"}},
			QueryParams: []gatewayv1.HTTPQueryParamMatch{{Name: "debug", Value: "1"}},
		},
	},
}

func forms() {
	n := sizes[len(sizes)/2]
	var timers []func() float64
	var allocations []float64
	for _, f := range allForms {
		p, probes := f.load(wide(n))
		defer p.close()
		timers = append(timers, timer(p.finds, verify(f.name, p, probes)))
		r := newRequest().of(&probes[0])
		allocations = append(allocations, testing.AllocsPerRun(1000, func() { p.finds(r) }))
	}
	table := measure.NewTable(fmt.Sprintf("Forms of lookup at %d routes, wide", n), "Request", "ns", "÷ plain", "Allocations")
	ns := measure.InTurns(rounds, timers...)
	for i, f := range allForms {
		table.Row(f.name, ns[i], measure.Ratio(ns[i], ns[0]), int(allocations[i]))
	}
	table.Print()
}

func (f form) load(w *workload) (*pipeline, []probe) {
	if f.routes != nil {
		for i := range w.routes {
			f.routes(&w.routes[i])
		}
	}
	probes := w.probes()
	if f.request != nil {
		for i := range probes {
			f.request(&probes[i])
		}
	}
	if f.match != nil {
		return newPipeline(w, w.asHTTPRoutes(*f.match)...), probes
	}
	return newPipeline(w), probes
}

// asHTTPRoutes returns events that replace each Ingress with an HTTPRoute.
func (w *workload) asHTTPRoutes(match gatewayv1.HTTPRouteMatch) []source.Event {
	events := []source.Event{
		source.Put(kinds.GatewayClass.Kind, &gatewayv1.GatewayClass{
			ObjectMeta: metav1.ObjectMeta{Name: "edge"}, Spec: gatewayv1.GatewayClassSpec{ControllerName: "example.com/edge"},
		}),
		source.Put(kinds.Gateway.Kind, &gatewayv1.Gateway{ObjectMeta: meta("edge"), Spec: gatewayv1.GatewaySpec{
			GatewayClassName: "edge", Listeners: []gatewayv1.Listener{{Name: "http", Port: 80, Protocol: gatewayv1.HTTPProtocolType}},
		}}),
	}
	for i := range len(w.routes) / w.perObject {
		ingress := w.ingress(i)
		rule := ingress.Spec.Rules[0]
		route := &gatewayv1.HTTPRoute{ObjectMeta: ingress.ObjectMeta}
		route.Spec.ParentRefs = []gatewayv1.ParentReference{{Name: "edge"}}
		route.Spec.Hostnames = []gatewayv1.Hostname{gatewayv1.Hostname(rule.Host)}
		for _, path := range rule.HTTP.Paths {
			match.Path = &gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchPathPrefix), Value: &path.Path}
			var backend gatewayv1.HTTPBackendRef
			backend.Name, backend.Port = gatewayv1.ObjectName(path.Backend.Service.Name), new(gatewayv1.PortNumber(80))
			route.Spec.Rules = append(route.Spec.Rules, gatewayv1.HTTPRouteRule{
				Matches: []gatewayv1.HTTPRouteMatch{match}, BackendRefs: []gatewayv1.HTTPBackendRef{backend},
			})
		}
		events = append(events, source.Delete(kinds.Ingress.Kind, namespace, ingress.Name), source.Put(kinds.HTTPRoute.Kind, route))
	}
	return events
}
