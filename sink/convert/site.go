package convert

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/few"
	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// A site is a host pattern by one scheme, with the routes that must be written for it.
type site struct {
	host     string
	secure   bool
	routes   []*source.IngressValues
	listener *listener
	// behind has those that its requests fall through to, which a broader site writes.
	behind []*source.IngressValues
}

// A view is the ordered view of a class, whose schemes may have entries of their own.
type view struct {
	*memory.Order
	entries []*source.Entry
}

func newView(c *class) *view {
	v := &view{Order: memory.NewOrder(c.routes, nil)}
	for i, g := range v.Groups() {
		if i == 0 || g.EntryID != v.Groups()[i-1].EntryID {
			v.entries = append(v.entries, g.Entry)
		}
	}
	return v
}

// rules returns those that the requests for a host pattern can reach, in order.
func (v *view) rules(host string, secure bool) (rules []*source.IngressValues) {
	for _, entry := range v.entries {
		if entry != nil && entry.Listener != nil && entry.Listener.Protocol != protocolOf(secure) {
			continue
		}
		own := v.Rules(entry, memory.StandIn(host, false))
		var merged []*source.IngressValues
		for len(rules) > 0 && len(own) > 0 {
			if order, _ := source.Compare(own[0], rules[0]); order < 0 {
				own, rules = rules, own
			}
			merged, rules = append(merged, rules[0]), rules[1:]
		}
		rules = slices.Concat(merged, rules, own)
	}
	if i := slices.IndexFunc(rules, takesAll); i >= 0 {
		rules = rules[:i+1]
	}
	// A last rule that only answers 404 is what a Gateway does by itself.
	if n := len(rules) - 1; n >= 0 && takesAll(rules[n]) && len(rules[n].Targets) == 0 && rules[n].Failure() == http.StatusNotFound && !answers(rules[n], secure) {
		rules = rules[:n]
	}
	return rules
}

func takesAll(route *source.IngressValues) bool {
	return route.PathType == source.PathPrefix && route.Path == "/" && route.Method == "" && len(route.Headers)+len(route.Query) == 0 &&
		(route.GRPC == nil || route.GRPC.Service+route.GRPC.Method == "")
}

func answers(route *source.IngressValues, secure bool) bool {
	return slices.ContainsFunc(route.Filters, func(f source.Filter) bool { return redirects(f, secure) })
}

func redirects(f source.Filter, secure bool) bool {
	return f.Redirect != nil && (f.Redirect.FromScheme == "" || f.Redirect.FromScheme == source.UsualDoor(secure).Scheme())
}

// sites gives a host a listener of its own where its requests must not fall through
// as they would on a shared one. A host with its own has all its rules written out.
func (o *output) sites(c *class, g *gateway) (sites []*site) {
	v, known := newView(c), map[string]bool{}
	for _, host := range v.Hosts() {
		known[host] = true
	}
	for _, l := range g.listeners {
		known[l.hostname] = true
	}
	hosts := slices.SortedFunc(maps.Keys(known), func(a, b string) int {
		return cmp.Or(cmp.Compare(hostname.Specificity(a), hostname.Specificity(b)), strings.Compare(a, b))
	})
	for _, secure := range [...]bool{false, true} {
		if g.existing && !g.known {
			g.listen(listenerPlace{protocol: protocolOf(secure)}, nil)
		}
		reached := map[string][]*source.IngressValues{} // of the hosts that others fall through to
		for _, host := range hosts {
			s := &site{host: host, secure: secure, routes: v.rules(host, secure), listener: g.listenerFor(host, secure)}
			if host == "" || hostname.IsWildcard(host) {
				reached[host] = s.routes
			}
			if s.listener == nil || g.existing && !g.known && secure && !slices.ContainsFunc(s.routes, hasTLS) {
				continue
			}
			if host != "" && validate.Host(host) != nil {
				continue // the proof shows its requests
			}
			shares, broader := s.listener.hostname != host, broaderOf(host, reached)
			if shares && !g.existing && s.mixesKinds(broader) || shares && s.leansOn(broader) && !g.existing {
				g.listen(listenerPlace{protocol: protocolOf(secure), hostname: host}, s.listener.certificate.borrow())
				s.listener, o.features["GatewayHTTPListenerIsolation"] = g.listenerFor(host, secure), true
			}
			if len(s.routes) > 0 {
				sites = append(sites, s)
			}
		}
	}
	return sites
}

func hasTLS(route *source.IngressValues) bool {
	_, covered := route.Certificate()
	return covered || needsHTTPS(route)
}

func broaderOf(host string, reached map[string][]*source.IngressValues) []*source.IngressValues {
	for pattern := range memory.PatternsOver(host) {
		if routes, ok := reached[pattern]; ok && pattern != host {
			return routes
		}
	}
	return nil
}

