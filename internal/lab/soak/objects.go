package main

import (
	"cmp"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/source"
)

// firstPort is that of the pods of Service 0. Those of Service i are i higher.
const firstPort = 8000

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }

func gatewayClass() source.Object {
	return &gatewayv1.GatewayClass{ObjectMeta: metav1.ObjectMeta{Name: "soak"}, Spec: gatewayv1.GatewayClassSpec{ControllerName: "example.com/soak"}}
}

func gateway() source.Object {
	return &gatewayv1.Gateway{ObjectMeta: named("edge"), Spec: gatewayv1.GatewaySpec{
		GatewayClassName: "soak", Listeners: []gatewayv1.Listener{{Name: "http", Port: 80, Protocol: gatewayv1.HTTPProtocolType}},
	}}
}

func serviceName(i int) string { return fmt.Sprint("service-", i) }

func service(name string) source.Object {
	return &corev1.Service{ObjectMeta: named(name), Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Name: "http", Port: 80}},
	}}
}

// endpointSlice has two pods, at addresses that follow from the serial number.
// They are in the range for benchmarks, and the dialer maps them to loopback.
func endpointSlice(service int, serial int64) source.Object {
	slice := &discoveryv1.EndpointSlice{ObjectMeta: named(serviceName(service)), AddressType: discoveryv1.AddressTypeIPv4}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: slice.Name}
	slice.Ports = []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(firstPort + service))}}
	for pod := range byte(2) {
		address := netip.AddrFrom4([4]byte{198, 18 + pod, byte(serial >> 8), byte(serial)})
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{address.String()}})
	}
	return slice
}

// A route is an Ingress or an HTTPRoute with one rule.
type route struct {
	name, host, path, service string
	ingress                   bool
	pattern                   bool // an Ingress takes the path as a prefix all the same
}

func (r *route) object() source.Object {
	path := cmp.Or(r.path, "/")
	if r.ingress {
		backend := &networkingv1.IngressServiceBackend{Name: r.service, Port: networkingv1.ServiceBackendPort{Number: 80}}
		http := &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{
			{Path: path, PathType: new(networkingv1.PathTypePrefix), Backend: networkingv1.IngressBackend{Service: backend}},
		}}
		return &networkingv1.Ingress{ObjectMeta: named(r.name), Spec: networkingv1.IngressSpec{
			Rules: []networkingv1.IngressRule{{Host: r.host, IngressRuleValue: networkingv1.IngressRuleValue{HTTP: http}}},
		}}
	}
	match := &gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchPathPrefix), Value: &path}
	if r.pattern {
		match.Type = new(gatewayv1.PathMatchRegularExpression)
	}
	backend := gatewayv1.BackendObjectReference{Name: gatewayv1.ObjectName(r.service), Port: new(int32(80))}
	return &gatewayv1.HTTPRoute{ObjectMeta: named(r.name), Spec: gatewayv1.HTTPRouteSpec{
		CommonRouteSpec: gatewayv1.CommonRouteSpec{ParentRefs: []gatewayv1.ParentReference{{Name: "edge"}}},
		Hostnames:       []gatewayv1.Hostname{gatewayv1.Hostname(r.host)},
		Rules: []gatewayv1.HTTPRouteRule{{
			Matches:     []gatewayv1.HTTPRouteMatch{{Path: match}},
			BackendRefs: []gatewayv1.HTTPBackendRef{{BackendRef: gatewayv1.BackendRef{BackendObjectReference: backend}}},
		}},
	}}
}
