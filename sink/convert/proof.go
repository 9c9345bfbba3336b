package convert

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/resolve/backendtls"
	"github.com/routefeed/routefeed/resolve/controllers"
	"github.com/routefeed/routefeed/resolve/routepolicy"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/manifest"
	"github.com/routefeed/routefeed/source/policy"
)

// outputName is the file that the proof says the output is in.
const outputName = "<output>"

// beside is a source of the output, and of the objects that it would find in the cluster.
type beside struct {
	source.Source
	events []source.Event
}

func (b beside) Run(ctx context.Context, s *source.Stream) error {
	stream, events := *s, b.events
	var first sync.Once
	stream.Send = func(own ...source.Event) {
		first.Do(func() { s.Send(events...) })
		s.Send(own...)
	}
	return b.Source.Run(ctx, &stream)
}

// surroundings has a Service for just the ports that were usable, so that what was
// missing stays so.
func (o *output) surroundings() (events []source.Event, sourceName string) {
	services := map[objectID]*corev1.Service{}
	note := func(route *source.IngressValues, t *source.Target, protocol corev1.Protocol) {
		id := objectID{namespace: t.Namespace, name: t.Name}
		if t.Invalid != nil || t.Resource != nil || portOf(t) == noPort {
			return
		}
		if services[id] == nil {
			services[id] = &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, Name: t.Name}}
			events = append(events, source.Put(kinds.Service.Kind, services[id]))
		}
		spec, port := &services[id].Spec, corev1.ServicePort{Name: o.sectionOf(route, t).kind, Port: portOf(t), Protocol: protocol}
		if i := slices.IndexFunc(spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port.Port && p.Protocol == protocol }); i < 0 {
			spec.Ports = append(spec.Ports, port)
		} else {
			spec.Ports[i].Name = max(spec.Ports[i].Name, port.Name)
		}
	}
	for _, change := range slices.Concat(o.allChanges()...) {
		route := source.RouteOf(change.New)
		if route == nil {
			continue
		}
		protocol := corev1.ProtocolTCP
		if route.Stream != nil && route.Stream.Protocol == source.ProtocolUDP {
			protocol = corev1.ProtocolUDP
		}
		for i := range route.Targets {
			note(route, &route.Targets[i], protocol)
		}
		for f := range route.AllFilters() {
			if mirror := foreign.MirrorOf(f, route.AllFilters()); mirror != nil {
				note(route, &mirror.Target, corev1.ProtocolTCP)
			} else if f.Policy != nil {
				for i := range f.Policy.Services {
					note(route, &f.Policy.Services[i], corev1.ProtocolTCP)
				}
			}
		}
	}
	events, sourceName = append(events, source.Assume(kinds.GatewayClass.Kind, true), source.Assume(kinds.ConfigMap.Kind, true)), "output"
	for _, n := range o.neighbours {
		events, sourceName = append(events, source.Put(n.ref.GroupKind(), n.object.DeepCopyObject().(source.Object))), n.ref.Source
	}
	if g := o.classes[0].gateway; g.existing && !g.known {
		events = append(events, source.Assume(kinds.Gateway.Kind, true))
	}
	return events, sourceName
}

func (o *output) allChanges() (all [][]sink.Change) {
	for _, c := range o.classes {
		all = append(all, c.changes)
	}
	return all
}

