package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/source"
)

// The API's limits on a route.
const (
	maxRules     = 16
	maxMatches   = 8 // in each rule, which keeps to the 128 of a route
	maxHostnames = 16
)

// A unit is rules that stand in one object, in their order, and where they are served.
type unit struct {
	kind string
	// home is the route whose object gives the name and the namespace.
	home      *source.IngressValues
	origins   []string
	rules     []writtenRule
	text      string
	hosts     []string
	listeners []*listener
	// schemes has "http" and "https", and redirects is true if no rule has a backend.
	schemes   string
	redirects bool
}

type writtenRule struct {
	matches, body block
	routes        []*source.IngressValues
}

func (o *output) unitsOf(s *site) (units []*unit) {
	var rules []*rule
	reached := slices.Concat(s.routes, s.behind)
	for i, route := range s.routes {
		rules = append(rules, o.rulesOf(route, s.secure, rules, reached[i+1:])...)
	}
	rules = o.keepOrder(o.withoutRepeats(rules, s.secure))
	kind := "GRPCRoute"
	if slices.ContainsFunc(rules, func(r *rule) bool { return !r.fitsGRPC(s.secure) }) {
		kind = "HTTPRoute"
	}
	homes, byHome := homesOf(rules), map[*source.Origin]*unit{}
	for _, r := range rules {
		home := cmp.Or(homes[r], r.route)
		u := byHome[home.Origin]
		if u == nil {
			u = &unit{kind: kind, home: home, hosts: []string{s.host}, listeners: []*listener{s.listener}, schemes: source.UsualDoor(s.secure).Scheme(), redirects: true}
			byHome[home.Origin], units = u, append(units, u)
		}
		u.add(&body{output: o, rule: r, kind: kind, namespace: namespaceOf(home)})
	}
	return units
}

// withoutRepeats drops each rule whose requests the next one would treat alike, as when
// all paths of a host redirect to HTTPS.
func (o *output) withoutRepeats(rules []*rule, secure bool) (kept []*rule) {
	textOf := func(r *rule) string {
		return (&body{output: o, rule: r, kind: "HTTPRoute", dry: true}).lines().String()
	}
	for _, r := range slices.Backward(rules) {
		if n := len(kept) - 1; n >= 0 && !r.replaces && !kept[n].replaces && kept[n].covers(r) && textOf(r) == textOf(kept[n]) &&
			(answers(r.route, secure) || r.route.Origin == kept[n].route.Origin && (r.conditions() > 0 || r.closed != "")) {
			continue
		}
		kept = append(kept, r)
	}
	slices.Reverse(kept)
	return kept
}

// homesOf puts into one object the rules that only their order as written tells apart.
// Between two objects it would be their age.
func homesOf(rules []*rule) map[*rule]*source.IngressValues {
	var tied []*rule
	apart := false
	for i, r := range rules {
		if r.pathType != source.PathRegexp && r.conditions() == 0 {
			continue
		}
		for j, other := range rules {
			if i != j && other.pathType == r.pathType && r.mayMeet(other) && precedence(r, other) == 0 {
				if apart = apart || other.route.Origin != r.route.Origin; len(tied) == 0 || tied[len(tied)-1] != r {
					tied = append(tied, r)
				}
			}
		}
	}
	if !apart {
		return nil
	}
	// A guard's references are read in the namespace that it is written in.
	home := tied[max(slices.IndexFunc(tied, func(r *rule) bool {
		return slices.ContainsFunc(r.route.Filters, func(f source.Filter) bool { return f.Policy != nil && f.Policy.Namespace != "" })
	}), 0)].route
	homes := map[*rule]*source.IngressValues{}
	for _, r := range tied {
		homes[r] = home
	}
	return homes
}

func (u *unit) add(b *body) {
	match, ok := b.match()
	if !ok {
		b.closed = cmp.Or(b.closed, "the Gateway API cannot say all of its match")
	}
	// nginx goes by the last of several lines, and by the first of several cookies.
	if b.route.Decoded && len(b.route.Headers) > 0 && !answers(b.route, b.secure) {
		b.doubt(b.route, "a request that repeats the header %s, or a cookie in it, may take another rule: the Gateway API leaves open which value counts", b.route.Headers[0].Name)
	}
	if b.kind == "GRPCRoute" {
		b.asGRPC[b.route] = true
	}
	lines := b.lines()
	alone := slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, "ReplacePrefixMatch") })
	if n := len(u.rules) - 1; n < 0 || alone || len(u.rules[n].routes) == maxMatches || !slices.Equal(u.rules[n].body, lines) {
		u.rules = append(u.rules, writtenRule{body: lines})
	}
	last := &u.rules[len(u.rules)-1]
	last.matches.item(match...)
	last.routes = append(last.routes, b.route)
	u.redirects = u.redirects && answers(b.route, b.secure)
	u.text += match.String() + lines.String()
	if origin := b.route.Origin.String(); !slices.Contains(u.origins, origin) {
		u.origins = append(u.origins, origin)
	}
}

