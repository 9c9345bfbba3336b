package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/leftover"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// An unread is something that bears on a route's requests, and of which only the
// text is known: an annotation, another project's policy, a check by the listener.
type unread struct {
	setting
	// name is equal for two versions of one thing.
	name   string
	guard  bool
	effect leftover.Bearing
	// reader is the proxy that it is written for, if its key or its group says so.
	reader string
}

// An unreadIndex finds those of one side's routes.
type unreadIndex struct {
	leftovers map[source.Ref][]leftover.Setting
	labels    map[source.Ref]source.Labels
	// usual has how their controller reaches backends, for the objects that ask for another way.
	usual map[source.Ref]policy.Upstream
	// byTarget has the policies by what they aim at, with no name for a selector.
	byTarget  map[source.Ref][]aim
	portNames map[source.BackendID]string
	// aged is true if both sides tell how old all their policies are.
	aged bool
	// applied has the policies that some route has met.
	applied map[*foreign.Object]bool
}

type aim struct {
	*foreign.Object
	target foreign.Target
	digest uint64
}

// plainRef drops what a policy's target need not, or cannot, say.
func plainRef(r source.Ref) source.Ref {
	return source.Ref{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// targetOf returns the plain Ref of what a policy aims at.
func targetOf(o *foreign.Object, t foreign.Target) source.Ref {
	if t.Kind == "GatewayClass" || t.Kind == "IngressClass" {
		return source.Ref{Kind: t.Kind, Name: t.Name}
	}
	return source.Ref{Kind: t.Kind, Namespace: cmp.Or(t.Namespace, o.Namespace), Name: t.Name}
}

func (s *snapshot) knowsAges() bool {
	return !slices.ContainsFunc(s.foreign, func(o *foreign.Object) bool { return len(o.Targets) > 0 && o.Created == "" })
}

func newUnreadIndex(s *snapshot, aged bool) *unreadIndex {
	x := &unreadIndex{
		aged:      aged,
		leftovers: map[source.Ref][]leftover.Setting{}, labels: map[source.Ref]source.Labels{},
		byTarget: map[source.Ref][]aim{}, applied: map[*foreign.Object]bool{}, usual: map[source.Ref]policy.Upstream{},
	}
	for _, o := range s.foreign {
		for _, t := range o.Targets {
			key := targetOf(o, t)
			x.byTarget[key] = append(x.byTarget[key], aim{o, t, o.Digest()})
		}
	}
	for _, report := range s.reports {
		if leftovers := leftoversOf(report); len(leftovers) > 0 {
			x.leftovers[report.Origin.Ref] = leftovers
		}
		if usual, ok := dialect.UsualUpstream.Get(report.Facts); ok {
			x.usual[report.Origin.Ref] = usual
		}
		if len(x.byTarget) > 0 {
			x.labels[plainRef(report.Origin.Ref)] = report.Origin.Labels
		}
	}
	if len(x.byTarget) > 0 {
		x.portNames = map[source.BackendID]string{}
		for _, b := range s.backends {
			x.portNames[source.BackendID{Namespace: b.Namespace, Name: b.Name, Port: b.Port}] = b.PortName
		}
		for _, route := range s.routes {
			x.onAnyTarget(route)
		}
	}
	return x
}

// leftoversOf spares the many objects that cannot have routes.
func leftoversOf(report *sink.Report) []leftover.Setting {
	if group := report.Origin.Group; group == "" || group == "discovery.k8s.io" {
		return nil
	}
	return dialect.LeftoversOf(report.Origin, report.Facts)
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
		text := a.Key
		if value, ok := route.Origin.Annotations.Lookup(a.Key); ok {
			text = fmt.Sprintf("annotation %s: %.60q", a.Key, value)
		}
		if value := route.Origin.Annotations.Get(a.Key); a.Digest != "" && (text == a.Key || len(value) > 60) {
			text += fmt.Sprintf(" [unread, content %.4s]", a.Digest)
		}
		if a.Bearing == leftover.MayAffect && !foreign.IsOfProxy(a.Key) && isOfController(a.Key, route) {
			a.Bearing = leftover.Shapes
		}
		if strings.HasSuffix(a.Key, "/rewrite-target") && route.Origin.Annotations.Get(a.Key) == route.Path {
			a.Bearing = leftover.MayAffect // a rule's own path is no rewrite to ingress-nginx
		}
		if a.Key == "konghq.com/strip-path" && a.Bearing == leftover.Shapes && route.Path != "/" {
			a.Bearing = leftover.Affects // its like on another kind would show as a rewrite
		}
		u := unread{setting: setting{meaning: source.JoinID(a.Key, a.Digest), text: text}, name: a.Key, guard: a.Bearing == leftover.Restricts, effect: a.Bearing}
		if domain, _, _ := strings.Cut(a.Key, "/"); route.Origin.Annotations.Has(a.Key) {
			u.reader = controller.VendorIn(domain)
		}
		all = append(all, u)
	}
	all = x.appendPolicies(all, route.Origin.Ref, route.Name)
	if a := addressOf(route); len(x.byTarget) > 0 && a.class != "" {
		class := source.Ref{Kind: "IngressClass", Name: a.class}
		if a.gateway {
			class.Kind = "GatewayClass"
		}
		all = x.appendPolicies(all, class, "")
	}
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

// isOfController reports whether an annotation has the domain of the route's controller.
func isOfController(key string, route *source.IngressValues) bool {
	domain, _, _ := strings.Cut(key, "/")
	own, _, _ := strings.Cut(cmp.Or(route.Entry, &source.Entry{}).Controller, "/")
	return own != "" && own != "k8s.io" && strings.HasSuffix("."+domain, "."+own)
}

// anySection stands for all ports of a Service, where it is not known which a target means.
const anySection = "*"

func (x *unreadIndex) appendForTarget(all []unread, t *source.Target) []unread {
	if t == nil || len(x.byTarget) == 0 {
		return all
	}
	kind := cmp.Or(t.Resource, &source.Kind{Kind: "Service"}).Kind
	section, known := x.portNames[source.BackendID{Namespace: t.Namespace, Name: t.Name, Port: t.Port}]
	if !known {
		section = cmp.Or(t.PortName, anySection)
	}
	return x.appendPolicies(all, source.Ref{Kind: kind, Namespace: t.Namespace, Name: t.Name}, section)
}

func (x *unreadIndex) appendPolicies(all []unread, on source.Ref, section string) []unread {
	if len(x.byTarget) == 0 {
		return all
	}
	on = plainRef(on)
	nearer := all
	met := slices.DeleteFunc(slices.Concat(x.byTarget[on], x.byTarget[source.Ref{Kind: on.Kind, Namespace: on.Namespace}]), func(a aim) bool {
		return a.target.SectionName != "" && a.target.SectionName != section && section != anySection || !selects(&a.target.LabelSelector, x.labels[on])
	})
	for _, a := range met {
		x.applied[a.Object] = true
		// The names in a policy stand for objects of its namespace.
		meaning := source.JoinID(a.Group, a.Kind, a.Namespace, fmt.Sprint(a.digest))
		text := fmt.Sprintf("%s [unread, content %04x]", a.Ref, uint16(a.digest))
		name := a.GroupKind().String()
		if section == anySection && a.target.SectionName != "" {
			meaning, text = source.JoinID(meaning, a.target.SectionName), text+" on the port "+a.target.SectionName
		}
		// Of two of a kind, that on a rule may take the place of that on its route, or on its Gateway.
		if (slices.ContainsFunc(nearer, func(u unread) bool { return u.name == name }) || slices.ContainsFunc(met, a.isBroaderThan)) && !isAdditive(a.Object) {
			meaning, text = source.JoinID(meaning, "farther"), text+", which a nearer one may override"
		}
		// On one target the older wins, or else the first by name. Another name is another age.
		if slices.ContainsFunc(met, a.isRivalOf) && !isAdditive(a.Object) {
			meaning, text = source.JoinID(meaning, a.Name), text+", which vies with another for its target"
			if x.aged && slices.ContainsFunc(met, func(b aim) bool { return a.isRivalOf(b) && b.Created < a.Created }) {
				meaning, text = source.JoinID(meaning, "younger"), text+" and is younger"
			}
		}
		u := unread{setting: setting{meaning: meaning, text: text}, name: name, guard: a.Guard, effect: leftover.Affects}
		if on.Kind != "Service" { // where a mesh may apply it
			u.reader = controller.VendorIn(a.Group)
		}
		all = append(all, u)
	}
	return all
}

func (a aim) isBroaderThan(b aim) bool {
	return a.GroupKind() == b.GroupKind() && a.target.SectionName == "" && b.target.SectionName != ""
}

func (a aim) isRivalOf(b aim) bool {
	return a.GroupKind() == b.GroupKind() && a.target.SectionName == b.target.SectionName && a.digest != b.digest
}

// isAdditive is true for the policies that all count, wherever they aim.
func isAdditive(o *foreign.Object) bool { return strings.HasSuffix(o.Group, ".istio.io") }

func selects(selector *metav1.LabelSelector, set labels.Labels) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}

// unreadApart returns the tuning that only one of two routes has, by side, and
// whether that is sure to make a difference. It is not if each side has something
// that the other has no version of, and the controller may have changed, since the one
// may then stand for the other.
func (d *differ) unreadApart(old, now Outcome) (only [sides][]string, sure bool) {
	var has [sides][]unread
	vendors := [sides]string{controller.Vendor(old.Route.Entry), controller.Vendor(now.Route.Entry)}
	for s, o := range [sides]Outcome{old, now} {
		for i := range o.Destinations {
			to := &o.Destinations[i]
			for _, u := range d.unread[s].on(o.Route, to.Target) {
				// An annotation that stays as it is written is lost to a proxy that does not read it.
				isDead := u.reader != "" && u.reader == vendors[1-s] && vendors[s] != "" && vendors[s] != u.reader
				if !u.guard && !isDead && to.verdict.Action != source.Refuse {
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
			counts := u.effect == leftover.Affects || u.effect == leftover.Shapes && old.Route.Origin.Kind == now.Route.Origin.Kind
			if other, _ := upstreamOf([sides]Outcome{old, now}[1-s].Route); u.name == backendTLSPolicy && other.Scheme.Encrypted() {
				counts = false // both speak TLS, but may trust other certificates
			}
			if slices.ContainsFunc(has[1-s], func(other unread) bool { return other.name == u.name }) {
				sure = sure || u.effect != leftover.MayAffect
			} else {
				novel[s] = novel[s] || counts
			}
		}
		only[s] = sortedSet(only[s])
	}
	stays := old.Route.Origin.Kind == now.Route.Origin.Kind && addressOf(old.Route) == addressOf(now.Route)
	return only, sure || novel[before] != novel[after] || novel[before] && stays
}
