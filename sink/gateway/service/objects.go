package service

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/source"
)

// These annotations are a stored format.
const (
	// ownerMark holds the controller name.
	ownerMark = "routefeed/gateway-service-v1"
	// planMark changes with the plan, also where that only drops something.
	planMark = "routefeed/gateway-service-plan"
)

// Name returns the name of a Gateway's Service: the Gateway's with "-gateway",
// or one made from a hash where a Service cannot have that.
func Name(gateway string) string {
	if name := gateway + "-gateway"; validation.IsDNS1035Label(name) == nil {
		return name
	}
	return "gateway-" + digest(gateway)
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

func sliceName(service string, family discoveryv1.AddressType) string {
	return service + "-" + strings.ToLower(string(family))
}

// A plan says what a Gateway should have. A nil plan has no objects.
type plan struct {
	controller, class string
	gateway           *source.Origin
	infrastructure    gatewayv1.GatewayInfrastructure
	ports             []port
	addresses         []netip.Addr
}

func (p *plan) meta(name string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Namespace: p.gateway.Namespace, Name: name, Labels: map[string]string{}, Annotations: map[string]string{},
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: p.gateway.Group + "/" + p.gateway.Version, Kind: p.gateway.Kind, Name: p.gateway.Name, UID: types.UID(p.gateway.UID),
		}},
	}
	for key, value := range p.infrastructure.Labels {
		meta.Labels[string(key)] = string(value)
	}
	for key, value := range p.infrastructure.Annotations {
		meta.Annotations[string(key)] = string(value)
	}
	for key, value := range map[string]string{gatewayv1.GatewayNameLabelKey: p.gateway.Name, gatewayv1.GatewayClassNameLabelKey: p.class} {
		if validation.IsValidLabelValue(value) == nil { // names may be longer
			meta.Labels[key] = value
		}
	}
	meta.Annotations[ownerMark] = p.controller
	meta.Annotations[planMark] = digest(fmt.Sprint(p.gateway.UID, meta.Labels, meta.Annotations, p.ports, p.addresses))
	return meta
}

// A port is a number, with udpPort added for UDP. A TCP port thus keeps its name,
// and its plan's mark.
type port int32

const udpPort port = 1 << 16

func (p port) number() int32 { return int32(p &^ udpPort) }

func (p port) protocol() corev1.Protocol {
	if p&udpPort != 0 {
		return corev1.ProtocolUDP
	}
	return corev1.ProtocolTCP
}

func (p port) name() string {
	if p&udpPort != 0 {
		return fmt.Sprint("udp-", p.number())
	}
	return fmt.Sprint("port-", p.number())
}

func (p *plan) service() source.Object {
	if p == nil {
		return nil
	}
	s := &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: p.meta(Name(p.gateway.Name)),
		Spec:       corev1.ServiceSpec{IPFamilyPolicy: new(corev1.IPFamilyPolicyPreferDualStack)},
	}
	for _, port := range p.ports {
		s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{
			Name: port.name(), Protocol: port.protocol(), Port: port.number(), TargetPort: intstr.FromInt32(port.number()),
		})
	}
	return s
}

// slice returns nil if the Gateway has no address of the family.
func (p *plan) slice(family discoveryv1.AddressType) source.Object {
	if p == nil {
		return nil
	}
	service := Name(p.gateway.Name)
	s := &discoveryv1.EndpointSlice{
		TypeMeta:    metav1.TypeMeta{APIVersion: discoveryv1.SchemeGroupVersion.String(), Kind: "EndpointSlice"},
		ObjectMeta:  p.meta(sliceName(service, family)),
		AddressType: family,
	}
	s.Labels[discoveryv1.LabelServiceName], s.Labels[discoveryv1.LabelManagedBy] = service, "routefeed"
	for _, address := range p.addresses {
		if address.Is4() == (family == discoveryv1.AddressTypeIPv4) {
			s.Endpoints = append(s.Endpoints, discoveryv1.Endpoint{Addresses: []string{address.String()}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}})
		}
	}
	if s.Endpoints == nil {
		return nil
	}
	for _, port := range p.ports {
		s.Ports = append(s.Ports, discoveryv1.EndpointPort{Name: new(port.name()), Protocol: new(port.protocol()), Port: new(port.number())})
	}
	return s
}