// callOf returns the service and the method that a rule's path stands for.
func (r *rule) callOf() (service, method string, ok bool) {
	if g := r.route.GRPC; g != nil && g.Service+g.Method != "" {
		return g.Service, g.Method, !g.Regexp
	}
	if r.pathType == source.PathPrefix && r.path == "/" {
		return "", "", true
	}
	service, method, _ = strings.Cut(strings.TrimPrefix(r.path, "/"), "/")
	// Without a package it may as well be a folder, and a guard must keep the paths that are no call.
	if r.pathType == source.PathPrefix {
		return service, "", r.path == "/"+service && strings.Contains(service, ".") && isCall(service, "Any") && !r.route.Guarded()
	}
	return service, method, r.pathType == source.PathExact && isCall(service, method)
}

func isCall(service, method string) bool {
	isName := func(name string) bool {
		return name != "" && (isLetter(rune(name[0])) || name[0] == '_') &&
			!strings.ContainsFunc(name, func(r rune) bool { return !isLetter(r) && r != '_' && (r < '0' || r > '9') })
	}
	return isName(method) && !slices.ContainsFunc(strings.Split(service, "."), func(name string) bool { return !isName(name) })
}

// fitsGRPC reports whether a GRPCRoute can hold the rule. It must also be alone on its
// host, where a route that redirects to HTTPS has another listener.
func (r *rule) fitsGRPC(secure bool) bool {
	_, _, ok := r.callOf()
	for f := range r.route.AllFilters() {
		ok = ok && !redirects(*f, secure) && f.Rewrite == nil && f.CORS == nil
	}
	return ok && speaksGRPC(r.route) && r.method == "" && len(r.query) == 0 && r.route.Timeouts == source.Timeouts{}
}

// match returns one item of a rule's matches. It reports false if that takes more
// requests than it should.
func (b *body) match() (lines block, ok bool) {
	ok = true
	switch service, method, _ := b.callOf(); {
	case b.kind == "GRPCRoute" && service+method != "":
		lines = block{"method: " + flow("service", scalar(service), "method", scalar(method))}
	case b.kind == "GRPCRoute":
	case b.pathType == source.PathRegexp:
		expr := b.pathPattern(b.path)
		if len(expr) > maxPath {
			expr, ok = b.pathPattern("(?i)"+regexp.QuoteMeta(b.stem[:min(len(b.stem), maxPath/4)])+".*"), false
		}
		b.use(patternPaths)
		lines = block{"path: " + flow("type", "RegularExpression", "value", scalar(expr))}
	case b.pathType == source.PathPrefix:
		lines = block{"path: " + flow("type", "PathPrefix", "value", scalar(b.path))}
	default:
		lines = block{"path: " + flow("type", "Exact", "value", scalar(b.path))}
	}
	if slices.Contains(methods, b.method) {
		b.use("HTTPRouteMethodMatching")
		lines = append(lines, "method: "+b.method)
	} else if b.method != "" {
		ok = false
	}
	add := func(key string, predicates []source.Predicate, longest int) {
		var items block
		for i, p := range predicates {
			if p.Value == "" {
				p.Value, p.Regexp = "^$", true
			} else if p.Regexp {
				p.Value = b.valuePattern(p.Value)
			}
			if !isHeaderName(p.Name) || len(p.Value) > longest || len(items) == maxItems || slices.ContainsFunc(predicates[:i], func(q source.Predicate) bool { return q.Name == p.Name }) {
				ok = false
				continue
			}
			kind := ""
			if p.Regexp {
				kind = "RegularExpression"
				b.use("RegularExpression " + key)
			}
			items.item(flow("name", scalar(p.Name), "type", kind, "value", scalar(p.Value)))
		}
		lines.add(key, items)
	}
	add("headers", b.headers, maxValue)
	if add("queryParams", b.query, maxPath); len(b.query) > 0 {
		b.use("HTTPRouteQueryParamMatching")
	}
	if len(lines) == 0 {
		lines = block{"{}"}
	}
	return lines, ok
}

