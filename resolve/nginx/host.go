package nginx

import (
	"slices"
	"strconv"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/written"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A member is what the other Ingresses of a host may know of one. It is taken
// from the resolved Ingress, whose class is known, but depends on no other
// member, so that all of them settle in two rounds.
type member struct {
	origin *source.Origin
	entry  string
	hosts  []string
	traits []string // keys of byTrait

	appRoot string
	canary  *canaryRules
	paths   []path
}

// A place is a path as ingress-nginx tells it from others.
type place struct {
	host, path                 string
	exact, specific, isDefault bool
}

type path struct {
	place
	target source.Target // of a canary
}

// A trait is something that one Ingress does to a whole host.
type trait string

const (
	isServed        trait = "served"
	hasPatterns     trait = "patterns"
	hasTextPrefixes trait = "text prefixes"
	hasTLS          trait = "tls"
	hasCanary       trait = "canary"
	hasAppRoot      trait = "app-root"
	hasTwin         trait = "twin"
)

var (
	members = resolve.NewResolvedInput(kinds.Ingress, func(d *source.Draft) (*member, bool) {
		reading, ok := Fact.Get(d.Facts)
		return reading.member, ok
	})
	byTrait = resolve.NewIndex(members, func(m *member) []string { return m.traits })
	// byPlace is read, and so built, only once there is a canary.
	byPlace = resolve.NewIndex(members, func(m *member) (keys []string) {
		for _, p := range m.paths {
			keys = append(keys, m.placeKey(p.place, m.canary != nil))
		}
		return keys
	})
)

func (m *member) traitKey(host string, t trait) string {
	return source.JoinID(m.entry, host, string(t))
}

func (m *member) placeKey(p place, canary bool) string {
	return source.JoinID(m.entry, p.host, p.path,
		strconv.FormatBool(p.exact), strconv.FormatBool(p.specific), strconv.FormatBool(p.isDefault), strconv.FormatBool(canary))
}

func (ing *ingress) placeOf(route *source.IngressValues) place {
	p := ing.Path(route)
	specific := p != nil && p.PathType != nil && *p.PathType == networkingv1.PathTypeImplementationSpecific
	return place{route.Host, written.Path(route), route.PathType == source.PathExact, specific, route.Default}
}

func (ing *ingress) summarize() *member {
	m := &member{origin: ing.Origin, entry: ing.entry.ItemID(), appRoot: ing.appRoot, canary: ing.canary}
	mark := func(host string, t trait, has bool) {
		if has {
			m.traits = append(m.traits, m.traitKey(host, t))
		}
	}
	for i := range ing.Routes {
		route := &ing.Routes[i]
		at := ing.placeOf(route)
		m.hosts = append(m.hosts, at.host)
		switch {
		case len(route.Targets) != 1: // another resolver has split the requests already
		case ing.canary == nil:
			m.paths = append(m.paths, path{place: at})
		case route.Targets[0].Invalid == nil:
			m.paths = append(m.paths, path{at, route.Targets[0]})
		}
		if ing.canary == nil && !at.isDefault {
			mark(at.host, hasPatterns, ing.useRegex || ing.rewrites(at))
			mark(at.host, hasTextPrefixes, at.specific && at.path != "/")
		}
	}
	slices.Sort(m.hosts)
	m.hosts = slices.Compact(m.hosts)
	for _, host := range m.hosts {
		mark(host, hasCanary, ing.canary != nil)
		mark(host, isServed, ing.canary == nil)
		mark(host, hasTLS, ing.canary == nil && len(ing.tls) > 0 && host != "")
		mark(host, hasAppRoot, ing.appRoot != "")
		mark(host, hasTwin, ing.fromToWWW)
	}
	slices.Sort(m.traits)
	m.traits = slices.Compact(m.traits)
	return m
}

// gives reports whether this Ingress gives the host a trait.
func (ing *ingress) gives(host string, t trait) bool {
	_, ok := slices.BinarySearch(ing.self.traits, ing.self.traitKey(host, t))
	return ok
}

// hostHas reports whether any Ingress gives the host a trait. Only a change of
// that answer has this one resolved again.
func (ing *ingress) hostHas(host string, t trait) bool {
	return ing.gives(host, t) || byTrait.Has(ing.Object, ing.self.traitKey(host, t))
}

// oldest returns the oldest of this Ingress and its rivals. Among them may be an
// earlier state of this one, which does not count.
func (ing *ingress) oldest(rivals []*member) *member {
	first := ing.self
	for _, m := range rivals {
		if m.origin.Ref != ing.Origin.Ref && m.origin.Compare(first.origin) < 0 {
			first = m
		}
	}
	return first
}
