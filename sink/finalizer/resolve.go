package finalizer

import (
	"encoding/json"
	"slices"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// stage follows all that may take routes out of service or hold them.
const stage = resolve.StageFinish + 100

// An edit is the change that an object's finalizers need. It is a fact on the
// object's report, and there is none at rest.
type edit struct {
	Add             bool     `json:"add"`
	ResourceVersion string   `json:"resourceVersion"`
	Finalizers      []string `json:"finalizers"`       // afterwards
	Scopes          string   `json:"scopes,omitempty"` // afterwards
}

// watched is the view of one kind, with its terminating and unselected objects.
type watched struct {
	resource source.Resource
	marked   *resolve.Input[bool]
	// versions are read only for an edit, so a write to the status of an object
	// at rest wakes nobody.
	versions *resolve.Input[version]
}

type version struct {
	resourceVersion string
	finalizers      []string
	terminating     bool
}

func watch(r source.Resource, name string) *watched {
	r = kinds.Inactive(r)
	return &watched{
		resource: r,
		marked: resolve.NewInput(r, func(obj source.Object) (bool, bool) {
			return slices.Contains(obj.GetFinalizers(), name), true
		}),
		versions: resolve.NewInput(r, func(obj source.Object) (version, bool) {
			return version{obj.GetResourceVersion(), obj.GetFinalizers(), obj.GetDeletionTimestamp() != nil}, true
		}),
	}
}

// id tells apart the finalizers of a feed with several clusters.
func (f *Finalizer) id() string {
	if f.scope.Source == "" {
		return "finalizer"
	}
	return "finalizer/" + f.scope.Source
}

// Describe implements [resolve.Resolver].
func (f *Finalizer) Describe() resolve.Description {
	d := resolve.Description{Name: f.id(), Stage: stage}
	for _, r := range f.resources {
		w := f.kinds[r.Kind]
		d.Inputs, d.Subjects = append(d.Inputs, w.marked, w.versions), append(d.Subjects, w.resource)
	}
	return d
}

// Resolve implements [resolve.Resolver].
func (f *Finalizer) Resolve(o *resolve.Object) error {
	w := f.kinds[o.Origin.GroupKind()]
	if w == nil || !f.scope.Covers(o.Origin) {
		return nil
	}
	marked, _ := w.marked.Get(o, o.Origin.Namespace, o.Origin.Name)
	// Remote sinks keep the earlier routes of an object that another resolver holds.
	wanted := !f.uninstall && (marked && o.Hold || slices.ContainsFunc(o.Routes, isAttached))
	if !marked && !wanted {
		return nil
	}
	stamp, text := kubewrite.StampOf(o.Scope), o.Origin.Annotations.Get(scopesPrefix+f.owner)
	var stamps []kubewrite.Stamp
	if text != "" {
		_ = json.Unmarshal([]byte(text), &stamps) // garbled ones count as none
	}
	if marked && wanted && stamp.MayRemove(stamps) {
		return nil
	}
	v, _ := w.versions.Get(o, o.Origin.Namespace, o.Origin.Name)
	hidden := !v.terminating && (o.Inactive || len(o.Routes) > 0)
	if !wanted && hidden && !f.uninstall && !f.takeOver && !stamp.MayRemove(stamps) {
		o.Findf(source.Error, source.CodeHeld, "", "it got the finalizer under other settings, and these (%s) leave it out, so it keeps that; "+
			"correct them, give each feed its own owner, or set takeOver to release it", o.Scope)
		return nil
	}
	e := edit{Add: wanted, ResourceVersion: v.resourceVersion}
	e.Finalizers = slices.DeleteFunc(slices.Clone(v.finalizers), func(name string) bool { return name == f.name })
	if wanted {
		o.Hold, e.Finalizers = o.Hold || !marked, append(e.Finalizers, f.name)
		if stamps = stamp.AddTo(stamps); len(stamps) > 0 {
			encoded, _ := json.Marshal(stamps) // strings always encode
			e.Scopes = string(encoded)
		}
	}
	f.fact.Set(&o.Facts, e)
	return nil
}

func isAttached(route source.IngressValues) bool { return route.Unattached == "" }
