package render

import (
	"fmt"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
	"github.com/routefeed/routefeed/source/kinds"
)

// A verdict says which Ingress a parent has. The zero verdict is none.
type verdict struct {
	Ingress string `json:"ingress,omitempty"`
	// Frozen keeps whatever it has, while the parent is at fault.
	Frozen bool `json:"frozen,omitempty"`
	// Hidden says that the feed's settings may be why it has none.
	Hidden bool `json:"hidden,omitempty"`
}

// A parentKind is a kind to render, with the views of it.
type parentKind struct {
	resource source.Resource
	adapted  *resolve.Input[struct{}]
	verdicts *resolve.Input[verdict]
	versions *resolve.Input[version]
}

type version struct {
	resourceVersion string
	terminating     bool
}

func newParentKind(r source.Resource, fact source.Attachment[verdict]) *parentKind {
	// A parent that has left the selector must be told from one not seen yet.
	r = kinds.Inactive(kinds.Metadata(r))
	return &parentKind{
		resource: r,
		adapted:  resolve.NewAdaptedInput(r, func(*source.Draft) (struct{}, bool) { return struct{}{}, true }),
		verdicts: resolve.NewResolvedInput(r, func(d *source.Draft) (verdict, bool) { return fact.Get(d.Facts) }),
		versions: resolve.NewInput(r, func(obj source.Object) (version, bool) {
			return version{obj.GetResourceVersion(), obj.GetDeletionTimestamp() != nil}, true
		}),
	}
}

// found is what is kept of an Ingress. Of others' that is next to nothing.
type found struct {
	// ours is nil for an Ingress of others.
	ours *networkingv1.Ingress
	// parent is that of the mark, or else the controller, if any.
	parent parent
}

func (r *Renderer) trim(ing *networkingv1.Ingress) (found, bool) {
	m, ours := r.markOf(ing)
	if ours {
		kept := &networkingv1.Ingress{ObjectMeta: ing.ObjectMeta, Spec: ing.Spec}
		kept.ManagedFields = nil
		return found{kept, m.Parent}, true
	}
	if controller := metav1.GetControllerOfNoCopy(ing); controller != nil {
		return found{parent: parentOf(controller)}, true
	}
	return found{}, true
}

// refusal returns why p cannot have the Ingress, or nil.
func (f found) refusal(name string, p parent) error {
	switch {
	case f.ours != nil && f.parent == p:
		return nil
	case f.ours != nil || f.parent != parent{} && f.parent != p:
		return fmt.Errorf("the Ingress %s belongs to %s and is left alone; rename one of the two", name, f.parent)
	}
	return fmt.Errorf("the Ingress %s lacks this renderer's mark and is left alone; delete it to have it rendered", name)
}

// Describe implements [resolve.Resolver].
func (r *Renderer) Describe() resolve.Description {
	d := resolve.Description{
		Name: r.name(),
		// Whatever finishes a rendered Ingress must find it without routes.
		Stage:    resolve.StageFinish - 1,
		Inputs:   []resolve.Dependency{r.ingresses},
		Subjects: []source.Resource{kinds.Inactive(kinds.Ingress)},
	}
	for _, k := range r.parents {
		d.Inputs = append(d.Inputs, k.adapted, k.verdicts, k.versions)
		d.Subjects = append(d.Subjects, k.resource)
	}
	return d
}

// Resolve implements [resolve.Resolver].
func (r *Renderer) Resolve(o *resolve.Object) error {
	if !r.scope.Covers(o.Origin) {
		return nil
	}
	if o.Is(kinds.Ingress) {
		r.review(o)
	} else if k := r.parentKind(o.Origin.GroupKind()); k != nil {
		r.fact.Set(&o.Facts, r.render(o, k))
	}
	return nil
}

