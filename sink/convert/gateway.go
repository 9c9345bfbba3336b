package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// A gateway is what the routes of a class attach to.
type gateway struct {
	namespace, name string
	// existing is true if its listeners are given, and known if they are in the input.
	existing, known bool
	listeners       []*listener
	byPlace         map[listenerPlace]*listener
}

type listenerPlace struct {
	protocol source.Protocol
	port     int32 // 0 for HTTP and HTTPS, whose doors are the usual two
	hostname string
}

type listener struct {
	listenerPlace
	name        string
	certificate *certificate
	// set names the ListenerSet that declares it, if the Gateway does not.
	set        objectID
	namespaces map[string]bool
}

// A certificate is a Secret, and the first route that asks for it. One without a
// name is the controller's default.
type certificate struct {
	secret string
	route  *source.IngressValues
	// inline is true if the object holds the key, and the Secret is yet to be made.
	inline bool
}

// certificateOf returns nil for an entry that asks for the default.
func certificateOf(entry source.TLS, route *source.IngressValues) *certificate {
	switch {
	case entry.Inline.Loaded():
		return &certificate{secret: slug(route.Origin.Name) + "-tls", route: route, inline: true}
	case entry.Secret != "":
		return &certificate{secret: entry.Secret, route: route}
	}
	return nil
}

func protocolOf(secure bool) source.Protocol {
	if secure {
		return source.HTTPS
	}
	return source.HTTP
}

func (o *output) newGateway(c *class) *gateway {
	g := &gateway{byPlace: map[listenerPlace]*listener{}}
	if wanted := o.options.Gateway; wanted.Gateway != "" {
		g.namespace, g.name, g.existing = wanted.Namespace, wanted.Gateway, true
		g.adopt(o.input)
		return g
	}
	counts := map[string]int{}
	for _, change := range c.changes {
		if route := source.RouteOf(change.New); route != nil {
			counts[namespaceOf(route)]++
		}
	}
	g.namespace = cmp.Or(o.options.Namespace, slices.MinFunc(slices.Collect(maps.Keys(counts)), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), strings.Compare(a, b))
	}))
	g.name = o.name("Gateway", g.namespace, cmp.Or(slug(c.name), o.options.GatewayClass))
	g.listen(listenerPlace{protocol: source.HTTP}, nil)
	for _, stream := range c.streams {
		g.listen(placeOfStream(stream), nil)
	}
	g.listenSecurely(c.routes)
	return g
}

// adopt takes the listeners of an existing Gateway. Of several for one host it
// prefers the one on the usual port.
func (g *gateway) adopt(in *input) {
	var all []*source.Listener
	for _, change := range in.existing {
		if l := listenerOf(change.New); source.RouteOf(change.New) == nil && l.Parent == l.Gateway && !l.Assumed {
			all = append(all, l)
		}
	}
	unusual := func(l *source.Listener) int32 {
		if l.Port == source.UsualDoor(l.Protocol == source.HTTPS).Port {
			return 0
		}
		return l.Port
	}
	slices.SortFunc(all, func(a, b *source.Listener) int { return cmp.Compare(unusual(b), unusual(a)) })
	for _, l := range all {
		at := listenerPlace{protocol: l.Protocol, hostname: l.Hostname}
		if l.Protocol.IsStream() {
			at.port = l.Port
		}
		g.byPlace[at] = &listener{listenerPlace: at, name: l.Name, namespaces: map[string]bool{}}
	}
	g.known = slices.ContainsFunc(in.neighbours, func(n *neighbour) bool { return n.ref.Kind == "Gateway" })
}

// listen adds a listener, unless there is one.
func (g *gateway) listen(at listenerPlace, c *certificate) {
	if g.byPlace[at] == nil {
		g.byPlace[at] = &listener{listenerPlace: at, certificate: c, namespaces: map[string]bool{}}
		g.listeners = append(g.listeners, g.byPlace[at])
	}
}

// listenSecurely gives each host the certificate of the oldest object that has one
// for it, and the default one to those that need HTTPS without.
func (g *gateway) listenSecurely(routes []*source.IngressValues) {
	listen := func(host string, c *certificate) {
		if (host == "" || validate.Host(host) == nil) && !g.passesThrough(host) {
			g.listen(listenerPlace{protocol: source.HTTPS, hostname: host}, c)
		}
	}
	var last *source.Origin
	for _, route := range routes {
		for _, entry := range route.TLS {
			c := certificateOf(entry, route)
			if c == nil || route.Origin == last {
				continue
			}
			for _, host := range entry.Hosts {
				listen(strings.ToLower(host), c)
			}
		}
		if last = route.Origin; len(route.TLS) > 0 {
			if entry, _ := route.Certificate(); certificateOf(entry, route) != nil && len(entry.Hosts) == 0 {
				listen(route.Host, certificateOf(entry, route))
			}
		}
	}
	for _, route := range routes {
		if _, covered := route.Certificate(); !covered && needsHTTPS(route) && !g.hasCertificateFor(route.Host) || covered && g.listenerFor(route.Host, true) == nil {
			listen(route.Host, &certificate{route: route})
		}
		for _, entry := range route.TLS {
			for _, host := range entry.Hosts {
				if entry.Secret == "" && !g.hasCertificateFor(strings.ToLower(host)) {
					listen(strings.ToLower(host), &certificate{route: route})
				}
			}
		}
	}
}

