package foreign

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A Service has what decides where a Service's requests end, and nothing that a server
// allots. Its defaults are filled in.
type Service struct {
	Type         corev1.ServiceType
	ExternalName string
	Selector     map[string]string
	Ports        []corev1.ServicePort
	Affinity     corev1.ServiceAffinity
	// Unready is true if pods get requests before they are ready.
	Unready bool
	// Clients are the sorted networks that its load balancer admits, or none for all.
	Clients []string
	// Annotations lack those that are bookkeeping.
	Annotations map[string]string
}

// ServiceOf describes a Service, whose values it takes over.
func ServiceOf(spec *corev1.ServiceSpec, annotations map[string]string) *Service {
	maps.DeleteFunc(annotations, func(key, _ string) bool { return HintOf(key) == Bookkeeping })
	for i := range spec.Ports {
		p := &spec.Ports[i]
		p.Protocol = cmp.Or(p.Protocol, corev1.ProtocolTCP)
		p.TargetPort = intstr.Parse(p.TargetPort.String())
		if p.TargetPort.IntVal == 0 && p.TargetPort.StrVal == "" {
			p.TargetPort = intstr.FromInt32(p.Port)
		}
	}
	clients := slices.Compact(slices.Sorted(slices.Values(spec.LoadBalancerSourceRanges)))
	if slices.Equal(clients, []string{"0.0.0.0/0"}) {
		clients = nil
	}
	return &Service{
		Type: cmp.Or(spec.Type, corev1.ServiceTypeClusterIP), ExternalName: spec.ExternalName, Selector: spec.Selector, Ports: spec.Ports,
		Affinity: cmp.Or(spec.SessionAffinity, corev1.ServiceAffinityNone), Unready: spec.PublishNotReadyAddresses,
		Clients: clients, Annotations: annotations,
	}
}

// runsPods matches the kinds that say by their name that an operator deploys something for them.
var runsPods = regexp.MustCompile(`.(deployment|service|server|collector|instance|bridge|objectstore)$|cluster$|^(tenant|postgresql)$`)

// MayMakeService reports whether an operator seems to make that Service for the object. Operators
// name theirs after the kind, or for their main kind after the object or their product.
func (o *Object) MayMakeService(name string) bool {
	kind := strings.ToLower(o.Kind)
	product, _, _ := strings.Cut(o.Group, ".")
	_, rest, hasName := strings.Cut("-"+name+"-", "-"+o.Name+"-")
	isMain := runsPods.MatchString(kind) || strings.Contains(o.Group, kind)
	return startsWithWords(name, kind) || hasName && startsWithWords(rest, kind) || isMain && (hasName || name == product)
}

// startsWithWords reports whether the first words of a name, without their dashes, are joined.
func startsWithWords(name, joined string) bool {
	for word := range strings.SplitSeq(name, "-") {
		var ok bool
		if joined, ok = strings.CutPrefix(joined, word); !ok || joined == "" {
			return ok
		}
	}
	return false
}
