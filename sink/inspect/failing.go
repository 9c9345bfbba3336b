package inspect

import (
	"net/http"
	"slices"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// lookPastFailure keeps two routes from passing for alike because a request fails on both.
// The files may only lack a Service or a Secret that the cluster has.
func (d *differ) lookPastFailure(old, now Outcome, r *http.Request) {
	if !old.failsByInput() || !now.failsByInput() {
		return
	}
	for s, o := range [sides]Outcome{old, now} {
		for _, to := range o.Destinations {
			if f := to.verdict.Unapplied; f != nil && f.Policy != nil && f.Policy.Invalid != nil {
				d.hidden[findingOn(o.Route, source.Error, CodeIncomplete, "on the %s side an error in %s closes this, so what it does was not compared", side(s), f.Extension)] = true
				return
			}
		}
	}
	a, b := withNothingMissing(old.Route), withNothingMissing(now.Route)
	change := d.change(follow(a, memory.Scope{}, r), follow(b, memory.Scope{}, r), r, d.hasUnknownPort(a) == d.hasUnknownPort(b))
	if change != "" && !d.isHabit(change, a, b, r) {
		d.hidden[findingOn(now.Route, source.Error, CodeIncomplete,
			"a Service or a Secret is missing on both sides; with it, this would differ (%s) from %s", change, nameRule(old.Route))] = true
	}
}

// failsByInput reports whether some requests meet a target or a guard that has a problem.
func (o Outcome) failsByInput() bool {
	return slices.ContainsFunc(o.Destinations, func(to Destination) bool {
		v := &to.verdict
		return v.Action != source.Answer && v.Target != nil && v.Target.Invalid != nil || v.Unapplied != nil && v.Unapplied.Policy != nil
	})
}

// withNothingMissing returns the route as it is once its Services and Secrets exist.
func withNothingMissing(route *source.IngressValues) *source.IngressValues {
	whole := route.Clone()
	supply := func(p **source.Problem) {
		if *p != nil && ((*p).Code == source.CodeMissingBackend || (*p).Code == source.CodeMissingSecret) {
			*p = nil
		}
	}
	for i := range whole.Targets {
		supply(&whole.Targets[i].Invalid)
	}
	for f := range whole.AllFilters() {
		if f.Policy == nil {
			continue
		}
		for i := range f.Policy.Services {
			supply(&f.Policy.Services[i].Invalid)
		}
		for i := range f.Policy.Secrets {
			supply(&f.Policy.Secrets[i].Invalid)
		}
	}
	return &whole
}

// showPastGuards has a difference show where the requests go that its guards let in, if
// its own request is refused alike on both sides.
func (diff *Difference) showPastGuards() {
	if diff.Change == ChangeAccess || !diff.Old.isTurnedAway() || !diff.New.isTurnedAway() {
		return
	}
	for _, to := range [sides][]Destination{diff.Old.Destinations, diff.New.Destinations} {
		for i := range to {
			if to[i].Forwarded == nil && to[i].past != nil {
				to[i].Forwarded, to[i].Status, to[i].Failure = to[i].past, 0, ""
			}
		}
	}
}

func (o Outcome) isTurnedAway() bool {
	return slices.ContainsFunc(o.Destinations, func(to Destination) bool { return to.Forwarded == nil && to.past != nil })
}