func (g *gateway) hasCertificateFor(host string) bool {
	l := g.listenerFor(host, true)
	return l != nil && (l.hostname == host || l.hostname == "" || strings.Count(l.hostname, ".") == strings.Count(host, "."))
}

func (g *gateway) passesThrough(host string) bool {
	return g.byPlace[listenerPlace{source.ProtocolTLS, httpsPort, host}] != nil
}

var httpsPort = source.UsualDoor(true).Port

func needsHTTPS(route *source.IngressValues) bool {
	if l := route.Listener(); l != nil && l.Protocol == source.HTTPS {
		return true
	}
	return slices.ContainsFunc(route.Filters, func(f source.Filter) bool { return f.Redirect != nil && f.Redirect.FromScheme == "http" })
}

// listenerFor returns the listener that takes a host pattern's requests, or nil.
func (g *gateway) listenerFor(host string, secure bool) *listener {
	if secure && g.passesThrough(host) {
		return nil
	}
	for pattern := range memory.PatternsOver(host) {
		if l := g.byPlace[listenerPlace{protocol: protocolOf(secure), hostname: pattern}]; l != nil {
			return l
		}
	}
	return nil
}

// parentRef refers to a listener from a namespace.
func (g *gateway) parentRef(l *listener, namespace string) string {
	l.namespaces[namespace] = true
	switch {
	case l.name == "": // of a Gateway that is not in the input
		return flow("name", scalar(g.name), "namespace", unless(g.namespace, namespace), "port", number(l.portNumber()))
	case l.set.name != "":
		return flow("kind", l.set.kind, "name", scalar(l.set.name), "namespace", unless(l.set.namespace, namespace), "sectionName", scalar(l.name))
	}
	return flow("name", scalar(g.name), "namespace", unless(g.namespace, namespace), "sectionName", scalar(l.name))
}

func (l *listener) portNumber() int32 {
	return cmp.Or(l.port, source.UsualDoor(l.protocol == source.HTTPS).Port)
}

// maxListeners is the API's limit for a Gateway, and for a ListenerSet.
const maxListeners = 64

// A holder is the Gateway or a ListenerSet.
type holder struct {
	head
	listeners []*listener
}

// issuing returns the annotations by which cert-manager issues a listener's certificate.
func (l *listener) issuing() map[string]string {
	if l.certificate == nil || l.certificate.secret == "" {
		return nil
	}
	return annotationsOf(l.certificate.route.Origin, "cert-manager.io/", "kubernetes.io/tls-acme")
}

// distribute names the listeners, and shares them out. cert-manager takes over all
// Secrets of an annotated object, and only in its namespace, so listeners with other
// annotations or none are kept apart.
func (o *output) distribute(g *gateway) []*holder {
	slices.SortFunc(g.listeners, func(a, b *listener) int {
		return cmp.Or(cmp.Compare(a.protocol, b.protocol), cmp.Compare(a.port, b.port), strings.Compare(a.hostname, b.hostname))
	})
	kinOf := func(l *listener) string {
		if annotations := l.issuing(); annotations != nil {
			return namespaceOf(l.certificate.route) + fmt.Sprintf(" %q", annotations)
		}
		return ""
	}
	own := &holder{head: head{kind: "Gateway", namespace: g.namespace, name: g.name}}
	holders, open := []*holder{own}, map[string]*holder{"": own}
	inReach := slices.DeleteFunc(slices.Clone(g.listeners), func(l *listener) bool {
		return l.certificate == nil || l.certificate.secret != "" && namespaceOf(l.certificate.route) != g.namespace
	})
	if len(inReach) > 0 && !slices.ContainsFunc(inReach, func(l *listener) bool { return kinOf(l) == "" }) {
		own.annotations, open[kinOf(inReach[0])] = inReach[0].issuing(), own
	}
	for _, l := range g.listeners {
		l.name = strings.ToLower(string(l.protocol))
		if l.hostname != "" {
			l.name += "-" + slug(l.hostname)
		} else if l.port != 0 {
			l.name += "-" + number(l.port)
		}
		l.name = o.name("listener", g.namespace+"/"+g.name, l.name)
		h := open[kinOf(l)]
		if h == nil || len(h.listeners) == maxListeners {
			h = &holder{head: head{kind: "ListenerSet", namespace: g.namespace, annotations: l.issuing()}}
			if h.annotations != nil {
				h.namespace = namespaceOf(l.certificate.route)
			}
			h.name = o.name(h.kind, h.namespace, g.name+"-listeners")
			holders, open[kinOf(l)], o.features["ListenerSet"] = append(holders, h), h, true
		}
		if h.listeners = append(h.listeners, l); h != own {
			l.set = objectID{h.kind, h.namespace, h.name}
		}
	}
	return holders
}

