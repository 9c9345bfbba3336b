package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A pipeline is a whole feed with the standard plugins, from a source that is
// handed decoded objects to the table.
type pipeline struct {
	*workload
	table  *memory.Table
	feed   *routefeed.Feed
	source *feedtest.Source
	stop   context.CancelFunc
	edits  int64
}

func newPipeline(w *workload, more ...source.Event) *pipeline {
	p := &pipeline{workload: w, table: memory.New(), source: feedtest.NewSource(append(w.events(), more...)...)}
	p.feed, p.stop = start(p.source, p.table)
	if status := p.feed.Status(); len(status.Findings) > 0 || status.Routes < len(w.routes) {
		log.Fatalf("%s: %d routes, and the findings %v", w.name, status.Routes, status.Findings)
	}
	p.source.Send() // returns once the source has let go of its events
	return p
}

func start(from source.Source, table *memory.Table) (*routefeed.Feed, context.CancelFunc) {
	feed := measure.Must(routefeed.New(routefeed.From(from), routefeed.To(table), routefeed.WithLogger(slog.New(slog.DiscardHandler))))
	ctx, stop := context.WithCancel(context.Background())
	measure.Check(feed.Start(ctx))
	return feed, stop
}

func (p *pipeline) finds(r *http.Request) bool {
	_, ok := p.table.Lookup(r)
	return ok
}

func (p *pipeline) service(r *http.Request) string {
	if match, ok := p.table.Lookup(r); ok && match.Route.Targets[0].Invalid == nil {
		return match.Route.Targets[0].Name
	}
	return ""
}

func (p *pipeline) retarget(i int, service string) {
	p.routes[i].service = service
	r, ingress := p.routes[i].request(), p.ingress(i/p.perObject)
	p.edits++
	ingress.Generation += p.edits // as on a server, so that all of the object's routes change
	p.await(source.Put(kinds.Ingress.Kind, ingress), func() bool { return p.service(r) == service })
}

// await sends an event, and returns once the table shows it.
func (p *pipeline) await(ev source.Event, shows func() bool) {
	changed := p.table.Changed()
	for p.source.Send(ev); !shows(); changed = p.table.Changed() {
		<-changed
	}
}

func (p *pipeline) close() {
	p.stop()
	measure.Check(p.feed.Wait())
}

const namespace = "default"

// meta is that of an object from a server. Like all text in the objects below
// it is freshly allocated, as a decoder leaves it.
func meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: strings.Clone(namespace), Name: name, Generation: 1,
		UID:               types.UID(fmt.Sprintf("%036s", name)),
		CreationTimestamp: metav1.NewTime(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)),
	}
}

// events returns the workload as Ingresses of one class, and their Services
// with one endpoint each.
func (w *workload) events() []source.Event {
	events := []source.Event{source.Put(kinds.IngressClass.Kind, &networkingv1.IngressClass{
		ObjectMeta: metav1.ObjectMeta{Name: "edge"}, Spec: networkingv1.IngressClassSpec{Controller: "example.com/edge"},
	})}
	for i := range len(w.routes) / routesPerService {
		events = append(events,
			source.Put(kinds.Service.Kind, &corev1.Service{ObjectMeta: meta(serviceName(i)), Spec: corev1.ServiceSpec{
				ClusterIP: "10.96.0.1", Ports: []corev1.ServicePort{{Name: "http", Port: 80}},
			}}),
			source.Put(kinds.EndpointSlice.Kind, endpointSlice(serviceName(i), "10.0.0.1")))
	}
	for i := range len(w.routes) / w.perObject {
		events = append(events, source.Put(kinds.Ingress.Kind, w.ingress(i)))
	}
	return events
}

func endpointSlice(service, address string) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: meta(service + "-a"), AddressType: discoveryv1.AddressTypeIPv4,
		Ports:     []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(8080))}},
		Endpoints: []discoveryv1.Endpoint{{Addresses: []string{address}}},
	}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: service}
	return slice
}

func (w *workload) ingress(i int) *networkingv1.Ingress {
	routes := w.routes[i*w.perObject:][:w.perObject]
	var rule networkingv1.HTTPIngressRuleValue
	for _, r := range routes {
		rule.Paths = append(rule.Paths, networkingv1.HTTPIngressPath{
			Path: strings.Clone(r.path), PathType: new(networkingv1.PathTypePrefix),
			Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{
				Name: strings.Clone(r.service), Port: networkingv1.ServiceBackendPort{Number: 80},
			}},
		})
	}
	return &networkingv1.Ingress{ObjectMeta: meta(fmt.Sprintf("app-%d", i)), Spec: networkingv1.IngressSpec{
		IngressClassName: new(strings.Clone("edge")),
		Rules:            []networkingv1.IngressRule{{Host: strings.Clone(routes[0].host), IngressRuleValue: networkingv1.IngressRuleValue{HTTP: &rule}}},
	}}
}
