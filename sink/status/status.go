// Package status tells the owners of routing objects how these fare, in the
// objects' own status and in Events.
//
// A [Sink] speaks for one controller name. It writes the entries of that name
// in the status of routes, and leaves all others as they are. Options add the
// addresses of Ingresses and the status of Gateways. It compares with what the
// feed has already read, so at rest it sends no request at all.
package status

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A Sink writes status. It is a resolver too, and so belongs to one feed.
type Sink struct {
	settings
	client   *kubewrite.Client
	subjects map[source.Kind]*subject
	fact     source.Attachment[*observation]

	description resolve.Description
	needs       sink.Needs
}

// A subject is a kind whose objects get status, or only Events.
type subject struct {
	reporter
	// resource has the Go type that updates are applied to.
	resource source.Resource
	// stored is nil if the status is not written.
	stored *resolve.Input[stored]
}

// A reporter knows the status of one kind.
type reporter interface {
	// read returns the update that would leave obj as it is.
	read(obj source.Object) (update, error)
	// observe notes what want needs beyond the object's report.
	observe(o *resolve.Object, seen *observation)
	// want returns what to write, if anything, and whether the object is this
	// controller's business.
	want(r *sink.Report, seen *observation) (u update, ours bool)
	// withdraw returns what to write, if anything, once an object is no longer
	// this controller's business. The report now is nil if it has left the feed.
	withdraw(last update, now *sink.Report) update
}

// An update is this controller's part of a status. Equal ones have equal JSON,
// so it holds no times.
type update interface {
	applyTo(obj source.Object) error
}

// controllerName is the Gateway API's pattern for one.
var controllerName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/[A-Za-z0-9/\-._~%!$&'()*+,;=:]+$`)

// New returns a sink that writes to the cluster of config under a controller
// name, such as "example.com/gateway". No other deployment may use that name
// for routes, or each would remove the other's entries.
func New(config *rest.Config, controller string, opts ...Option) (*Sink, error) {
	s := &Sink{
		settings: settings{controller: controller, routes: []source.Resource{kinds.HTTPRoute, kinds.GRPCRoute, kinds.TLSRoute, kinds.TCPRoute, kinds.UDPRoute}},
		client:   kubewrite.New(config, "routefeed-status"),
		subjects: map[source.Kind]*subject{},
	}
	for _, opt := range opts {
		opt(&s.settings)
	}
	if !controllerName.MatchString(controller) || len(controller) > 253 {
		s.errs = append(s.errs, fmt.Errorf("%q is no controller name; use a domain and a path, such as example.com/gateway", controller))
	}
	if err := errors.Join(s.errs...); err != nil {
		return nil, err
	}

	s.description = resolve.Description{Name: "status:" + controller, Stage: resolve.StageFinish}
	if s.scope.Source != "" {
		s.description.Name += "@" + s.scope.Source
	}
	s.fact = source.NewAttachment[*observation](s.description.Name)
	s.needs = sink.Needs{Items: []source.ItemType{sink.ReportItem}, Deliveries: s.gateways, Remote: true, LeaderOnly: true}
	if !s.noEvents {
		events := s.scope
		if s.gateways && !events.HasNamespace(metav1.NamespaceDefault) { // for those of GatewayClasses
			events.Namespaces = append(slices.Clip(events.Namespaces), metav1.NamespaceDefault)
		}
		s.needs.Permissions = events.AllowEvents()
	}
	for _, r := range s.routes {
		s.write(r, kubewrite.Raw(r), newRoutes(controller))
	}
	for _, r := range s.policies {
		s.addPolicies(r)
	}
	s.addIngresses()
	if s.gateways {
		s.addGateways()
	}
	s.description.Subjects = append(s.description.Subjects, s.policies...)
	return s, nil
}

// write has the status of a kind kept. Updates are applied to objects of the
// Go type of written.
func (s *Sink) write(watched, written source.Resource, r reporter) {
	input := resolve.NewInput(watched, func(obj source.Object) (stored, bool) {
		u, err := r.read(obj)
		if err != nil {
			u = nil // equal to no update, so that writing reports the error
		}
		return stored{digestOf(u), obj.GetResourceVersion()}, true
	})
	s.subjects[watched.Kind] = &subject{r, written, input}
	s.description.Inputs = append(s.description.Inputs, input)
	s.needs.Permissions = append(s.needs.Permissions, s.scope.AllowStatus(watched)...)
}

// Describe implements [resolve.Resolver].
func (s *Sink) Describe() resolve.Description { return s.description }

// Needs implements [sink.Needer].
func (s *Sink) Needs() sink.Needs {
	needs := s.needs
	needs.Permissions = slices.Clone(needs.Permissions)
	return needs
}

// An observation is what the resolver hands to the sink, as a fact in the
// object's report. The verdict is left to the sink, which also sees conflicts,
// deliveries and the work of later resolvers.
type observation struct {
	stored stored
	// routeless is true of a route of which no rule is left.
	routeless bool
	// attached counts the routes of each listener.
	attached map[string]int32
	// gateway is the state of a ListenerSet's Gateway.
	gateway attach.Programming
	// published are the addresses for a Gateway that has none of its own.
	published []string
	// unserved are the controller's Gateways and IngressClasses that the feed leaves out.
	unserved []source.ParentRef
	// ingress is nil unless an Ingress is of this controller.
	ingress *ingressUpdate
}

// stored stands for an object's status as the feed has read it.
type stored struct {
	digest digest
	// version makes the report change even if somebody undoes a write before the
	// sink has heard of it.
	version string
}

// Resolve implements [resolve.Resolver].
func (s *Sink) Resolve(o *resolve.Object) error {
	subject := s.subjects[o.Origin.GroupKind()]
	if subject == nil || !s.scope.Covers(o.Origin) {
		return nil
	}
	seen := &observation{}
	if subject.stored != nil {
		seen.stored, _ = subject.stored.Get(o, o.Origin.Namespace, o.Origin.Name)
	}
	subject.observe(o, seen)
	s.fact.Set(&o.Facts, seen)
	return nil
}
