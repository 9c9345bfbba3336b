package convert

import (
	"cmp"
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
	// secrets are those of an existing Gateway's.
	secrets []source.SecretRef
	// set names the ListenerSet that declares it, if the Gateway does not.
	set        objectID
	namespaces map[string]bool
}

// A certificate is a Secret, and the first route that asks for it. One without a
// name is the controller's default, which is not known.
type certificate struct {
	namespace, secret string
	// route is nil for the default that the options name.
	route *source.IngressValues
	// inline is true if the object holds the key, and the Secret is yet to be made.
	inline bool
	// borrowed is true for a host that the certificate covers, and does not name.
	borrowed bool
}

func (c *certificate) borrow() *certificate {
	if c == nil {
		return nil
	}
	return &certificate{namespace: c.namespace, secret: c.secret, route: c.route, inline: c.inline, borrowed: true}
}

// id is the zero one for a listener that names no Secret.
func (c *certificate) id() objectID {
	if c == nil || c.secret == "" {
		return objectID{}
	}
	return objectID{secretKind.Kind, c.namespace, c.secret}
}

// issuing returns the annotations by which cert-manager issues it. That puts the host of
// each such listener in it, and an issuer may refuse a host beside its wildcard.
func (c *certificate) issuing() map[string]string {
	if c == nil || c.secret == "" || c.borrowed {
		return nil
	}
	return annotationsOf(c.route.Origin, "cert-manager.io/", "kubernetes.io/tls-acme")
}

// certificateOf returns nil for an entry that asks for the default.
func certificateOf(entry source.TLS, route *source.IngressValues) *certificate {
	switch {
	case entry.Inline.Loaded():
		return &certificate{namespace: namespaceOf(route), secret: slug(route.Origin.Name) + "-tls", route: route, inline: true}
	case entry.Secret != "":
		return &certificate{namespace: namespaceOf(route), secret: entry.Secret, route: route}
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
	g.name = o.free(objectID{"Gateway", g.namespace, validName(cmp.Or(slug(c.name), o.options.GatewayClass))}, block{"gatewayClassName: " + scalar(o.options.GatewayClass)})
	g.listen(listenerPlace{protocol: source.HTTP}, nil)
	for _, stream := range c.streams {
		g.listen(placeOfStream(stream), nil)
	}
	g.listenSecurely(c.routes, o.options.defaultCertificate())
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
		g.byPlace[at] = &listener{listenerPlace: at, name: l.Name, secrets: l.Certificates, namespaces: map[string]bool{}}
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
func (g *gateway) listenSecurely(routes []*source.IngressValues, byDefault *certificate) {
	listen := func(host string, c *certificate) {
		at := listenerPlace{protocol: source.HTTPS, hostname: host}
		// Of the objects that share a Secret, one has it issued, and that need not be the oldest.
		if l := g.byPlace[at]; l != nil && l.certificate.id() == c.id() && l.issuing() == nil && c.issuing() != nil {
			l.certificate = c
		}
		if (host == "" || validate.Host(host) == nil) && !g.passesThrough(host) {
			g.listen(at, c)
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
	// One listener without a hostname can have the default for all.
	lacking := func(host string, route *source.IngressValues) {
		if byDefault != nil && g.listenerFor(host, true) == nil && !g.passesThrough(host) {
			listen("", byDefault)
		}
		if l := g.listenerFor(host, true); l == nil || !l.covers(host) || l.hostname == "" && byDefault != nil && l.certificate != byDefault {
			listen(host, cmp.Or(byDefault, &certificate{route: route}))
		}
	}
	for _, route := range routes {
		if hasTLS(route) {
			lacking(route.Host, route)
		}
		for _, entry := range route.TLS {
			for _, host := range entry.Hosts {
				if entry.Secret == "" {
					lacking(strings.ToLower(host), route)
				}
			}
		}
	}
}

// covers reports whether its certificate is for a host that it takes. A wildcard there is one label.
func (l *listener) covers(host string) bool {
	return l.hostname == "" || strings.Count(l.hostname, ".") == strings.Count(host, ".")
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
