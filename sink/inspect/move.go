package inspect

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// An address is what clients send requests to: an ingress class or a Gateway.
// With class alone it stands for a GatewayClass.
type address struct {
	gateway bool
	class   string
	name    source.ListenerName
	// group is set only by groupOf.
	group string
}

func addressOf(route *source.IngressValues) address {
	a := address{class: cmp.Or(route.Entry, &source.Entry{}).Class}
	if l := route.Listener(); l != nil && l.Gateway.Name != "" {
		a.gateway, a.name = true, source.ListenerName{Namespace: l.Gateway.Namespace, Gateway: l.Gateway.Name}
	}
	return a
}

// groupOf tells apart the groups of a class, which each have a load balancer.
func groupOf(route *source.IngressValues) address {
	a := addressOf(route)
	a.group = cmp.Or(route.Entry, &source.Entry{}).Group
	return a
}

func (a address) scope() memory.Scope {
	if a.gateway {
		return memory.Scope{Namespace: a.name.Namespace, Gateway: a.name.Gateway}
	}
	return memory.Scope{Class: a.class, Ingresses: a.class == ""}
}

// A presence says how much a side has of an address.
type presence int

const (
	declared presence = iota + 1
	inUse
)

// addresses returns those of a side. A Gateway is filed without its class.
func (s *snapshot) addresses(scope memory.Scope) map[address]presence {
	all := map[address]presence{}
	for _, report := range s.reports {
		switch o := report.Origin; {
		case scope != memory.Scope{}: // which names the move that is meant
		case o.Kind == "IngressClass", o.Kind == "GatewayClass":
			all[address{gateway: o.Kind == "GatewayClass", class: o.Name}] = declared
		case o.Kind == "Gateway":
			all[address{gateway: true, name: source.ListenerName{Namespace: o.Namespace, Gateway: o.Name}}] = declared
		}
	}
	var last *source.Entry
	for i, route := range s.routes {
		if i == 0 || route.Entry != last {
			a := addressOf(route)
			last, all[a.withoutClass()], all[address{gateway: a.gateway, class: a.class}] = route.Entry, inUse, inUse
			if a = groupOf(route); a.group != "" {
				all[a] = inUse
			}
		}
	}
	return all
}

func (a address) withoutClass() address {
	if a.gateway {
		a.class = ""
	}
	return a
}

// isInside goes by the names.
func (a address) isInside() bool {
	return foreign.SaysInside(a.class + " " + a.name.Namespace + " " + a.name.Gateway)
}

// hasInnerAddress reports whether a side has a Gateway, or else a class, for the inside.
func (d *differ) hasInnerAddress(s side, gateway bool) bool {
	for a := range d.addresses[s] {
		if a.gateway == gateway && (!gateway || a.name.Gateway != "") && a.isInside() {
			return true
		}
	}
	return false
}

// builtInClass matches those that every GKE cluster has, and so no files.
var builtInClass = regexp.MustCompile(`^(gce(-internal)?|gke-l7-.+)$`)

// move says whether a request has to go to another address. That is sure if both
// addresses are on both sides. It is in doubt if one may be the other's new name.
// From a class to a Gateway it is the migration itself, unless both stay in use, or
// only the old one is for the inside.
func (d *differ) move(old, now Outcome, r *http.Request) (sure, doubt bool) {
	from, to := addressOf(old.Route), addressOf(now.Route)
	if a, b := groupOf(old.Route), groupOf(now.Route); from == to && a != b {
		// A group that has its Ingress's name, namespace/name, may just have been renamed with it.
		sure = !strings.Contains(a.group, "/") || !strings.Contains(b.group, "/") || min(d.addresses[after][a], d.addresses[before][b]) == inUse
		return sure, !sure
	}
	if from.withoutClass() != to.withoutClass() {
		if d.alsoServes(after, from, old, r) && d.alsoServes(before, to, now, r) {
			return false, false
		}
		from, to = from.withoutClass(), to.withoutClass()
	} else if from.name, to.name = (source.ListenerName{}), (source.ListenerName{}); from == to || from.class == "" || to.class == "" {
		return false, false
	}
	least := min(d.addresses[after][from], d.addresses[before][to])
	if builtInClass.MatchString(from.class) && builtInClass.MatchString(to.class) && d.scopes[before] == d.scopes[after] {
		least = max(least, declared)
	}
	if from.gateway != to.gateway {
		comesOut := addressOf(old.Route).isInside() && !addressOf(now.Route).isInside() && d.scopes[before] == d.scopes[after]
		return least == inUse || comesOut && d.hasInnerAddress(after, to.gateway), comesOut
	}
	return least >= declared, least < declared && d.scopes[before] == d.scopes[after]
}

// alsoServes reports whether on one side an address gives the same outcome, though
// another takes precedence there.
func (d *differ) alsoServes(s side, at address, want Outcome, r *http.Request) bool {
	match, ok := d.snapshots[s].table().LookupIn(at.scope(), r)
	if !ok || !d.scopes[s].Includes(match.Route) || addressOf(match.Route) != at {
		return false
	}
	var both [sides]Outcome
	both[s], both[1-s] = follow(match.Route, memory.Scope{}, r), want
	return d.change(both[before], both[after], nil, true) == ""
}

func nameAddress(route *source.IngressValues) string {
	a := groupOf(route)
	if a.group != "" {
		return "group " + a.group + " of the class " + a.class
	}
	if a.gateway && a.class != "" {
		return nameOwner(a.scope()) + " of the class " + a.class
	}
	if !a.gateway && a.class == "" {
		return "no ingress class"
	}
	return nameOwner(a.scope())
}

// doubtPatternRank notes a pattern that wins a request only by a rank which its
// Gateway's controller is not known to share.
func (d *differ) doubtPatternRank(s side, at *site, c *cell) {
	winner, other := c.winners[s], c.winners[1-s]
	if winner == nil || winner.PathType != source.PathRegexp || !addressOf(winner.IngressValues).gateway || winner.GRPC != nil {
		return
	}
	name := controller.NameOf(winner.Entry)
	if controller.Named(name).Patterns != controller.Unknown ||
		other != nil && other.Listener() != nil && other.Entry.Controller == name && other.Path == winner.Path {
		return
	}
	r := c.request(at.Scheme(), at.Authority(at.name), c.paths[0])
	switch {
	case !slices.ContainsFunc(d.snapshots[s].table().Explain(addressOf(winner.IngressValues).scope(), r), func(v memory.Candidate) bool {
		return v.LostTo != nil && v.Route.Host == winner.Host && v.Route.Path != winner.Path
	}):
	case name == "":
		d.note("patterns are taken to come before prefixes, which is the controller's choice; add the GatewayClass to the files to check that")
	default:
		d.doubt(winner.IngressValues, "this pattern overlaps another rule, and it is not known which of them the controller %s puts first", name)
	}
}
