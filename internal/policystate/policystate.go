// Package policystate is what the resolvers of policy objects tell the sink that
// writes their status.
package policystate

import (
	"cmp"
	"slices"

	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// Fact is set on every policy object. Its value is shared: do not change it.
var Fact = source.NewAttachment[Status]("policy")

// A Status is the state of a policy object, which is the same for all of its ancestors.
type Status struct {
	// Accepted is true if the object is valid and governs something.
	Accepted attach.Condition `json:"accepted"`
	// ResolvedRefs is zero for a kind that does not report it.
	ResolvedRefs attach.Condition `json:"resolvedRefs,omitzero"`
	// Ancestors are [Distinct]. There may be more than the 16 that an object holds.
	Ancestors []Ancestor `json:"ancestors,omitempty"`
}

// An Ancestor is a Gateway or an IngressClass that serves a route with the policy.
type Ancestor struct {
	Ref source.Ref `json:"ref"`
	// Controller is empty if the class is not known.
	Controller string `json:"controller,omitempty"`
}

// AncestorsOf returns those that serve the routes.
func AncestorsOf(routes []source.IngressValues) (all []Ancestor) {
	for i := range routes {
		switch route := &routes[i]; {
		case route.Unattached != "" || route.Entry == nil:
		case route.Listener().OfGateway():
			all = append(all, Ancestor{route.Listener().Gateway, route.Entry.Controller})
		case route.Entry.Class != "":
			class := kinds.IngressClass.Kind
			all = append(all, Ancestor{source.Ref{Group: class.Group, Kind: class.Kind, Name: route.Entry.Class}, route.Entry.Controller})
		}
	}
	return Distinct(all)
}

// Distinct returns each ancestor once, ordered by namespace and name. It reorders all.
func Distinct(all []Ancestor) []Ancestor {
	slices.SortFunc(all, func(a, b Ancestor) int {
		return cmp.Or(cmp.Compare(a.Ref.Namespace, b.Ref.Namespace), cmp.Compare(a.Ref.Name, b.Ref.Name))
	})
	return slices.Clone(slices.Compact(all))
}