// merge makes one of the units that have the same key, while there is room.
func merge(units []*unit, key func(*unit) string, join func(into, u *unit) bool) (merged []*unit) {
	type identity struct {
		origin          *source.Origin
		kind, text, key string
	}
	open := map[identity]*unit{}
	for _, u := range units {
		id := identity{u.home.Origin, u.kind, u.text, key(u)}
		into := open[id]
		if into == nil || !join(into, u) {
			open[id], merged = u, append(merged, u)
			continue
		}
		for _, l := range u.listeners {
			if !slices.Contains(into.listeners, l) {
				into.listeners = append(into.listeners, l)
			}
		}
		for i := range u.rules {
			into.rules[i].routes = append(into.rules[i].routes, u.rules[i].routes...)
		}
	}
	return merged
}

func (o *output) writeRoutes(g *gateway, units []*unit) {
	units = merge(units, func(u *unit) string { return u.hosts[0] }, func(into, u *unit) bool {
		into.schemes += u.schemes
		return true
	})
	units = merge(units, func(u *unit) string {
		if u.hosts[0] == "" || hostname.IsWildcard(u.hosts[0]) { // it would also meet the others' listeners
			return u.schemes + u.hosts[0] + " alone"
		}
		return u.schemes
	}, func(into, u *unit) bool {
		if len(into.hosts) == maxHostnames {
			return false
		}
		into.hosts = append(into.hosts, u.hosts[0])
		return true
	})
	// The rules that forward, on the object's own hosts and over HTTPS, get its plain name.
	rank := func(u *unit) (n int) {
		if u.redirects {
			n += 4
		}
		if !slices.Contains(u.hosts, u.home.Host) {
			n += 2
		}
		if !strings.Contains(u.schemes, "https") {
			n++
		}
		return n
	}
	slices.SortStableFunc(units, func(a, b *unit) int { return cmp.Compare(rank(a), rank(b)) })
	for _, u := range units {
		o.writeUnit(g, u)
	}
}

func (o *output) writeUnit(g *gateway, u *unit) {
	h := head{kind: u.kind, namespace: namespaceOf(u.home), name: validName(u.home.Origin.Name), comments: []string{comment("From %s.", strings.Join(u.origins, ", "))}}
	if len(u.origins) > 1 {
		h.comments = append(h.comments, comment("Their rules overlap, and the first that matches must win: keep them in this order."))
	}
	h.name = o.unused(objectID{h.kind, h.namespace, h.name}, nil)
	taken := func() bool { return o.names[objectID{h.kind, h.namespace, h.name}] > 0 }
	if taken() && u.redirects {
		h.name += "-redirect"
	}
	if taken() {
		h.name += "-" + cmp.Or(slug(u.hosts[0]), "any-host")
	}
	if slices.Contains(u.hosts, u.home.Host) { // a copy for another host says nothing about its DNS
		h.annotations = dnsOfRoute(u.home.Origin)
	}
	if u.kind == "GRPCRoute" {
		o.features[u.kind] = true
	}
	var start, parents block
	for _, l := range u.listeners {
		if parents.item(g.parentRef(l, h.namespace)); l.name == "" {
			o.features["HTTPRouteParentRefPort"] = true
		}
	}
	if start.add("parentRefs", parents); u.hosts[0] != "" {
		start = append(start, "hostnames: "+list(u.hosts))
	}
	first, part := o.name(h.kind, h.namespace, h.name), 0
	for rules := range slices.Chunk(u.rules, maxRules) {
		// The parts' names sort as they are written, which settles a tie between them.
		if h.name, part = first, part+1; part > 1 {
			h.name = o.free(objectID{h.kind, h.namespace, fmt.Sprintf("%s-%0*d", first, len(number(len(u.rules)/maxRules+1)), part)}, nil)
		}
		var lines block
		id := objectID{h.kind, h.namespace, h.name}
		for _, r := range rules {
			var item block
			item.add("matches", r.matches)
			lines.item(append(item, r.body...)...)
			o.written[id] = append(o.written[id], r.routes)
		}
		spec := slices.Clip(start)
		spec.add("rules", lines)
		o.objects = append(o.objects, h.with(spec))
	}
}
