// Package kinds describes the kinds of Kubernetes and the Gateway API that
// routing involves, for plugins to declare what they read.
package kinds

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/source"
)

// The kinds of Kubernetes. Do not change these variables.
var (
	Ingress       = resource(networkingv1.GroupName, "Ingress", "ingresses", &networkingv1.Ingress{}, &networkingv1.IngressList{})
	IngressClass  = clusterScoped(resource(networkingv1.GroupName, "IngressClass", "ingressclasses", &networkingv1.IngressClass{}, &networkingv1.IngressClassList{}))
	Service       = resource("", "Service", "services", &corev1.Service{}, &corev1.ServiceList{})
	EndpointSlice = resource(discoveryv1.GroupName, "EndpointSlice", "endpointslices", &discoveryv1.EndpointSlice{}, &discoveryv1.EndpointSliceList{})
	Namespace     = clusterScoped(resource("", "Namespace", "namespaces", &corev1.Namespace{}, &corev1.NamespaceList{}))
	Pod           = resource("", "Pod", "pods", &corev1.Pod{}, &corev1.PodList{})
	Secret        = resource("", "Secret", "secrets", &corev1.Secret{}, &corev1.SecretList{})
	ConfigMap     = resource("", "ConfigMap", "configmaps", &corev1.ConfigMap{}, &corev1.ConfigMapList{})
)

// The kinds of the Gateway API. Do not change these variables.
var (
	GatewayClass     = clusterScoped(resource(gatewayv1.GroupName, "GatewayClass", "gatewayclasses", &gatewayv1.GatewayClass{}, &gatewayv1.GatewayClassList{}, "v1beta1"))
	Gateway          = resource(gatewayv1.GroupName, "Gateway", "gateways", &gatewayv1.Gateway{}, &gatewayv1.GatewayList{}, "v1beta1")
	ListenerSet      = resource(gatewayv1.GroupName, "ListenerSet", "listenersets", &gatewayv1.ListenerSet{}, &gatewayv1.ListenerSetList{})
	HTTPRoute        = resource(gatewayv1.GroupName, "HTTPRoute", "httproutes", &gatewayv1.HTTPRoute{}, &gatewayv1.HTTPRouteList{}, "v1beta1")
	GRPCRoute        = resource(gatewayv1.GroupName, "GRPCRoute", "grpcroutes", &gatewayv1.GRPCRoute{}, &gatewayv1.GRPCRouteList{}, "v1alpha2")
	ReferenceGrant   = resource(gatewayv1.GroupName, "ReferenceGrant", "referencegrants", &gatewayv1.ReferenceGrant{}, &gatewayv1.ReferenceGrantList{}, "v1beta1")
	BackendTLSPolicy = resource(gatewayv1.GroupName, "BackendTLSPolicy", "backendtlspolicies", &gatewayv1.BackendTLSPolicy{}, &gatewayv1.BackendTLSPolicyList{}, "v1alpha3")
)

// The Gateway API's kinds for streams. They are optional, since older roles lack
// them. Do not change these variables.
var (
	TLSRoute = Optional(resource(gatewayv1.GroupName, "TLSRoute", "tlsroutes", &gatewayv1.TLSRoute{}, &gatewayv1.TLSRouteList{}, "v1alpha3", "v1alpha2"))
	TCPRoute = Optional(resource(gatewayv1.GroupName, "TCPRoute", "tcproutes", &gatewayv1.TCPRoute{}, &gatewayv1.TCPRouteList{}, "v1alpha2"))
	UDPRoute = Optional(resource(gatewayv1.GroupName, "UDPRoute", "udproutes", &gatewayv1.UDPRoute{}, &gatewayv1.UDPRouteList{}, "v1alpha2"))
)

// Metadata returns r with *metav1.PartialObjectMetadata as its type, for
// plugins that need only names, labels and the like.
func Metadata(r source.Resource) source.Resource {
	r.Object, r.List = &metav1.PartialObjectMetadata{}, &metav1.PartialObjectMetadataList{}
	return r
}

// Inactive returns r with Inactive set.
func Inactive(r source.Resource) source.Resource {
	r.Inactive = true
	return r
}

// Optional returns r with Optional set.
func Optional(r source.Resource) source.Resource {
	r.Optional = true
	return r
}

func resource(group, kind, plural string, obj source.Object, list runtime.Object, older ...string) source.Resource {
	return source.Resource{
		Kind:     source.Kind{Group: group, Kind: kind},
		Plural:   plural,
		Versions: append([]string{"v1"}, older...),
		Object:   obj,
		List:     list,
	}
}

func clusterScoped(r source.Resource) source.Resource {
	r.ClusterScoped = true
	return r
}