// readBack returns what a feed without any dialect makes of the output.
func (o *output) readBack(ctx context.Context, objects []Object) ([]sink.Change, error) {
	events, name := o.surroundings()
	read := &Converter{}
	feed, err := routefeed.New(
		routefeed.From(beside{manifest.New(manifest.WithReader(outputName, bytes.NewReader(join(objects)))), events}, routefeed.Named(name)),
		routefeed.Resolve(routepolicy.New(), controllers.Gateways(), backendtls.New(backendtls.WithoutAncestors())),
		routefeed.To(readOnly{read}), routefeed.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	if err := feed.Start(running); err != nil {
		return nil, fmt.Errorf("read the output back: %w", err)
	}
	stop()
	_ = feed.Wait() // what fails once the feed is complete does not change the answer
	return slices.Collect(maps.Values(read.changes)), nil
}

// readOnly is a converter that brings no resolver.
type readOnly struct{ to *Converter }

func (r readOnly) Needs() sink.Needs                              { return r.to.Needs() }
func (r readOnly) Apply(ctx context.Context, b *sink.Batch) error { return r.to.Apply(ctx, b) }

func inspector(ctx context.Context, lists ...[]sink.Change) (*inspect.Inspector, error) {
	in := inspect.New()
	return in, in.Apply(ctx, &sink.Batch{Complete: true, Changes: slices.Concat(lists...)})
}

func (o *output) prove(ctx context.Context, objects []Object) (Proof, error) {
	p := Proof{Differences: []inspect.Difference{}, Features: slices.AppendSeq([]string{}, maps.Keys(o.features)), Notes: []string{}}
	slices.Sort(p.Features)
	read, err := o.readBack(ctx, objects)
	if err != nil {
		return p, err
	}
	for _, change := range read {
		if report, ok := change.New.(*sink.Report); ok {
			o.doubtFaults(report)
		}
	}
	o.doubtReplaced(read)
	o.doubtController()
	byTLS := securedIn(read)
	for _, c := range o.classes {
		after := o.sideOf(c.gateway, read)
		old, err := inspector(ctx, o.asMeant(c.changes, byTLS), c.leftOut, o.shared, o.input.policies)
		if err != nil {
			return p, err
		}
		now, err := inspector(ctx, after, o.shared, o.input.policies)
		if err != nil {
			return p, err
		}
		// The move is meant, and an inner class has its doors.
		comparison, err := inspect.Diff(ctx, old, now, inspect.DiffOptions{AllGaps: true, Ignore: []inspect.Change{inspect.ChangeEntry}})
		if err != nil {
			return p, err
		}
		for _, d := range slices.CompactFunc(comparison.Differences, showsTheSame) {
			if !o.isNone(&d) {
				p.Differences = append(p.Differences, d)
			}
		}
		p.Notes = append(p.Notes, comparison.Notes...)
		for _, doubt := range comparison.Doubts {
			o.doubts[doubt] = true
		}
	}
	p.Doubts = slices.AppendSeq([]source.Finding{}, maps.Keys(o.doubts))
	slices.SortFunc(p.Doubts, describe.CompareFindings)
	o.count(&p)
	p.Notes = append(p.Notes, o.notes()...)
	slices.Sort(p.Notes)
	p.Notes = slices.Compact(p.Notes)
	return p, nil
}

// asMeant returns the old side as it is compared, without what is proved apart.
func (o *output) asMeant(changes []sink.Change, byTLS secured) []sink.Change {
	meant := slices.Clone(changes)
	byDialect := map[source.Ref]bool{}
	for i := range meant {
		switch item := meant[i].New.(type) {
		case *source.IngressValues:
			byDialect[item.Origin.Ref] = item.Decoded
			if meant[i].Winner == nil && len(item.Filters)+len(o.trusts)+len(o.trusted)+len(o.asGRPC) > 0 {
				meant[i].New = new(o.withoutProtocol(item, byTLS))
			}
		case *sink.Report: // which come after the routes
			meant[i].New = o.withoutSettled(item, byDialect[item.Origin.Ref])
		}
	}
	return meant
}

// doubtFaults passes on what is wrong with the output, but for what was so before.
func (o *output) doubtFaults(report *sink.Report) {
	expected := []source.Code{source.CodeMissingBackend, source.CodeUnsupported, backendtls.CodeMissingCA, manifest.CodeNoRoutes}
	for _, f := range report.Findings {
		if f.File == outputName && f.Severity != source.Note && !slices.Contains(expected, f.Code) {
			f.Code, f.Severity = inspect.CodeUnsure, source.Warning
			o.doubts[f] = true
		}
	}
}

// sideOf returns what a Gateway would serve. Routes that it has already are older
// than the output's, unless those replace them.
func (o *output) sideOf(g *gateway, read []sink.Change) (side []sink.Change) {
	held := map[source.Key]bool{}
	for _, change := range o.existing {
		if l := listenerOf(change.New); l.Assumed {
			continue
		}
		if route := source.RouteOf(change.New); route == nil || !o.wrote(route) {
			change.Key.ID += " existing"
			side, held[source.KeyOf(change.New)] = append(side, change), true
		}
	}
	name := source.ListenerName{Namespace: g.namespace, Gateway: g.name}
	for _, change := range read {
		if !name.Includes(listenerOf(change.New)) || change.Winner != nil || held[source.KeyOf(change.New)] {
			continue
		}
		side = append(side, change)
	}
	return side
}

func (o *output) wrote(route *source.IngressValues) bool {
	return o.names[objectID{route.Origin.Kind, route.Origin.Namespace, route.Origin.Name}] > 0
}

// showsTheSame is true where a pattern beyond RE2 has had one request tried twice.
func showsTheSame(a, b inspect.Difference) bool {
	return a.Object == nil && b.Object == nil && a.Change == b.Change && a.Old.Route == b.Old.Route && a.New.Route == b.New.Route && a.Request.String() == b.Request.String()
}

// isNone reports whether a difference is one between two ways to answer 404, or is
// about a request that only an existing Gateway's own routes take, or that is left
// to an object which is not converted.
func (o *output) isNone(d *inspect.Difference) bool {
	notFound := !slices.ContainsFunc(d.Old.Destinations, func(to inspect.Destination) bool { return to.Status != http.StatusNotFound })
	return d.Object == nil && (notFound || d.Old.Matched && o.leftOut[d.Old.Route.Origin.Ref]) && (!d.New.Matched || !o.wrote(d.New.Route))
}

// sourcesOf returns the routes that a rule of the output was written for.
func (o *output) sourcesOf(ref source.Ref, field string) []*source.IngressValues {
	var index int
	rules := o.written[objectID{ref.Kind, ref.Namespace, ref.Name}]
	if _, err := fmt.Sscanf(field, "spec.rules[%d]", &index); err != nil || index >= len(rules) {
		return nil
	}
	return rules[index]
}

// closeDoors marks the routes whose rules take a request to a Service without a guard
// that it had to pass before. It reports whether there are new ones.
func (o *output) closeDoors(differences []inspect.Difference) bool {
	raised := map[*source.IngressValues]bool{}
	for _, d := range differences {
		if !opensDoor(&d) {
			continue
		}
		for _, route := range o.sourcesOf(d.New.Route.Origin.Ref, d.New.Route.Field) {
			switch {
			case raised[route] || o.cautions[route] == closeRule:
			case o.cautions[route] == 0 && o.options.Portable && route.PathType == source.PathRegexp:
				o.cautions[route], raised[route] = keepPattern, true
			default:
				o.cautions[route], raised[route] = closeRule, true
			}
		}
	}
	return len(raised) > 0
}

func opensDoor(d *inspect.Difference) bool {
	// How a path with escapes or double slashes is read is up to the controller, and no
	// rule's fault. The difference is reported all the same.
	if !d.Old.Matched || !d.New.Matched || !isPlainPath(d.New.Path) || strings.Contains(d.New.Path, "%") {
		return false
	}
	return losesGuard(d.Old.Route, d.New.Route) && slices.ContainsFunc(d.New.Destinations, func(to inspect.Destination) bool {
		return to.Forwarded != nil && leadsTo(d.Old.Route, to.Target)
	})
}

// count counts the rules as they are written, whatever routes a dialect makes of each.
func (o *output) count(p *Proof) {
	type ruleID struct {
		origin source.Ref
		field  string
	}
	touched := map[ruleID]bool{}
	touch := func(routes ...*source.IngressValues) {
		for _, route := range routes {
			touched[ruleID{route.Origin.Ref, route.Field}] = true
		}
	}
	for _, d := range p.Differences {
		if d.Old.Matched && !o.leftOut[d.Old.Route.Origin.Ref] {
			touch(d.Old.Route)
		} else if d.New.Matched {
			touch(o.sourcesOf(d.New.Route.Origin.Ref, d.New.Route.Field)...)
		}
	}
	whole := map[source.Ref]bool{}
	for _, f := range p.Doubts {
		touch(o.sourcesOf(f.Origin, f.Field)...)
		touched[ruleID{f.Origin, f.Field}] = true
		whole[f.Origin] = whole[f.Origin] || f.Field == "" || strings.HasPrefix(f.Field, "metadata.")
	}
	seen := map[ruleID]bool{}
	for _, change := range slices.Concat(o.allChanges()...) {
		route := source.RouteOf(change.New)
		if route == nil || change.Winner != nil {
			continue
		}
		id := ruleID{route.Origin.Ref, route.Field}
		if !seen[id] && route.Field != "" {
			seen[id] = true
			if p.Rules++; !touched[id] && !whole[id.origin] {
				p.Kept++
			}
		}
	}
}

// notes returns what a user must see to, though no request shows it.
func (o *output) notes() (notes []string) {
	var decodes, issues bool
	for _, c := range o.classes {
		for _, route := range c.routes {
			decodes = decodes || route.Decoded && route.Guarded()
		}
		issues = issues || slices.ContainsFunc(c.gateway.listeners, func(l *listener) bool { return l.issuing() != nil })
	}
	add := func(holds bool, text string) {
		if holds {
			notes = append(notes, text)
		}
	}
	unknown := o.controller.Product == ""
	add(unknown && o.features[patternPaths], "NGINX Gateway Fabric and Kong's traditional router drop a rule whose pattern starts with no slash; for those, add the GatewayClass to the input")
	add(unknown && o.features[status308], "a controller without the status 308, such as Traefik 3.7, drops those redirects; --core-redirects writes 301")
	add(decodes, "have the new controller decode a path and merge its slashes before it matches, as the old one does, or //admin may pass a guard on /admin")
	add(issues, "cert-manager renews these certificates only with its Gateway API support on, and an HTTP-01 issuer needs a gatewayHTTPRoute solver")
	add(o.controller.name == "" && o.features[policy.Resource.Kind.String()], "only routefeed's Gateway applies a RoutePolicy; any other answers the rules that name one with 500")
	for _, name := range o.options.Waive {
		add(o.waived[name], "as asked, "+name+" is not converted, and closes no rule")
		add(!o.waived[name], fmt.Sprintf("nothing that would close a rule goes by the waived name %q", name))
	}
	return notes
}
