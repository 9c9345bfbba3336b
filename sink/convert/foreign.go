package convert

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// unconverted says why an object that no plugin reads leaves the proof in doubt.
var unconverted = map[foreign.Role]string{
	foreign.Routes:   "it is not read, so its routes are not converted, and the output may take their requests; see --kinds",
	foreign.Holder:   "it may make routes that cannot be seen here, and so are not converted; convert what it renders",
	foreign.Unopened: "it was not rendered, so what it makes or changes is not converted",
}

// ofMeshes has the groups whose policies on a Service hold whichever proxy leads there.
var ofMeshes = []string{"security.istio.io", "policy.linkerd.io", "kuma.io"}

// An aim is one target of another project's guard.
type aim struct {
	policy   *foreign.Object
	selector labels.Selector
}

// addForeign keeps the policies of other projects, and doubts the objects that may hold routes.
func (in *input) addForeign(changes []sink.Change) {
	sets := slices.DeleteFunc(slices.Clone(changes), func(change sink.Change) bool { return change.New.ItemType() != foreign.Item })
	slices.SortFunc(sets, func(a, b sink.Change) int { return cmp.Compare(a.Key.ID, b.Key.ID) })
	for _, change := range sets {
		for _, o := range change.New.(*foreign.Set).Objects {
			if o.Service != nil {
				in.addService(&o)
			}
		}
	}
	for _, change := range sets {
		set := change.New.(*foreign.Set)
		policies := &foreign.Set{Source: set.Source}
		for _, o := range set.Objects {
			if o.Role == foreign.Policy && in.waives(waiverOf(o.Ref)) {
				continue
			}
			in.addWide(&o)
			if in.addAims(&o); o.Role == foreign.Policy {
				policies.Objects = append(policies.Objects, o)
			} else if why := unconverted[o.Role]; why != "" && o.Group != gatewayGroup {
				in.doubtObject(&o, why)
			}
		}
		in.policies = append(in.policies, sink.Change{Key: change.Key, New: policies})
	}
	slices.SortStableFunc(in.balancers, func(a, b *foreign.Object) int { return describe.CompareRefs(a.Ref, b.Ref) })
	slices.SortStableFunc(in.wide, func(a, b wideObject) int { return describe.CompareRefs(a.Ref, b.Ref) })
}

func (in *input) doubtObject(o *foreign.Object, message string) {
	in.doubts = append(in.doubts, source.Finding{Code: inspect.CodeUnsure, Severity: source.Warning, Origin: o.Ref, File: o.File, Line: o.Line, Message: message})
}

func (in *input) addAims(o *foreign.Object) {
	for _, t := range o.Targets {
		if !o.Guard || t.Kind == serviceKind.Kind && slices.Contains(ofMeshes, o.Group) {
			continue
		}
		at := objectID{t.Kind, cmp.Or(t.Namespace, o.Namespace), t.Name}
		if t.Kind == kinds.IngressClass.Kind.Kind {
			at.namespace = ""
		}
		selector, err := metav1.LabelSelectorAsSelector(&t.LabelSelector)
		if err != nil { // it may be meant for any
			selector = labels.Everything()
		}
		in.aims[at] = append(in.aims[at], aim{o, selector})
	}
}

// policiesOn returns a guard for each policy of another project that aims at the route's
// object, its class, one of its Services or its canary. The new controller may not know its kind.
func (in *input) policiesOn(route *source.IngressValues) (guards []source.Filter) {
	if len(in.aims) == 0 {
		return nil
	}
	var found []*foreign.Object
	look := func(ref source.Ref, own source.Labels) {
		for _, a := range slices.Concat(in.aims[objectID{ref.Kind, ref.Namespace, ref.Name}], in.aims[objectID{ref.Kind, ref.Namespace, ""}]) {
			if !a.selector.Matches(own) || slices.Contains(found, a.policy) {
				continue
			}
			found = append(found, a.policy)
			guards = append(guards, in.guardOf(door{
				place: source.Extension{Group: a.policy.Group, Kind: a.policy.Kind, Name: a.policy.Name}, waiver: waiverOf(a.policy.Ref),
				why:    fmt.Sprintf("%s restricts access to %s, and the new controller may not apply it", a.policy.Ref, ref),
				advice: "Put your controller's own filter here. Or have a policy that it applies aim at this route or its Service, and then delete this one.",
			}))
		}
	}
	lookAt := func(ref source.Ref) {
		look(ref, cmp.Or(in.reports[ref], &sink.Report{Origin: &source.Origin{}}).Origin.Labels)
	}
	look(route.Origin.Ref, route.Origin.Labels)
	if route.Entry != nil {
		lookAt(source.Ref{Source: route.Origin.Source, Kind: kinds.IngressClass.Kind.Kind, Name: route.Entry.Class})
	}
	for _, t := range route.Targets {
		if t.Weight == 0 || t.Resource != nil {
			continue
		}
		lookAt(source.Ref{Source: route.Origin.Source, Kind: serviceKind.Kind, Namespace: t.Namespace, Name: t.Name})
		if t.Field == "" { // another object has put it here
			for _, canary := range in.canaries[objectID{serviceKind.Kind, t.Namespace, t.Name}] {
				look(canary.ref, source.NewLabels(canary.object.GetLabels()))
			}
		}
	}
	return guards
}