// writeHolders comes once the routes have attached, since it admits just their namespaces.
func (o *output) writeHolders(g *gateway, holders []*holder) {
	sets := map[string]bool{}
	for _, h := range holders[1:] {
		sets[h.namespace] = true
	}
	for _, h := range holders {
		spec := block{"parentRef: " + flow("name", scalar(g.name), "namespace", unless(g.namespace, h.namespace))}
		if h.kind == "Gateway" {
			spec = block{"gatewayClassName: " + scalar(o.options.GatewayClass)}
			if len(sets) > 0 {
				spec.add("allowedListeners", namespaceRule(sets, g.namespace))
			}
		}
		var listeners block
		for _, l := range h.listeners {
			listeners.item(o.listenerLines(h, l)...)
		}
		spec.add("listeners", listeners)
		o.objects = append(o.objects, h.with(spec))
	}
}

func namespaceRule(namespaces map[string]bool, own string) (rule block) {
	if len(namespaces) == 0 || len(namespaces) == 1 && namespaces[own] {
		return block{"namespaces: {from: Same}"}
	}
	return block{"namespaces:", "  from: Selector", "  selector:", "    matchExpressions:",
		"      - {key: kubernetes.io/metadata.name, operator: In, values: " + list(slices.Sorted(maps.Keys(namespaces))) + "}"}
}

// defaultSecret stands for the certificate that the old controller was started with.
const defaultSecret = "default-certificate"

func (o *output) listenerLines(h *holder, l *listener) block {
	lines := block{"name: " + l.name, "protocol: " + string(l.protocol), "port: " + number(l.portNumber())}
	if l.hostname != "" {
		lines = append(lines, "hostname: "+scalar(l.hostname))
	}
	switch c := l.certificate; {
	case l.protocol == source.ProtocolTLS:
		lines = append(lines, "tls: {mode: Passthrough}")
	case c == nil:
	case c.secret == "":
		lines.add("tls", block{comment("TODO: %s names no Secret for this host. Create this one, or name another.", c.route.Origin.Ref),
			"certificateRefs: [{name: " + defaultSecret + "}]"})
		o.doubt(c.route, "%s is served over HTTPS without a Secret of its own; put a certificate for it in the Secret %s/%s", cmp.Or(l.hostname, "any host"), h.namespace, defaultSecret)
	default:
		namespace := namespaceOf(c.route)
		if c.inline {
			lines = append(lines, comment("TODO: create this Secret from the certificate and the key in %s.", c.route.Origin.Ref))
			o.doubt(&source.IngressValues{Origin: c.route.Origin}, "it holds its own key, which is not copied; put that and the certificate in the Secret %s/%s", namespace, c.secret)
		}
		lines.add("tls", block{"certificateRefs: [" + flow("name", scalar(c.secret), "namespace", unless(namespace, h.namespace)) + "]"})
		o.allow(source.Kind{Group: gatewayGroup, Kind: h.kind}, h.namespace, secretKind, namespace, c.secret)
	}
	if rule := namespaceRule(l.namespaces, h.namespace); len(rule) > 1 {
		lines.add("allowedRoutes", rule)
	}
	return lines
}

// The annotations of external-dns. It reads the target from a Gateway, and the others
// from a route.
const (
	dnsPrefix = "external-dns.alpha.kubernetes.io/"
	dnsTarget = dnsPrefix + "target"
)

// carryDNSTarget gives the Gateway the target that all routes agree on. It has none
// if it exists already.
func (o *output) carryDNSTarget(c *class, to *holder) {
	targets := map[string]bool{}
	for _, route := range c.routes {
		targets[route.Origin.Annotations.Get(dnsTarget)] = true
	}
	var last *source.Origin
	for _, route := range c.routes {
		switch target := route.Origin.Annotations.Get(dnsTarget); {
		case route.Origin == last:
		case to == nil && len(annotationsOf(route.Origin, "cert-manager.io/", dnsTarget)) > 0:
			o.doubt(&source.IngressValues{Origin: route.Origin}, "its annotations for cert-manager, or for the target of external-dns, belong on the Gateway, which is not written; move them there")
		case target == "":
		case len(targets) > 1:
			o.doubt(&source.IngressValues{Origin: route.Origin}, "external-dns reads the target %q only from a Gateway, whose routes do not all have it; give these hosts a Gateway of their own", target)
		default:
			to.annotations = maps.Collect(maps.All(to.annotations))
			to.annotations[dnsTarget] = target
		}
		last = route.Origin
	}
}

// namespaceOf gives a route of a cluster-scoped object the namespace of its target.
func namespaceOf(route *source.IngressValues) string {
	if route.Origin.Namespace == "" && len(route.Targets) > 0 {
		return cmp.Or(route.Targets[0].Namespace, "default")
	}
	return cmp.Or(route.Origin.Namespace, "default")
}
