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

// deployedAs is what an operator's main kind may have after the name of its product.
var deployedAs = regexp.MustCompile(`(cluster|deployment|service|server|collector|instance)$`)

// MayMakeService reports whether an operator seems to make that Service for the object. Operators
// name theirs after the kind, or after the object if its kind is named after their product.
func (o *Object) MayMakeService(name string) bool {
	kind := strings.ToLower(o.Kind)
	rest, afterObject := strings.CutPrefix(name+"-", o.Name+"-")
	product := deployedAs.ReplaceAllString(kind, "")
	return startsWithWords(name, kind) || afterObject && (startsWithWords(rest, kind) || product != "" && strings.Contains(o.Group, product))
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
