package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed/internal/lab/netns"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
)

const (
	proxyAddress      = "127.0.0.1:8000"
	namespace         = "default"
	podPort           = 8080
	traefikController = "traefik.io/gateway-controller"
)

const gateway = `
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: ` + traefikController + `}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
 spec: {gatewayClassName: edge, listeners: [{name: web, port: 8000, protocol: HTTP}]}}`

// A bed is a cluster with routes that each have their own host, over a tenth as
// many Services with one endpoint each. Routes and Services have numbers.
type bed struct {
	size
	t          *scope
	cluster    *testcluster.Cluster
	kubeconfig string
	// arrived is when a pod last got a request for timedPath.
	arrived atomic.Pointer[time.Time]
}

const timedPath = "/timed"

func newBed(t *scope, s size) *bed {
	cluster, err := testcluster.Launch()
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	b := &bed{size: s, t: t, cluster: cluster}
	b.kubeconfig = testcluster.Kubeconfig(t, b.cluster.Config())
	b.startPods()
	if s.kind == httpRoutes {
		b.cluster.Apply(t, gateway)
	}
	var creating errgroup.Group
	creating.SetLimit(16)
	for i := range b.services() {
		creating.Go(func() error { return b.cluster.Client.Create(t.ctx, service(i)) })
		creating.Go(func() error { return b.cluster.Client.Create(t.ctx, slice(i, true)) })
	}
	for i := range s.routes {
		creating.Go(func() error { return b.createSettled(b.route(i, b.serviceOf(i))) })
	}
	// The server turns the first list of a custom kind away for a second, which
	// would count against the proxy that starts first.
	for kind := range strings.FieldsSeq("GatewayClass Gateway ListenerSet HTTPRoute GRPCRoute TLSRoute TCPRoute UDPRoute ReferenceGrant BackendTLSPolicy") {
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": gatewayv1.GroupVersion.String(), "kind": kind + "List"}}
		creating.Go(func() error { return b.cluster.Client.List(t.ctx, "", list, testcluster.Param("resourceVersion", "0")) })
	}
	require.NoError(t, creating.Wait())
	return b
}

func (b *bed) services() int           { return b.routes / 10 }
func (b *bed) serviceOf(route int) int { return route % b.services() }

func name(i int) string        { return fmt.Sprint("app-", i) }
func host(route int) string    { return name(route) + ".example.com" }
func podIP(service int) string { return fmt.Sprintf("10.1.%d.%d", service/250, 1+service%250) }
func meta(i int) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name(i)}
}

// startPods serves all pods' addresses. Each answers with its own.
func (b *bed) startPods() {
	netns.AddLocal(b.t, netip.MustParsePrefix("10.1.0.0/16"))
	listener, err := net.Listen("tcp4", fmt.Sprint(":", podPort))
	require.NoError(b.t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == timedPath {
			b.arrived.Store(new(time.Now()))
		}
		_, _ = io.WriteString(w, r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr).IP.String())
	})}
	go func() { _ = server.Serve(listener) }()
	b.t.Cleanup(func() { server.Close() })
}

func service(i int) *corev1.Service {
	return &corev1.Service{ObjectMeta: meta(i), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "http", Port: 80}}}}
}

func slice(service int, ready bool) *discoveryv1.EndpointSlice {
	s := &discoveryv1.EndpointSlice{
		ObjectMeta:  meta(service),
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(podPort))}},
		Endpoints: []discoveryv1.Endpoint{{
			Addresses:  []string{podIP(service)},
			Conditions: discoveryv1.EndpointConditions{Ready: &ready, Serving: &ready},
		}},
	}
	s.Labels = map[string]string{discoveryv1.LabelServiceName: name(service)}
	return s
}

func (b *bed) route(i, service int) source.Object {
	if b.kind == httpRoutes {
		route := &gatewayv1.HTTPRoute{ObjectMeta: meta(i)}
		route.Spec.ParentRefs = []gatewayv1.ParentReference{{Name: "edge"}}
		route.Spec.Hostnames = []gatewayv1.Hostname{gatewayv1.Hostname(host(i))}
		var backend gatewayv1.HTTPBackendRef
		backend.Name, backend.Port = gatewayv1.ObjectName(name(service)), new(gatewayv1.PortNumber(80))
		route.Spec.Rules = []gatewayv1.HTTPRouteRule{{BackendRefs: []gatewayv1.HTTPBackendRef{backend}}}
		return route
	}
	rule := networkingv1.IngressRule{Host: host(i)}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{
		Path: "/", PathType: new(networkingv1.PathTypePrefix),
		Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: name(service), Port: networkingv1.ServiceBackendPort{Number: 80}}},
	}}}
	return &networkingv1.Ingress{ObjectMeta: meta(i), Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{rule}}}
}

// createSettled gives an HTTPRoute the status that Traefik would. Otherwise it
// writes five a second before it serves any.
func (b *bed) createSettled(obj source.Object) error {
	route, ok := obj.(*gatewayv1.HTTPRoute)
	if err := b.cluster.Client.Create(b.t.ctx, obj); err != nil || !ok {
		return err
	}
	parent := gatewayv1.RouteParentStatus{ParentRef: route.Spec.ParentRefs[0], ControllerName: traefikController}
	for _, condition := range []string{"Accepted", "ResolvedRefs"} {
		parent.Conditions = append(parent.Conditions, metav1.Condition{
			Type: condition, Reason: condition, Status: metav1.ConditionTrue, ObservedGeneration: route.Generation, LastTransitionTime: metav1.Now(),
		})
	}
	route.Status.Parents = []gatewayv1.RouteParentStatus{parent}
	return b.cluster.Client.Update(b.t.ctx, route, testcluster.Status)
}

// replace overwrites the spec of an object, whatever its version.
func (b *bed) replace(obj source.Object) {
	require.NoError(b.t, b.cluster.Client.Merge(b.t.ctx, obj))
}
