package inspect

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
)

// An unread is something that bears on a route's requests, and of which only the
// text is known: an annotation, another project's policy, a check by the listener.
type unread struct {
	setting
	// name is equal for two versions of one thing.
	name   string
	guard  bool
	effect dialect.Bearing
}

// An unreadIndex finds those of one side's routes.
type unreadIndex struct {
	leftovers map[source.Ref][]dialect.Leftover
	labels    map[source.Ref]source.Labels
	// byTarget has the policies by what they aim at, with no name for a selector.
	byTarget map[source.Ref][]aim
	// applied has the policies that some route has met.
	applied map[*foreign.Object]bool
}

type aim struct {
	*foreign.Object
	target foreign.Target
}

// plainRef drops what a policy's target need not, or cannot, say.
func plainRef(r source.Ref) source.Ref {
	return source.Ref{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

func newUnreadIndex(s *snapshot) *unreadIndex {
	x := &unreadIndex{
		leftovers: map[source.Ref][]dialect.Leftover{}, labels: map[source.Ref]source.Labels{},
		byTarget: map[source.Ref][]aim{}, applied: map[*foreign.Object]bool{},
	}
	for _, o := range s.foreign {
		for _, t := range o.Targets {
			key := source.Ref{Kind: t.Kind, Namespace: cmp.Or(t.Namespace, o.Namespace), Name: t.Name}
			x.byTarget[key] = append(x.byTarget[key], aim{o, t})
		}
	}
	for _, report := range s.reports {
		if leftovers, ok := dialect.Leftovers.Get(report.Facts); ok {
			x.leftovers[report.Origin.Ref] = leftovers
		}
		if len(x.byTarget) > 0 {
			x.labels[plainRef(report.Origin.Ref)] = report.Origin.Labels
		}
	}
	if len(x.byTarget) > 0 {
		for _, route := range s.routes {
			x.onAnyTarget(route)
		}
	}
	return x
}

func (x *unreadIndex) onAnyTarget(route *source.IngressValues) []unread {
	all := x.on(route, nil)
	for i := range route.Targets {
		all = x.appendForTarget(all, &route.Targets[i])
	}
	return all
}

// on returns those that a route's requests meet on the way to a target, which may be nil.
func (x *unreadIndex) on(route *source.IngressValues, t *source.Target) (all []unread) {
	for _, a := range x.leftovers[route.Origin.Ref] {
		text := "annotation " + a.Key
		if value, ok := route.Origin.Annotations.Lookup(a.Key); ok {
			text += fmt.Sprintf(": %.60q", value)
		}
		all = append(all, unread{setting: setting{meaning: source.JoinID(a.Key, a.Digest), text: text}, name: a.Key, effect: a.Bearing})
	}
	all = x.appendPolicies(all, route.Origin.Ref, route.Name)
	if l := route.Listener(); l != nil {
		if all = x.appendPolicies(all, l.Parent, l.Name); l.Parent != l.Gateway {
			all = x.appendPolicies(all, l.Gateway, "")
		}
		if check, ok := attach.FrontendTLS.Get(l.Attachments); ok && !check.AllowInsecure {
			var names []string
			for _, ca := range check.CAs {
				names = append(names, ca.String())
			}
			text := fmt.Sprint("a client certificate from ", sortedSet(names))
			all = append(all, unread{setting: setting{meaning: text, text: text}, guard: true})
		}
	}
	return x.appendForTarget(all, t)
}

// anySection stands for all ports of a Service, which are not told apart.
const anySection = "*"

func (x *unreadIndex) appendForTarget(all []unread, t *source.Target) []unread {
	if t == nil || len(x.byTarget) == 0 {
		return all
	}
	kind := cmp.Or(t.Resource, &source.Kind{Kind: "Service"}).Kind
	return x.appendPolicies(all, source.Ref{Kind: kind, Namespace: t.Namespace, Name: t.Name}, anySection)
}

func (x *unreadIndex) appendPolicies(all []unread, on source.Ref, section string) []unread {
	if len(x.byTarget) == 0 {
		return all
	}
	on = plainRef(on)
	for _, a := range slices.Concat(x.byTarget[on], x.byTarget[source.Ref{Kind: on.Kind, Namespace: on.Namespace}]) {
		if a.target.SectionName != "" && a.target.SectionName != section && section != anySection || !selects(&a.target.LabelSelector, x.labels[on]) {
			continue
		}
		x.applied[a.Object] = true
		// The names in a policy stand for objects of its namespace.
		meaning := source.JoinID(a.Group, a.Kind, a.Namespace, fmt.Sprint(a.Digest))
		text := fmt.Sprintf("%s [unread, content %04x]", a.Ref, uint16(a.Digest))
		all = append(all, unread{setting: setting{meaning: meaning, text: text}, name: a.GroupKind().String(), guard: a.Guard, effect: dialect.Affects})
	}
	return all
}

func selects(selector *metav1.LabelSelector, set labels.Labels) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}

// unreadApart returns the tuning that only one of two routes has, by side, and
// whether that is sure to make a difference. It is not if each side has something
// that the other has no version of, since the one may stand for the other.
func (d *differ) unreadApart(old, now Outcome) (only [sides][]string, sure bool) {
	var has [sides][]unread
	for s, o := range [sides]Outcome{old, now} {
		for i := range o.Destinations {
			to := &o.Destinations[i]
			for _, u := range d.unread[s].on(o.Route, to.Target) {
				if !u.guard && to.verdict.Action != source.Refuse {
					has[s] = append(has[s], u)
				}
			}
		}
	}
	var novel [sides]bool
	for s := range sides {
		for _, u := range has[s] {
			if slices.ContainsFunc(has[1-s], func(other unread) bool { return other.meaning == u.meaning }) {
				continue
			}
			only[s] = append(only[s], u.text)
			counts := u.effect == dialect.Affects || u.effect == dialect.Shapes && old.Route.Origin.Kind == now.Route.Origin.Kind
			if slices.ContainsFunc(has[1-s], func(other unread) bool { return other.name == u.name }) {
				sure = sure || u.effect != dialect.MayAffect
			} else {
				novel[s] = novel[s] || counts
			}
		}
		only[s] = sortedSet(only[s])
	}
	return only, sure || novel[before] != novel[after]
}
