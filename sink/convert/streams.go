package convert

import (
	"cmp"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

func placeOfStream(s *source.StreamRoute) listenerPlace {
	return listenerPlace{s.Protocol, cmp.Or(s.ListensOn(), httpsPort), s.Host}
}

// writeStream leaves out a guarded route, since no filter could close it.
func (o *output) writeStream(g *gateway, s *source.StreamRoute) {
	route, at := s.Values(), placeOfStream(s)
	if g.existing && !g.known {
		g.listen(at, nil)
	}
	var l *listener
	for pattern := range memory.PatternsOver(s.Host) {
		l = cmp.Or(l, g.byPlace[listenerPlace{at.protocol, at.port, pattern}])
	}
	if l == nil || route.Guarded() || len(s.Targets) == 0 || s.Protocol == source.ProtocolTLS && s.Host == "" {
		return // the proof shows it
	}
	if s.SendProxy {
		o.doubt(route, "the backend expects the PROXY protocol, which the Gateway API cannot ask for; turn it on in your controller")
	}
	h := head{kind: string(s.Protocol) + "Route", namespace: namespaceOf(route), comments: []string{comment("From %s.", s.Origin.Ref)}}
	h.name, o.features[h.kind] = o.name(h.kind, h.namespace, s.Origin.Name), true
	var spec, parents, item, rules block
	parents.item(g.parentRef(l, h.namespace))
	if spec.add("parentRefs", parents); s.Host != "" {
		spec = append(spec, "hostnames: "+list([]string{s.Host}))
	}
	item.add("backendRefs", (&body{output: o, rule: &rule{route: route}, kind: h.kind, namespace: h.namespace}).backends())
	rules.item(item...)
	spec.add("rules", rules)
	o.objects = append(o.objects, h.with(spec))
}
