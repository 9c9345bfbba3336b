package engine

import (
	"cmp"
	"time"

	"github.com/routefeed/routefeed/internal/track"
	"github.com/routefeed/routefeed/source"
)

// send is the source's Stream.Send.
func (s *sourceState) send(events ...source.Event) {
	start := time.Now()
	arrivals := make([]*arrival, len(events))
	for i := range events {
		if ev := &events[i]; ev.Op == source.OpPut || ev.Op == source.OpRelay && len(ev.Items) > 0 {
			arrivals[i] = s.prepare(ev)
		}
	}
	s.engine.stepSince(start, func() {
		for i := range events {
			s.apply(&events[i], arrivals[i])
		}
	})
}

func (s *sourceState) apply(ev *source.Event, a *arrival) {
	ref, name := ev.Ref, track.Name{Namespace: ev.Ref.Namespace, Name: ev.Ref.Name}
	switch ev.Op {
	case source.OpPut, source.OpDelete, source.OpRelay:
		if ev.Op == source.OpRelay {
			origin := cmp.Or(ref.Source, s.Name)
			ref.Source = s.aliasOf(origin)
			a = renamed(a, origin, ref.Source)
		} else {
			ref.Source = ""
		}
		if a == nil {
			s.shelfFor(ref).remove(name)
		} else {
			s.shelfFor(ref).put(name, a)
		}
	case source.OpComplete:
		s.unserved[ref.GroupKind()] = ev.Unserved
		s.markComplete(ref.GroupKind())
	case source.OpAssume:
		s.store.Assume(ref.GroupKind(), ev.Assumed)
	case source.OpWithhold:
		s.withhold(ref.GroupKind(), ref.Namespace, ev.Err != nil)
	case source.OpHealth:
		switch {
		case ev.Err != nil && s.trouble == nil:
			s.logger.Warn("source has lost touch; keeping its last objects", "error", ev.Err)
		case ev.Err == nil && s.trouble != nil:
			s.logger.Info("source has recovered")
		}
		s.trouble = ev.Err
	default:
		s.logger.Error("source sent an event without a known Op", "op", int(ev.Op), "object", ref.String())
	}
}

func (sh *shelf) put(name track.Name, a *arrival) {
	delete(sh.stale, name)
	if sh.refuse(name, a) {
		return
	}
	sh.setInputs(name, a.values)
	o := sh.objects.get(name)
	delete(sh.source.outdated, o)
	switch {
	case a.draft.Origin == nil:
		sh.objects.set(name, nil)
		sh.retire(o)
	case o == nil:
		o = &object{shelf: sh}
		sh.objects.set(name, o)
		fallthrough
	case !o.hasBase(&a.base):
		o.setBase(&a.base)
		o.Wake()
	}
}

func (sh *shelf) remove(name track.Name) {
	delete(sh.stale, name)
	o := sh.objects.get(name)
	sh.objects.remove(name)
	sh.setInputs(name, nil)
	sh.retire(o)
}

// setInputs stores an object's values, or with nil removes them.
func (sh *shelf) setInputs(name track.Name, values []inputValue) {
	for _, specs := range [...][]*track.Spec{sh.plan.fromObject, sh.plan.fromAdapted} {
		for _, spec := range specs {
			var v inputValue
			if values != nil {
				v, values = values[0], values[1:]
			}
			sh.source.store.Set(spec, name, v.value, v.present)
		}
	}
}

// retire withdraws all that an object has contributed. The object may be nil.
func (sh *shelf) retire(o *object) {
	if o == nil {
		return
	}
	o.gone = true
	delete(sh.source.outdated, o)
	o.subscriptions.Clear()
	sh.source.engine.publish(o, &outcome{values: make([]inputValue, len(sh.plan.fromResolved))})
}