// render emits a job if the parent's Ingress is not as it should be.
func (r *Renderer) render(o *resolve.Object, k *parentKind) verdict {
	if o.Inactive {
		return verdict{Hidden: true}
	}
	if _, ok := k.adapted.Get(o, o.Origin.Namespace, o.Origin.Name); !ok {
		o.Findf(source.Error, source.CodeUnsupported, "", "no Ingress is rendered, since the feed has no adapter for %s; add one", k.resource.Kind)
		return verdict{Frozen: true}
	}
	if guard, lost := lostGuard(&o.Draft); lost {
		// Not frozen: the Ingress that it has would let everybody in.
		o.Findf(source.Error, source.CodeUnapplied, "", "a rendered Ingress would lack the guard of %s, so there is none", guard)
		return verdict{}
	}
	want, ok := ingressFor(&o.Draft)
	if want == nil {
		_, byPaths := o.Scope.Limits[custom.PathsLimit(k.resource.Kind)]
		return verdict{Frozen: !ok, Hidden: byPaths || len(o.Routes) > 0}
	}
	j := r.newJob(o, want.Name, parent{k.resource.Kind, o.Origin.Name})
	j.Want = want
	if current, exists := r.ingresses.Get(o, want.Namespace, want.Name); exists {
		if err := current.refusal(want.Name, j.Parent); err != nil {
			o.Findf(source.Error, source.CodeConflict, "", "%v", err)
			return verdict{Frozen: true}
		}
		merged := current.ours.DeepCopy()
		if r.merge(merged, j); merged.DeletionTimestamp != nil || equality.Semantic.DeepEqual(merged, current.ours) {
			return verdict{Ingress: want.Name}
		}
		j.IngressVersion = merged.ResourceVersion
	}
	o.Items = append(o.Items, j)
	return verdict{Ingress: want.Name}
}

// review takes a rendered Ingress out of the feed, and emits a job if it has to
// go. Starting from the Ingress finds those that were left over before a restart.
func (r *Renderer) review(o *resolve.Object) {
	if !o.Origin.Annotations.Has(markPrefix + r.owner) {
		return
	}
	current, _ := r.ingresses.Get(o, o.Origin.Namespace, o.Origin.Name)
	k := r.parentKind(current.parent.Kind)
	if current.ours == nil || k == nil {
		return
	}
	v, decided := k.verdicts.Get(o, o.Origin.Namespace, current.parent.Name)
	wanted := v.Frozen || v.Ingress == o.Origin.Name
	if !wanted && metav1.GetControllerOfNoCopy(current.ours) == nil {
		return // orphaned on purpose, and so an Ingress like any other
	}
	o.Routes, o.Findings = nil, nil
	if wanted || current.ours.DeletionTimestamp != nil {
		return
	}
	j := r.newJob(o, o.Origin.Name, current.parent)
	seen, exists := k.versions.Get(o, o.Origin.Namespace, current.parent.Name)
	switch m, _ := r.markOf(current.ours); {
	case exists && !decided:
	case exists && v.Hidden && !seen.terminating && !r.takeOver && !j.Stamp.MayRemove(m.Scopes):
		o.Findf(source.Error, source.CodeHeld, "", "it was rendered under other settings, and with these (%s) %s has no routes, so it stays as it is; "+
			"correct them, give each renderer its own owner, or set takeOver to delete it", narrowing(o), current.parent)
	default:
		j.ParentVersion, j.IngressVersion = seen.resourceVersion, current.ours.ResourceVersion
		o.Items = append(o.Items, j)
	}
}

// narrowing leaves out what cannot take an object's Ingress away.
func narrowing(o *resolve.Object) source.Scope { return o.Scope.Without(source.LimitReferences) }

func (r *Renderer) newJob(o *resolve.Object, name string, p parent) *job {
	return &job{Renderer: r.name(), Source: o.Origin.Source, Namespace: o.Origin.Namespace, Name: name, Parent: p, Stamp: kubewrite.StampOf(narrowing(o))}
}
