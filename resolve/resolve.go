// Package resolve defines resolvers, which complete an object's items from what
// other objects say.
//
// A resolver reads those objects through an [Input]. Every read subscribes,
// misses and empty lists too, so the feed runs the resolvers again for exactly
// the objects whose answers have changed. Reads stay within the source of the
// object being resolved: a file cannot grant access in a cluster.
//
// # The folders below
//
// These are resolvers:
//
//   - Who serves a route: class, attach, grant, group, controllers and addresses.
//   - Where it leads: endpoints and labels.
//   - How a backend is reached: backendtls and upstream.
//   - What is done to a request: nginx and routepolicy.
//   - Secrets: certificates, keypairs and secrets.
//
// Packages dialect and policies are kits, for resolvers that read a controller's
// annotations and that attach a kind of policy. Package resolvetest is a test kit.
//
// # Names that are alike
//
//   - group decides which Ingresses form a group. sink/groups hands whole groups
//     to a sink.
//   - labels reads a route's targets from its object's labels. sink/labeler writes
//     labels on Namespaces. Neither needs the other.
//   - routepolicy attaches one kind, RoutePolicy, by means of policies. What the
//     policies say is in source/policy.
//   - certificates checks that TLS Secrets exist, from their metadata. keypairs
//     loads their keys for the sinks that end TLS, and secrets loads those that
//     policies refer to.
//   - No resolver writes a status. sink/status does for routing objects and their
//     policies, and sink/policystatus for what upstream attaches.
package resolve

import (
	"log/slog"

	"github.com/routefeed/routefeed/internal/track"
	"github.com/routefeed/routefeed/source"
)

// A Resolver changes, adds or drops the items of one object at a time.
type Resolver interface {
	// Describe returns the same description on every call.
	Describe() Description
	// Resolve works on o, and must not keep it. The outcome may depend only on
	// o and on reads through the declared inputs: no I/O, no clock and no state.
	// A feed makes one call at a time.
	//
	// Bad input is a finding on o. An error or a panic means that the resolver
	// itself could not work: the object then has the routes that it had won and
	// those that the other resolvers give it, all with invalid targets.
	Resolve(o *Object) error
}

// A Bringer is an adapter, a resolver or a sink that needs further resolvers. A
// feed adds each, unless it has one of that name or is told to do without it.
type Bringer interface{ Resolvers() []Resolver }

// A Narrower is a resolver that picks the classes to serve.
type Narrower interface {
	// ForControllers returns one that serves only the classes with these controller
	// names. One that has been told which classes to serve keeps to those.
	ForControllers(names []string) Resolver
}

// A Description tells the feed what a resolver needs.
type Description struct {
	// Name is unique in a feed. A resolver with the name of a standard one
	// takes its place.
	Name  string
	Stage Stage
	// Inputs are all that the resolver reads.
	Inputs []Dependency
	// Subjects are kinds without an adapter that the resolver also runs on,
	// such as Services, whose drafts start empty. It always runs on the active
	// objects of kinds that have an adapter, and on their inactive ones if the
	// kind is listed here with Inactive set.
	Subjects []source.Resource
}

// A Stage orders resolvers. Those of one stage run in the order given.
type Stage int

// The stages.
const (
	StageAttach Stage = -10 // picks the entries
	StageShape  Stage = 0   // changes matches, filters and targets
	StageCheck  Stage = 10  // checks references, and builds backends
	StageFinish Stage = 20  // adds to the checked result
)

// An Object is the draft of one object while the resolvers work on it.
//
// A resolver may edit the draft's slices, each route's fields and each target
// in place. Anything deeper is shared: replace it, do not edit it. To turn one
// route into several, use [source.IngressValues.Clone].
type Object struct {
	source.Draft
	// Inactive is true for an object that is terminating or outside the label
	// selector. Its draft starts empty.
	Inactive bool
	// Hold keeps the object's items from remote sinks while it is true. Those
	// sinks neither get changes to them nor prune them.
	Hold bool
	// Scope says how much the feed sees of the object's source. It never changes.
	Scope source.Scope
	// Logger is the running resolver's own.
	Logger *slog.Logger

	seat
}

type seat = track.Seat

func (o *Object) reader() *track.Reader { return track.ReaderOf(o.seat) }

// Is reports whether the object is of the resource's kind.
func (o *Object) Is(r source.Resource) bool { return o.Origin.GroupKind() == r.Kind }

// New returns a resolver that calls resolve.
func New(d Description, resolve func(*Object) error) Resolver { return funcResolver{d, resolve} }

type funcResolver struct {
	description Description
	resolve     func(*Object) error
}

func (r funcResolver) Describe() Description   { return r.description }
func (r funcResolver) Resolve(o *Object) error { return r.resolve(o) }
