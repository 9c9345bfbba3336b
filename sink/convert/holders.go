package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/source"
)

// maxListeners is the API's limit for a Gateway, and for a ListenerSet.
const maxListeners = 64

// A holder is the Gateway or a ListenerSet.
type holder struct {
	head
	listeners []*listener
}

func (l *listener) issuing() map[string]string { return l.certificate.issuing() }

// distribute names the listeners, and shares them out. cert-manager takes over all
// Secrets of an annotated object, and only in its namespace, so listeners with other
// annotations or none are kept apart.
func (o *output) distribute(g *gateway) []*holder {
	slices.SortFunc(g.listeners, func(a, b *listener) int {
		return cmp.Or(cmp.Compare(a.protocol, b.protocol), cmp.Compare(a.port, b.port), strings.Compare(a.hostname, b.hostname))
	})
	kinOf := func(l *listener) string {
		if annotations := l.issuing(); annotations != nil {
			return l.certificate.namespace + fmt.Sprintf(" %q", annotations)
		}
		return ""
	}
	own := &holder{head: head{kind: "Gateway", namespace: g.namespace, name: g.name}}
	holders, open := []*holder{own}, map[string]*holder{"": own}
	inReach := slices.DeleteFunc(slices.Clone(g.listeners), func(l *listener) bool {
		return l.certificate == nil || l.certificate.secret != "" && l.certificate.namespace != g.namespace
	})
	if len(inReach) > 0 && !slices.ContainsFunc(inReach, func(l *listener) bool { return kinOf(l) == "" }) {
		own.annotations, open[kinOf(inReach[0])] = inReach[0].issuing(), own
	}
	// cert-manager lets one object own a certificate, and asks for just that one's hosts.
	together := map[objectID][]*listener{}
	for _, l := range g.listeners {
		if l.issuing() != nil {
			together[l.certificate.id()] = append(together[l.certificate.id()], l)
		}
	}
	var groups [][]*listener
	for _, l := range g.listeners {
		l.name = strings.ToLower(string(l.protocol))
		if l.hostname != "" {
			l.name += "-" + slug(l.hostname)
		} else if l.port != 0 {
			l.name += "-" + number(l.port)
		}
		l.name = o.name("listener", g.namespace+"/"+g.name, l.name)
		if all := together[l.certificate.id()]; l.issuing() == nil {
			groups = append(groups, []*listener{l})
		} else if all[0] == l {
			groups = slices.AppendSeq(groups, slices.Chunk(all, maxListeners))
			if len(all) > maxListeners {
				o.doubt(&source.IngressValues{Origin: l.certificate.route.Origin},
					"the Secret %s has more hosts than one object has listeners, so cert-manager cannot issue it by annotations; write a Certificate, and delete those", l.certificate.secret)
			}
		}
	}
	for _, group := range groups {
		l := group[0]
		h := open[kinOf(l)]
		if h == nil || len(h.listeners)+len(group) > maxListeners {
			h = &holder{head: head{kind: "ListenerSet", namespace: g.namespace, annotations: l.issuing()}}
			if h.annotations != nil {
				h.namespace = l.certificate.namespace
			}
			h.name = o.name(h.kind, h.namespace, g.name+"-listeners")
			holders, open[kinOf(l)], o.features["ListenerSet"] = append(holders, h), h, true
		}
		for _, l := range group {
			if h.listeners = append(h.listeners, l); h != own {
				l.set = objectID{h.kind, h.namespace, h.name}
			}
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
		o.doubt(c.route, "%s is served over HTTPS without a Secret of its own; name the controller's with --default-certificate, or put one in the Secret %s/%s",
			cmp.Or(l.hostname, "any host"), h.namespace, defaultSecret)
	default:
		namespace := c.namespace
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

// namespaceOf gives a route of a cluster-scoped object the namespace of its target.
func namespaceOf(route *source.IngressValues) string {
	if route.Origin.Namespace == "" && len(route.Targets) > 0 {
		return cmp.Or(route.Targets[0].Namespace, "default")
	}
	return cmp.Or(route.Origin.Namespace, "default")
}
