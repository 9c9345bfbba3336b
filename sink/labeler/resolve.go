package labeler

import (
	"fmt"
	"slices"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// CodeMissingResource says that a mapping's resource does not exist.
const CodeMissingResource source.Code = "missing-resource"

// Describe implements [resolve.Resolver].
func (l *Labeler) Describe() resolve.Description {
	return resolve.Description{
		Name:     l.name(),
		Stage:    resolve.StageFinish,
		Inputs:   []resolve.Dependency{l.byNamespace, l.values, l.namespaces},
		Subjects: []source.Resource{namespaceKind, l.rule.Mapping},
	}
}

// Resolve implements [resolve.Resolver].
func (l *Labeler) Resolve(o *resolve.Object) error {
	switch {
	case !l.scope.Covers(o.Origin):
	case o.Is(namespaceKind) && l.scope.HasNamespace(o.Origin.Name):
		l.decide(o)
	case o.Is(l.rule.Mapping):
		l.explain(o)
	}
	return nil
}

// An offer is the value that a mapping gives. It is empty if there is none.
type offer struct{ Mapping, Value string }

func (l *Labeler) offerOf(o *resolve.Object, m mapping) offer {
	r, _ := l.values.Get(o, "", m.resource.value)
	return offer{m.name, r.value}
}

// winner returns the zero offer if no mapping in the namespace has a value.
func (l *Labeler) winner(o *resolve.Object, namespace string) offer {
	mappings := l.byNamespace.List(o, namespace) // by name
	slices.SortStableFunc(mappings, func(a, b mapping) int { return a.created.Compare(b.created) })
	for _, m := range mappings {
		if best := l.offerOf(o, m); best.Value != "" {
			return best
		}
	}
	return offer{}
}

// decide emits an edit if a Namespace is not as it should be. Starting from the
// Namespace finds the labels that were left over before a restart.
func (l *Labeler) decide(o *resolve.Object) {
	name := o.Origin.Name
	ns, _ := l.namespaces.Get(o, "", name)
	e := &edit{Labeler: l.name(), Source: o.Origin.Source, Namespace: name, UID: o.Origin.UID, Version: ns.version, OldLabel: ns.mark.Label}
	if !ns.foreign {
		e.New = l.winner(o, name)
	}
	if e.New == (offer{}) && ns.mark == (mark{}) || ns.mark == (mark{l.rule.Label, e.New.Mapping, l.stamp}) && ns.value == e.New.Value {
		return
	}
	e.Old.Mapping = ns.mark.Mapping
	m, exists := l.mappings.Get(o, name, ns.mark.Mapping)
	if exists {
		e.Old = l.offerOf(o, m)
	}
	switch sameLabel := ns.mark.Label == l.rule.Label; {
	case l.takeOver, ns.mark == mark{}, sameLabel && ns.mark.Rule == l.stamp:
	case sameLabel && e.New.Value != "" && (e.New.Value == ns.value || ns.value == ""): // nothing is lost
	case sameLabel && ns.mark.Rule == "" && !exists && l.rule.Mapping.Kind != KymaApplications().Mapping.Kind:
		// Marks of the first release name no rule, and this one's mapping is gone.
	default:
		o.Findf(source.Error, source.CodeHeld, "", "its label %s was set under another rule, and this one would change or remove it, so it stays; "+
			"correct the rule, give each labeler its own owner, or set takeOver", ns.mark.Label)
		return
	}
	o.Items = append(o.Items, e)
}

// explain says on a mapping why it does not have its effect.
func (l *Labeler) explain(o *resolve.Object) {
	m, ok := l.mappings.Get(o, o.Origin.Namespace, o.Origin.Name)
	if !ok {
		return
	}
	kind, field := l.rule.Resource.Kind.Kind, m.resource.field
	resource := kind + " " + m.resource.value
	r, exists := l.values.Get(o, "", m.resource.value)
	switch {
	case m.resource.problem != "":
		o.Findf(source.Error, source.CodeInvalid, field, "%s", m.resource.problem)
	case m.resource.value == "":
		o.Findf(source.Error, source.CodeInvalid, "", "it names no %s; set %s", kind, l.rule.Reference)
	case !exists:
		o.Findf(source.Error, CodeMissingResource, field, "%s does not exist; create it or correct the name", resource)
	case r.problem != "":
		o.Findf(source.Error, source.CodeInvalid, field, "%s: %s: %s", resource, r.field, r.problem)
	case r.value == "":
		o.Findf(source.Warning, source.CodeInvalid, field, "%s has no value for the label %s; set %s there", resource, l.rule.Label, l.rule.Value)
	default:
		if why := l.obstacle(o, m.namespace, r.value); why != "" {
			o.Findf(source.Warning, source.CodeConflict, "", "%s", why)
		}
	}
}

func (l *Labeler) obstacle(o *resolve.Object, namespace, value string) string {
	if ns, _ := l.namespaces.Get(o, "", namespace); ns.foreign {
		return fmt.Sprintf("the label %s of Namespace %s is somebody else's, so no mapping changes or removes it; remove it to hand it over", l.rule.Label, namespace)
	}
	if best := l.winner(o, namespace); best.Value != value {
		return fmt.Sprintf("%s %s comes first by age and name, and sets the label %s to %q, not %q; delete one of the two",
			l.rule.Mapping.Kind.Kind, best.Mapping, l.rule.Label, best.Value, value)
	}
	return ""
}
