package attach

import "github.com/routefeed/routefeed/source"

// The facts that the resolver records, for later resolvers and in reports.
// Their values are shared: do not change them.
var (
	// ClassFact is on every GatewayClass.
	ClassFact = source.NewAttachment[Class]("gatewayClass")
	// GatewayFact is on every Gateway and ListenerSet. [CheckReferences] keeps
	// it up to date, so in a report it reflects grants and certificates too.
	GatewayFact = source.NewAttachment[*Gateway]("gateway")
	// ParentsFact is on every route, with an element for each parentRef, in order.
	ParentsFact = source.NewAttachment[[]Parent]("parents")
)

// A Class is the state of a GatewayClass.
type Class struct {
	Controller string `json:"controller"`
	// Excluded is true if the resolver's filters leave the class to others.
	Excluded bool `json:"excluded,omitempty"`
	// Refusal says why the class's parameters cannot be followed, if so.
	Refusal string `json:"refusal,omitempty"`
}

// A Condition is the part of a Kubernetes condition that follows from the specs.
type Condition struct {
	Status  bool   `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

// A Gateway is the state of a Gateway or of a ListenerSet.
type Gateway struct {
	// Gateway is the object itself, or the parent of a ListenerSet.
	Gateway source.Ref `json:"gateway"`
	Class   string     `json:"class,omitempty"`
	// Controller is empty if the GatewayClass, or a set's Gateway, is not known.
	Controller string `json:"controller,omitempty"`
	// Excluded is true if the resolver's filters leave the object to others.
	// The fields below are then not set.
	Excluded bool `json:"excluded,omitempty"`

	Accepted Condition `json:"accepted,omitzero"`
	// ResolvedRefs covers the backend client certificate and all listeners.
	ResolvedRefs Condition `json:"resolvedRefs,omitzero"`
	// Listeners are the object's own, in order.
	Listeners []Listener `json:"listeners,omitempty"`
	// ListenerSets are those of a Gateway that are accepted.
	ListenerSets []source.Ref `json:"listenerSets,omitempty"`
	// Addresses are those that a Gateway's spec asks for.
	Addresses []Address `json:"addresses,omitempty"`
	// InsecureFrontend is true if a Gateway lets in, on some port, clients
	// whose certificate fails validation.
	InsecureFrontend bool `json:"insecureFrontend,omitempty"`

	// refusal, if set, rejects the object whatever its listeners are.
	refusal *Condition
	tls     gatewayTLS
	// admitted holds the ListenerSets that a Gateway allows, each with the
	// conflicts of its listeners.
	admitted map[source.Ref]conflicts
}

// An Address is one of a Gateway's spec.addresses.
type Address struct {
	// Type is "IPAddress" unless the spec names another.
	Type string `json:"type"`
	// Value is empty to ask for any address of the type.
	Value string `json:"value,omitempty"`
}

// A Listener is the state of one listener.
type Listener struct {
	Name           string          `json:"name"`
	Protocol       source.Protocol `json:"protocol"`
	Port           int32           `json:"port"`
	Hostname       string          `json:"hostname,omitempty"`
	Passthrough    bool            `json:"passthrough,omitempty"`
	SupportedKinds []source.Kind   `json:"supportedKinds,omitempty"`
	// InvalidKinds are those in allowedRoutes that are not supported.
	InvalidKinds []source.Kind `json:"invalidKinds,omitempty"`
	// Accepted is false, with the conflict's reason, if Conflicted is true.
	Accepted     Condition `json:"accepted"`
	Conflicted   Condition `json:"conflicted"`
	ResolvedRefs Condition `json:"resolvedRefs"`
	// Usable is true if the listener has an entry and, where it names
	// certificates, a valid one: a proxy can program it.
	Usable bool `json:"usable"`

	from         namespaceRule
	certificates []reference
	// malformed is true if an API server would have refused the listener.
	malformed bool
}

// A Parent says how one parentRef of a route has fared. Neither field is nil.
type Parent struct {
	Ref *source.ParentRef `json:"ref"`
	*Outcome
}

// An Outcome is the answer of a parent. Routes with the same answer share it.
type Outcome struct {
	// Controller is empty if it is not known.
	Controller string `json:"controller,omitempty"`
	// Found is true if the parent is a Gateway or a ListenerSet that exists.
	Found bool `json:"found"`
	// Excluded is true if the parent is of another kind, or the resolver's
	// filters leave it to others. Accepted is then not set.
	Excluded bool      `json:"excluded,omitempty"`
	Accepted Condition `json:"accepted,omitzero"`
	// Listeners names those that the route is attached to. As for the count
	// attachedRoutes, that includes listeners that are not accepted themselves.
	Listeners []string `json:"listeners,omitempty"`
}

// ReasonHostnameConflict is why a parent rejects an HTTPRoute or a GRPCRoute
// whose hostnames overlap with those of an older route of the other kind. All
// other reasons are the Gateway API's.
const ReasonHostnameConflict = "HostnameConflict"

func holds[R ~string](reason R, message string) Condition {
	return Condition{true, string(reason), message}
}

func fails[R ~string](reason R, message string) Condition {
	return Condition{false, string(reason), message}
}
