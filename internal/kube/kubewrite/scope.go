package kubewrite

import (
	"slices"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A Scope is the part of a feed that a writer acts on, and so needs rights to.
// The zero value is every object that is not from a file.
type Scope struct {
	// Source names the source that reads the writer's cluster.
	Source string
	// Namespaces is empty for all, or has "", as in the sources. It does not
	// narrow cluster-scoped kinds.
	Namespaces []string
}

// Covers reports whether the writer may act on an object.
func (s Scope) Covers(o *source.Origin) bool {
	return o.File == "" && (s.Source == "" || s.Source == o.Source) && (o.Namespace == "" || s.HasNamespace(o.Namespace))
}

// HasNamespace reports whether a namespace is within the scope.
func (s Scope) HasNamespace(name string) bool {
	return s.isClusterWide() || slices.Contains(s.Namespaces, name)
}

// Allow returns the rights to use some verbs on the scope's objects of a kind.
func (s Scope) Allow(r source.Resource, verbs ...string) (rights []source.Permission) {
	namespaces := s.Namespaces
	if r.ClusterScoped || s.isClusterWide() {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		rights = append(rights, source.Permission{Source: s.Source, Group: r.Kind.Group, Resource: r.Plural, Verbs: verbs, Namespace: namespace})
	}
	return rights
}

// AllowStatus returns the rights that [Client.Modify] takes for a status.
func (s Scope) AllowStatus(r source.Resource) []source.Permission {
	status := r
	status.Plural += "/status"
	return append(s.Allow(r, "get"), s.Allow(status, "patch")...)
}

// AllowEvents returns the rights that [Client.Event] takes for namespaced
// objects. The Events of others go to the namespace "default".
func (s Scope) AllowEvents() []source.Permission { return s.Allow(events, "get", "create", "update") }

func (s Scope) isClusterWide() bool {
	return len(s.Namespaces) == 0 || slices.Contains(s.Namespaces, "")
}

// Serves reports whether, by a complete batch, the writer's cluster has a kind.
func (s Scope) Serves(b *sink.Batch, kind source.Kind) bool {
	for name, scope := range b.Scopes {
		if (s.Source == "" || s.Source == name) && !scope.Reads(kind) {
			return false
		}
	}
	return true
}