// mixesKinds reports whether a GRPCRoute might meet an HTTPRoute for its host on a shared
// listener, which admits only one of them.
func (s *site) mixesKinds(broader []*source.IngressValues) bool {
	calls := func(route *source.IngressValues) bool { return speaksGRPC(route) && !answers(route, s.secure) }
	return len(broader) > 0 && !slices.Equal(s.routes, broader) && (slices.ContainsFunc(s.routes, calls) || slices.ContainsFunc(broader, calls))
}

// leansOn drops the routes that the site gets by falling through to a broader one. It
// reports whether it must be kept from that one instead.
func (s *site) leansOn(broader []*source.IngressValues) (isolate bool) {
	own := len(s.routes) - len(broader)
	if own >= 0 && slices.Equal(s.routes[own:], broader) {
		s.routes, s.behind = s.routes[:own], broader
		return false
	}
	return len(s.routes) == 0 || !takesAll(s.routes[len(s.routes)-1])
}

func (o *output) addClass(c *class) {
	g := o.newGateway(c)
	c.gateway = g
	sites := o.sites(c, g)
	holders := []*holder{nil}
	if !g.existing {
		holders = o.distribute(g)
	}
	o.carryDNSTarget(c, holders[0])
	var units []*unit
	for _, s := range sites {
		units = append(units, o.unitsOf(s)...)
	}
	o.writeRoutes(g, units)
	for _, stream := range c.streams {
		o.writeStream(g, stream)
	}
	if !g.existing {
		o.writeHolders(g, holders)
	}
	o.doubtLostHTTPS(c)
	o.doubtCertificates(c)
	if g.existing && !g.known {
		o.doubts[source.Finding{Code: inspect.CodeUnsure, Severity: source.Warning, Message: fmt.Sprintf(
			"Gateway %s/%s is not in the input, so it is taken to admit every host and namespace on the ports 80 and 443; add it", g.namespace, g.name)}] = true
	}
	// A ConfigMap's ports name no class, and make none of the Ingresses' one of several.
	oneOfSeveral := len(c.routes) > 0 && slices.ContainsFunc(o.classes, func(other *class) bool { return other != c && len(other.routes) > 0 })
	if oneOfSeveral && c.name == "" {
		o.doubt(&source.IngressValues{Origin: c.routes[0].Origin},
			"it names no class, so it gets a Gateway of its own, %s/%s; if another class's controller serves it, pass --default-class", g.namespace, g.name)
	} else if oneOfSeveral {
		o.doubt(&source.IngressValues{Origin: c.routes[0].Origin},
			"its class %q is one of several, whose Gateways all get the GatewayClass %s; make sure that %s/%s is no more exposed than the class was",
			c.name, o.options.GatewayClass, g.namespace, g.name)
	}
}

// doubtLostHTTPS speaks up for the hosts that ingress-nginx serves with its default
// certificate. Whether clients accept that one, the Ingresses do not tell.
func (o *output) doubtLostHTTPS(c *class) {
	if o.options.DefaultCertificate != "" {
		return
	}
	g, bare := c.gateway, map[string]*source.IngressValues{}
	for _, route := range slices.Backward(c.routes) {
		if l := g.listenerFor(route.Host, true); route.Decoded && !hasTLS(route) && !g.passesThrough(route.Host) && (l == nil || l.name == "" || !l.covers(route.Host)) {
			bare[route.Host] = route
		}
	}
	if len(bare) == 0 {
		return
	}
	hosts := slices.Sorted(maps.Keys(bare))
	request := sampleOf(bare[hosts[len(hosts)-1]], true)
	if hosts[0] == "" {
		hosts = append(hosts[1:], "the rules without a host")
	}
	o.doubts[source.Finding{Code: inspect.CodeUnsure, Severity: source.Warning, Message: fmt.Sprintf(
		"%s gets the old controller's default certificate, and no HTTPS in the output, which has no TLS for %s; keep it with --default-certificate NAMESPACE/NAME, or give it up with --default-certificate %s",
		request, few.List(3, hosts), NoCertificate)}] = true
}

// doubtCertificates speaks up for the hosts whose own Secret an existing listener lacks,
// unless its hostname says that it has a certificate for them.
func (o *output) doubtCertificates(c *class) {
	g := c.gateway
	for i := 0; g.known && i < len(c.routes); i++ {
		route := c.routes[i]
		entry, _ := route.Certificate()
		l := g.listenerFor(route.Host, true)
		if entry.Secret == "" || l == nil || l.hostname != "" && l.covers(route.Host) ||
			slices.ContainsFunc(l.secrets, func(s source.SecretRef) bool { return s.Namespace == namespaceOf(route) && s.Name == entry.Secret }) {
			continue
		}
		why := "names no host"
		if l.hostname != "" {
			why = "is for " + l.hostname + ", which in a certificate covers one label"
		}
		o.doubt(&source.IngressValues{Origin: route.Origin}, "%s may get a certificate that is not for it, since the listener %s of Gateway %s/%s %s; give that Gateway the Secret %s",
			cmp.Or(route.Host, "a request"), l.name, g.namespace, g.name, why, entry.Secret)
	}
}
