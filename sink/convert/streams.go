package convert

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/sink/inspect"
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

// compareStreams returns a difference for each stream that the output does not carry
// to the same targets.
func compareStreams(before, after []*source.StreamRoute) (differences []inspect.Difference) {
	outcome := func(s *source.StreamRoute) (o inspect.Outcome) {
		if s == nil {
			return o
		}
		o = inspect.Outcome{Matched: true, Route: s.Values()}
		var total float64
		for _, t := range s.Targets {
			total += float64(t.Weight)
		}
		for i, t := range s.Targets {
			if t.Weight == 0 {
				continue
			}
			d := inspect.Destination{Share: float64(t.Weight) / total, Target: &s.Targets[i], Forwarded: &inspect.Forwarded{}}
			for _, f := range slices.Concat(s.Filters, t.Filters) {
				if f.IsGuard() {
					d.Behind, d.Guards = append(d.Behind, *f.Extension), append(d.Guards, describe.Guard(f))
				}
			}
			o.Destinations = append(o.Destinations, d)
		}
		return o
	}
	byPlace := map[listenerPlace]*source.StreamRoute{}
	for _, s := range after {
		byPlace[placeOfStream(s)] = s
	}
	for _, s := range before {
		d := inspect.Difference{Change: inspect.ChangeBackend, Request: inspect.Request{Method: "CONNECT", URL: fmt.Sprint(s)}, Old: outcome(s), New: outcome(byPlace[placeOfStream(s)])}
		if !d.New.Matched {
			d.Change = inspect.ChangeRemoved
		}
		if d.Old.String() != d.New.String() {
			differences = append(differences, d)
		}
	}
	return differences
}
