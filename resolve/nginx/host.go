package nginx

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A member is what other Ingresses may know of one. It is taken from the resolved
// Ingress, whose class is known. Its places depend on no other member, and the rest
// only on those, so all of them settle in a few rounds.
type member struct {
	origin source.Origin // only what orders members
	entry  string
	hosts  []string
	// traits are what it does to a whole host, and claims what only the oldest gets.
	traits, claims []string

	// services has the backend of each place, in the form of [serviceOf].
	services map[place]string
	// patterns has the places that are patterns by their own annotations.
	patterns map[place]bool
	fallback string
	aliases  []string
	// appRootBy has the longest path on each host, since that one's app-root wins.
	appRoot   string
	appRootBy map[string]string
	// hostGuards apply to all paths of its hosts.
	hostGuards []source.Filter
	// snippet is the unread guard of a server-snippet, which does so too.
	snippet []source.Filter
	// splits has, for a canary, what it takes from each primary Service.
	splits map[string]split
	canary bool
}

// A place is a path as ingress-nginx tells it from others.
type place struct {
	host, path string
	exact      bool
}

// A topic is the kind of a trait or a claim. Its subject is a host, unless it says otherwise.
type topic string

const (
	isServed    topic = "served"
	hasPatterns topic = "patterns"
	hasTLS      topic = "tls"
	hasAppRoot  topic = "app-root"
	hasTwin     topic = "twin"
	hasAliases  topic = "aliases"
	hasGuards   topic = "guards"
	hasSnippet  topic = "snippet"
	isAlias     topic = "alias"
	catchesAll  topic = "catch-all"
	isInClass   topic = "class"
	hasPlace    topic = "place"   // a host, a path and its type
	usesService topic = "service" // a Service's port
	isSplit     topic = "split"   // a Service's port that has a canary
	isLost      topic = "lost"    // a canary's Service, which has a path without a primary
)

var (
	members = resolve.NewResolvedInput(kinds.Ingress, func(d *source.Draft) (*member, bool) {
		reading, _ := Fact.Get(d.Facts)
		return reading.member, reading.member != nil
	})
	byTrait   = resolve.NewIndex(members, func(m *member) []string { return m.traits })
	byClaim   = resolve.NewRanking(members, func(m *member) []string { return m.claims }, compareAge)
	byAppRoot = resolve.NewIndex(members, func(m *member) (keys []string) {
		for host := range m.appRootBy {
			keys = append(keys, m.key(hasAppRoot, host))
		}
		slices.Sort(keys)
		return keys
	})
)

// compareAge puts the older first and, within one second, the name that sorts last.
// Of manifests without a date that is not known, so they keep the feed's order.
func compareAge(a, b *member) int {
	if x, y := &a.origin, &b.origin; x.Created.Equal(y.Created) && !x.Created.IsZero() {
		return y.Compare(x)
	}
	return a.origin.Compare(&b.origin)
}

func (m *member) key(t topic, subject ...string) string {
	return source.JoinID(append([]string{m.entry, string(t)}, subject...)...)
}

func (p place) subject() []string { return []string{p.host, p.path, strconv.FormatBool(p.exact)} }

// serviceOf names a backend as ingress-nginx does: by the port as it is written.
func serviceOf(route *source.IngressValues) string {
	if route == nil || len(route.Targets) != 1 {
		return ""
	}
	t := &route.Targets[0]
	return t.Namespace + "/" + t.Name + ":" + cmp.Or(t.PortName, strconv.Itoa(int(t.Port)))
}

// join makes the Ingress a member of its hosts.
func (ing *ingress) join(locations []location) {
	m := &member{
		origin: source.Origin{Ref: ing.Origin.Ref, Created: ing.Origin.Created}, entry: ing.entry.ItemID(),
		services: map[place]string{}, patterns: map[place]bool{}, fallback: serviceOf(ing.fallback), canary: ing.canary != nil,
	}
	ing.self = m
	for _, l := range locations {
		ing.claim(usesService, serviceOf(&l.route))
	}
	if m.canary {
		return
	}
	for _, l := range locations {
		if _, twice := m.services[l.place]; !twice {
			m.services[l.place] = serviceOf(&l.route)
			if ing.isPattern(&l) {
				m.patterns[l.place] = true
			}
			ing.claim(hasPlace, l.subject()...)
		}
	}
	for _, rule := range ing.Spec.Rules {
		if rule.Host == "" || validate.Host(rule.Host) == nil {
			m.hosts = append(m.hosts, rule.Host)
		}
	}
	m.hosts = slices.Compact(slices.Sorted(slices.Values(m.hosts)))
	m.aliases, m.hostGuards, m.appRoot = ing.aliases, ing.hostGuards, ing.appRoot
	if key := prefix + serverSnippet; ing.guardsByServerSnippet {
		m.snippet = dialect.Guards(&source.Origin{Ref: ing.Origin.Ref, Annotations: source.NewLabels(map[string]string{key: ing.Origin.Annotations.Get(key)})})
	}
	if len(ing.Spec.Rules) == 0 && ing.fallback != nil {
		ing.claim(catchesAll)
	}
	if ing.resolver.hasOwnRoutes() {
		ing.claim(isInClass)
	}
	for _, host := range m.hosts {
		ing.joinHost(host)
	}
}

