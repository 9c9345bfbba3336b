package source

// A Target is one destination of a route.
type Target struct {
	// Type defaults to TargetService.
	Type      TargetType `json:"type"`
	Namespace string     `json:"namespace"`
	Name      string     `json:"name"`
	// Port is the Service's port, except in a TargetPodPort. If the object gives
	// a port by name, Port is 0 until a resolver has found the Service.
	Port int32 `json:"port"`
	// Weight sets the target's share of the requests. Zero gets none.
	Weight   int32  `json:"weight"`
	PortName string `json:"portName,omitempty"`
	// Subset narrows the Service to a named part of its pods.
	Subset string `json:"subset,omitempty"`
	// Resource is the kind of a TargetResource.
	Resource *Kind `json:"resource,omitempty"`
	// Filters apply only to the requests that go to this target.
	Filters []Filter `json:"filters,omitempty"`
	// Invalid says why the target cannot be used. It keeps its share of the
	// requests, which fail.
	Invalid *Problem `json:"invalid,omitempty"`
	// Field locates the reference in its object.
	Field string `json:"field,omitempty"`
}

// Reachable reports whether requests are meant to reach the target: its weight
// is above zero, and it is valid or merely missing. A missing Service counts
// because an activator may be about to create it.
func (t *Target) Reachable() bool {
	return t.Weight > 0 && (t.Invalid == nil || t.Invalid.Code == CodeMissingBackend)
}

// A TargetType says what a target's name refers to.
type TargetType string

// The target types.
const (
	TargetService TargetType = "Service"
	// TargetExternalName is a Service of type ExternalName. It can point
	// anywhere, so proxies follow it only when told to.
	TargetExternalName TargetType = "ExternalName"
	// TargetPodPort is a Service whose Port is the number on its pods. The resolver
	// "endpoints" makes it a TargetService, with the port that leads there.
	TargetPodPort TargetType = "PodPort"
	// TargetResource is an object of another kind than Service.
	TargetResource TargetType = "Resource"
	// TargetName is a name that only the user's program can interpret.
	TargetName TargetType = "Name"
)

// ServiceTarget returns a target of weight 1 for a Service's port.
func ServiceTarget(namespace, name string, port int32) Target {
	return Target{Type: TargetService, Namespace: namespace, Name: name, Port: port, Weight: 1}
}

// A Problem says why a reference cannot be used.
type Problem struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}
