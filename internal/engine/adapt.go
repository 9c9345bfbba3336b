package engine

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/source"
)

// An arrival is what is kept of a put, worked out without the engine's lock.
type arrival struct {
	// base has no origin if the object only feeds inputs.
	base
	// values are those of the kind's fromObject inputs, then its fromAdapted.
	values []inputValue
	// faults are those of a refusable update.
	faults []source.Finding
}

type inputValue struct {
	value   any
	present bool
}

func (s *sourceState) prepare(ev *source.Event) *arrival {
	if ev.Op == source.OpRelay {
		return &arrival{base: base{draft: source.Draft{Origin: ev.Origin, Items: slices.Clone(ev.Items)}}}
	}
	k := s.engine.plan.of(ev.Ref.GroupKind())
	a := &arrival{values: make([]inputValue, len(k.fromObject)+len(k.fromAdapted))}
	isActive := ev.Object != nil && !ev.Unselected && ev.Object.GetDeletionTimestamp() == nil
	if isActive || ev.Object == nil {
		a.draft.Findings = slices.Clone(ev.Findings)
	}
	if ev.Object != nil {
		s.trimInputs(k, ev.Object, isActive, a)
	}
	switch {
	case isActive && (k.adapter != nil || len(k.resolvers) > 0):
		a.mode = active
	case !isActive && ev.Object != nil && len(k.inactiveResolvers) > 0:
		a.mode = inactive
	case len(a.draft.Findings) == 0:
		return a
	}
	a.draft.Origin, a.lines = s.originOf(k, ev), newFieldLines(ev.Lines)
	if a.mode == active && k.adapter != nil {
		s.adapt(k, ev.Object, a)
	}
	if a.unreadable = ev.Object == nil; ev.Refusable {
		a.faults = faultsOf(a.draft.Findings, len(ev.Findings))
	}
	return a
}

func (s *sourceState) trimInputs(k *kindPlan, obj source.Object, isActive bool, a *arrival) {
	for i, spec := range k.fromObject {
		if !isActive && !spec.Resource.Inactive {
			continue
		}
		v := &a.values[i]
		err := guard(s.logger, func() (err error) {
			v.value, v.present, err = spec.FromObject(obj)
			return err
		})
		if err != nil {
			a.draft.Findf(source.Error, source.CodeInvalid, "", "a resolver cannot read this object, so it counts as absent: %v", err)
		}
	}
}

func (s *sourceState) adapt(k *kindPlan, obj source.Object, a *arrival) {
	before := a.draft
	err := guard(s.logger, func() error {
		if err := k.adapter.Adapt(obj, &a.draft); err != nil {
			return err
		}
		// Normalising writes to the routes, which the adapter may share.
		a.draft.Routes = cloneRoutes(a.draft.Routes)
		a.draft.Origin = before.Origin
		a.finishRoutes(&a.draft)
		for i, spec := range k.fromAdapted {
			v := &a.values[len(k.fromObject)+i]
			v.value, v.present = spec.FromAdapted(&a.draft)
		}
		return nil
	})
	if err != nil {
		a.draft, a.adaptErr = s.salvage(a, before), new(err.Error())
	}
}

// salvage adds to before the routes that an adapter has stated before it failed.
// They are served closed, so that their requests go to no other object.
func (s *sourceState) salvage(a *arrival, before source.Draft) source.Draft {
	stated := source.Draft{Origin: before.Origin}
	if guard(s.logger, func() error {
		stated.Routes = cloneRoutes(a.draft.Routes)
		a.finishRoutes(&stated)
		return nil
	}) == nil && len(stated.Routes) > 0 {
		before.Routes, before.Binding = stated.Routes, a.draft.Binding
	}
	return before
}

// finishRoutes normalises d's routes and fills in what the feed sets. A route
// that cannot be matched becomes a finding.
func (b *base) finishRoutes(d *source.Draft) {
	kept := d.Routes[:0]
	for i := range d.Routes {
		route := &d.Routes[i]
		if err := route.Normalize(); err != nil {
			d.Findf(source.Error, source.CodeInvalid, route.Field, "%v; the route is dropped until that is corrected", err).Reason = "UnsupportedValue"
			continue
		}
		route.Origin, route.Order = b.draft.Origin, int32(len(kept))
		route.Line = int32(b.lineOf(route.Field))
		kept = append(kept, *route)
	}
	d.Routes = kept
}

func cloneRoutes(routes []source.IngressValues) []source.IngressValues {
	if len(routes) == 0 {
		return nil
	}
	clones := make([]source.IngressValues, len(routes))
	for i := range routes {
		clones[i] = routes[i].Clone()
	}
	return clones
}

func (s *sourceState) originOf(k *kindPlan, ev *source.Event) *source.Origin {
	origin := &source.Origin{Ref: ev.Ref, Version: ev.Version, File: ev.File, Line: ev.Line}
	origin.Source = s.Name
	if origin.Version == "" && k != unwatched {
		origin.Version = k.resource.Versions[0]
	}
	obj := ev.Object
	if obj == nil {
		return origin
	}
	origin.UID, origin.Generation = string(obj.GetUID()), obj.GetGeneration()
	origin.Created = obj.GetCreationTimestamp().UTC()
	annotations := obj.GetAnnotations()
	if _, ok := annotations[corev1.LastAppliedConfigAnnotation]; ok {
		annotations = maps.Clone(annotations)
		delete(annotations, corev1.LastAppliedConfigAnnotation)
	}
	origin.Labels, origin.Annotations = source.NewLabels(obj.GetLabels()), source.NewLabels(annotations)
	return origin
}