func (ing *ingress) joinHost(host string) {
	ing.give(isServed, host)
	ing.claim(isServed, host)
	if len(ing.hostGuards) > 0 {
		ing.claim(hasGuards, host)
	}
	if ing.guardsByServerSnippet {
		ing.claim(hasSnippet, host)
	}
	if host == "" {
		return
	}
	if len(ing.Spec.TLS) > 0 {
		ing.give(hasTLS, host)
	}
	if len(ing.aliases) > 0 {
		ing.claim(hasAliases, host)
	}
	for _, alias := range ing.aliases {
		ing.claim(isAlias, alias)
	}
}

func (ing *ingress) give(t topic, subject ...string) {
	ing.self.traits = append(ing.self.traits, ing.self.key(t, subject...))
}

func (ing *ingress) claim(t topic, subject ...string) {
	ing.self.claims = append(ing.self.claims, ing.self.key(t, subject...))
}

// has reports whether any Ingress gives a trait. Only a change of that answer has
// this one resolved again.
func (ing *ingress) has(t topic, subject ...string) bool {
	key := ing.self.key(t, subject...)
	return slices.Contains(ing.self.traits, key) || byTrait.Has(ing.Object, key)
}

// holder returns the oldest Ingress with a claim, or nil. An earlier state of this
// one does not count; once this state is known, the rivals behind it are.
func (ing *ingress) holder(t topic, subject ...string) *member {
	first, found := byClaim.First(ing.Object, ing.self.key(t, subject...))
	if !found || first.origin.Ref == ing.Origin.Ref {
		return nil
	}
	return first
}

// winner is [ingress.holder] for a claim that this Ingress makes too.
func (ing *ingress) winner(t topic, subject ...string) *member {
	if rival := ing.holder(t, subject...); rival != nil && compareAge(rival, ing.self) < 0 {
		return rival
	}
	return ing.self
}

// holderIf is winner if this Ingress makes the claim, and otherwise holder.
func (ing *ingress) holderIf(claims bool, t topic, subject ...string) *member {
	if claims {
		return ing.winner(t, subject...)
	}
	return ing.holder(t, subject...)
}

// holderOf returns the Ingress that serves a place, or nil.
func (ing *ingress) holderOf(p place) *member {
	_, own := ing.self.services[p]
	return ing.holderIf(own, hasPlace, p.subject()...)
}

// namesOf returns a host and the aliases that lead to it.
func (ing *ingress) namesOf(host string) []string {
	names := []string{host}
	m := ing.holderIf(len(ing.aliases) > 0 && host != "", hasAliases, host)
	if len(ing.aliases) > 0 && m != ing.self && m != nil && !slices.Equal(m.aliases, ing.aliases) {
		ing.notef(source.Warning, source.CodeConflict, ing.Field("server-alias"), "%s sets the aliases of %q, and only those count; list all there", m.origin.Ref, host)
	}
	if m == nil {
		return names
	}
	for _, alias := range m.aliases {
		first := ing.holderIf(slices.Contains(ing.aliases, alias), isAlias, alias)
		if first != nil && first.firstHost() == host && !ing.has(isServed, alias) {
			names = append(names, alias)
		} else if m == ing.self && alias != host {
			ing.notef(source.Warning, source.CodeConflict, ing.Field("server-alias"), "%q does not lead to %q, since it is or leads to another host", alias, host)
		}
	}
	return names
}

func (m *member) firstHost() string {
	if i := slices.IndexFunc(m.hosts, func(host string) bool { return host != "" }); i >= 0 {
		return m.hosts[i]
	}
	return ""
}

// hasCertificate reports whether ingress-nginx has one for a host or its alias, if
// only its default.
func (ing *ingress) hasCertificate(host, name string) bool {
	_, parent, _ := strings.Cut(name, ".")
	covers := func(t source.TLS) bool {
		return t.Secret != "" && slices.ContainsFunc(t.Hosts, func(h string) bool { return h == name || hostname.Matches(h, false, name) })
	}
	return name != "" && (ing.has(hasTLS, name) || ing.has(hasTLS, "*."+parent) || name != host && slices.ContainsFunc(ing.tls, covers))
}

// guardsOf returns the guards that some Ingress has put on a whole host.
func (ing *ingress) guardsOf(host string) []source.Filter {
	guards := ing.certificatesOf(host)
	m := ing.holderIf(ing.guardsByServerSnippet, hasSnippet, host)
	if m == nil || m == ing.self { // its own is unread, and closes it
		return guards
	}
	ing.notef(source.Warning, source.CodeUnmodelled, "",
		"the annotation %s of %s may restrict access to all of %q and is not run, so routefeed forwards none of its requests; remove it", prefix+serverSnippet, m.origin.Ref, host)
	return slices.Concat(guards, m.snippet)
}

// certificatesOf returns the checks of client certificates on a host.
func (ing *ingress) certificatesOf(host string) []source.Filter {
	m := ing.holderIf(len(ing.hostGuards) > 0, hasGuards, host)
	if m == nil {
		return nil
	}
	same := func(a, b source.Filter) bool {
		return a.Policy != nil && b.Policy != nil && a.Policy.Meaning() == b.Policy.Meaning()
	}
	if m == ing.self || slices.EqualFunc(m.hostGuards, ing.hostGuards, same) {
		return m.hostGuards
	}
	// Guards add up, or an older Ingress with a lax one would open this one's paths.
	ing.notef(source.Note, source.CodeAmbiguous, "", "%s guards all of %q, so also these paths", m.origin.Ref, host)
	if len(ing.hostGuards) > 0 {
		ing.notef(source.Warning, source.CodeConflict, ing.Field("auth-tls-secret"),
			"%s guards %q otherwise; ingress-nginx applies only that, but here these paths must pass both; make them alike", m.origin.Ref, host)
	}
	return slices.Concat(m.hostGuards, ing.hostGuards)
}
