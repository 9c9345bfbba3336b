package status

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// An Option configures a [Sink].
type Option func(*settings)

type settings struct {
	controller string
	scope      kubewrite.Scope
	routes     []source.Resource
	policies   []source.Resource
	noEvents   bool
	renewal    time.Duration

	ingressClasses   []string
	ingressAddresses []string
	ingressService   types.NamespacedName
	// published is nil unless the addresses come from that Service.
	published *resolve.Input[[]string]

	gateways     bool
	features     []string
	programmedBy []string

	errs []error
}

// WithSource names the feed's source for the sink's cluster. A feed that reads
// several clusters needs it. Objects from files never get status.
func WithSource(name string) Option { return func(s *settings) { s.scope.Source = name } }

// WithNamespaces confines the sink, and the rights that it needs, to these
// namespaces. No names means all.
func WithNamespaces(names ...string) Option {
	return func(s *settings) { s.scope.Namespaces = append(s.scope.Namespaces, names...) }
}

// WithRoutes sets the kinds of route that get conditions, in place of the five
// of the Gateway API. Without arguments none does, and none is watched for it.
func WithRoutes(resources ...source.Resource) Option {
	return func(s *settings) { s.routes = slices.Clone(resources) }
}

// WithPolicies also writes the ancestors of these kinds of policy object, which
// a resolver of package policies must read.
func WithPolicies(resources ...source.Resource) Option {
	return func(s *settings) { s.policies = append(s.policies, resources...) }
}

// WithoutEvents records no Events.
func WithoutEvents() Option { return func(s *settings) { s.noEvents = true } }

// WithIngressClasses also reports on the Ingresses of these classes, beside
// those whose IngressClass has the sink's controller name. The empty name
// stands for Ingresses without a class.
func WithIngressClasses(names ...string) Option {
	return func(s *settings) { s.ingressClasses = append(s.ingressClasses, names...) }
}

// WithIngressAddresses publishes IP addresses or DNS names in the status of Ingresses.
func WithIngressAddresses(addresses ...string) Option {
	return func(s *settings) {
		for _, a := range addresses {
			if !isIP(a) && validation.IsDNS1123Subdomain(a) != nil {
				s.errs = append(s.errs, fmt.Errorf("%q is neither an IP address nor a lower-case DNS name", a))
			}
		}
		s.ingressAddresses = append(s.ingressAddresses, addresses...)
	}
}

// WithIngressService publishes the load balancer addresses and external IPs of
// a Service in the status of Ingresses. While the feed does not have that
// Service, their status is left as it is. Gateways without an address of their
// own get them too.
func WithIngressService(namespace, name string) Option {
	return func(s *settings) {
		s.ingressService = types.NamespacedName{Namespace: namespace, Name: name}
		if validation.IsDNS1123Label(namespace) != nil || validation.IsDNS1123Label(name) != nil {
			s.errs = append(s.errs, fmt.Errorf("%q is not the namespace and name of a Service", s.ingressService))
		}
	}
}

// WithGateways also writes the status of GatewayClasses, Gateways, ListenerSets
// and BackendTLSPolicies. It is for the program that implements the Gateways,
// which gives their addresses in attach.ProgrammingFact. The features, such as
// "HTTPRoute", become the classes' supportedFeatures. A listener for TLS, TCP
// or UDP is refused unless they have its kind of route.
func WithGateways(features ...string) Option {
	return func(s *settings) { s.gateways, s.features = true, append(s.features, features...) }
}

// WithProgrammedBy names the sinks that must have taken a Gateway's listeners
// before it counts as programmed. The default is all that are not remote.
func WithProgrammedBy(sinks ...string) Option {
	return func(s *settings) { s.programmedBy = append(s.programmedBy, sinks...) }
}

// WithEventRenewal sets how often the warnings that still hold are recorded again.
// The default of 20 minutes suits a server that keeps Events for an hour.
func WithEventRenewal(interval time.Duration) Option {
	return func(s *settings) { s.renewal = interval }
}
