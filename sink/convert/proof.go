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
	note := func(t *source.Target, protocol corev1.Protocol) {
		id := objectID{namespace: t.Namespace, name: t.Name}
		if t.Invalid != nil || t.Resource != nil || portOf(t) == noPort {
			return
		}
		if services[id] == nil {
			services[id] = &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, Name: t.Name}}
			events = append(events, source.Put(kinds.Service.Kind, services[id]))
		}
		if port := (corev1.ServicePort{Port: portOf(t), Protocol: protocol}); !slices.Contains(services[id].Spec.Ports, port) {
			services[id].Spec.Ports = append(services[id].Spec.Ports, port)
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
			note(&route.Targets[i], protocol)
		}
		for f := range route.AllFilters() {
			if f.Mirror != nil {
				note(&f.Mirror.Target, corev1.ProtocolTCP)
			} else if f.Policy != nil {
				for i := range f.Policy.Services {
					note(&f.Policy.Services[i], corev1.ProtocolTCP)
				}
			}
		}
	}
	events, sourceName = append(events, source.Assume(kinds.GatewayClass.Kind, true)), "output"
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
		routefeed.Resolve(routepolicy.New()), routefeed.To(read), routefeed.WithLogger(slog.New(slog.DiscardHandler)))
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

// inspector leaves out streams, which are compared by themselves.
func inspector(ctx context.Context, lists ...[]sink.Change) (*inspect.Inspector, error) {
	in := inspect.New()
	return in, in.Apply(ctx, &sink.Batch{Complete: true, Changes: slices.DeleteFunc(slices.Concat(lists...), func(c sink.Change) bool {
		return !slices.Contains([]source.ItemType{source.RouteItem, source.EntryItem, source.BackendItem, sink.ReportItem, foreign.Item}, c.Key.Type)
	})})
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
	for _, c := range o.classes {
		after, streams := o.sideOf(c.gateway, read)
		if p.Differences = append(p.Differences, compareStreams(c.streams, streams)...); len(c.routes) == 0 {
			continue
		}
		before, respelled := asMeant(c.changes)
		if respelled {
			p.Notes = append(p.Notes, "the old controller drops a final slash from the URL that it redirects to, and may write the usual port; a Gateway keeps the path as it came, which counts as no difference")
		}
		old, err := inspector(ctx, before, o.shared, o.input.policies)
		if err != nil {
			return p, err
		}
		now, err := inspector(ctx, after, o.shared, o.input.policies)
		if err != nil {
			return p, err
		}
		comparison, err := inspect.Diff(ctx, old, now, inspect.DiffOptions{})
		if err != nil {
			return p, err
		}
		for _, d := range comparison.Differences {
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
	slices.Sort(p.Notes)
	p.Notes = slices.Compact(p.Notes)
	return p, nil
}

// respells reports whether a filter is a redirect that keeps the request's path, and that
// nginx spells in its own way. Nobody asks for that, and no Gateway does it.
func respells(f source.Filter) bool {
	return f.Redirect != nil && f.Redirect.Path == nil && (f.Redirect.TrimSlash || f.Redirect.ShowPort)
}

// asMeant returns the old side with such redirects spelled plainly, lest one difference
// for every host hide the others. It also drops the warnings that controllers differ
// on a path, where a dialect has settled that.
func asMeant(changes []sink.Change) (meant []sink.Change, respelled bool) {
	meant = slices.Clone(changes)
	settled := map[source.Ref]bool{}
	for i := range meant {
		switch item := meant[i].New.(type) {
		case *source.IngressValues:
			if settled[item.Origin.Ref] = item.Decoded; !slices.ContainsFunc(item.Filters, respells) {
				continue
			}
			route := *item
			route.Filters = slices.Clone(route.Filters)
			for j, f := range route.Filters {
				if respells(f) {
					plain := *f.Redirect
					plain.TrimSlash, plain.ShowPort = false, false
					route.Filters[j].Redirect = &plain
				}
			}
			meant[i].New, respelled = &route, true
		case *sink.Report: // which come after the routes
			if settled[item.Origin.Ref] && len(item.Findings) > 0 {
				report := *item
				report.Findings = slices.DeleteFunc(slices.Clone(report.Findings), func(f source.Finding) bool { return f.Code == source.CodeAmbiguous })
				meant[i].New = &report
			}
		}
	}
	return meant, respelled
}

// doubtFaults passes on what is wrong with the output, but for what was so before.
func (o *output) doubtFaults(report *sink.Report) {
	for _, f := range report.Findings {
		if f.File == outputName && f.Severity != source.Note && f.Code != source.CodeMissingBackend && f.Code != source.CodeUnsupported {
			f.Code, f.Severity = inspect.CodeUnsure, source.Warning
			o.doubts[f] = true
		}
	}
}

// sideOf returns what a Gateway would serve. Routes that it has already are older
// than the output's, unless those replace them.
func (o *output) sideOf(g *gateway, read []sink.Change) (side []sink.Change, streams []*source.StreamRoute) {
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
		if s, ok := change.New.(*source.StreamRoute); ok {
			streams = append(streams, s)
		}
	}
	return side, streams
}

func (o *output) wrote(route *source.IngressValues) bool {
	return o.names[objectID{route.Origin.Kind, route.Origin.Namespace, route.Origin.Name}] > 0
}

// isNone reports whether a difference is one between two ways to answer 404, or is
// about a request that only an existing Gateway's own routes take.
func (o *output) isNone(d *inspect.Difference) bool {
	notFound := !slices.ContainsFunc(d.Old.Destinations, func(to inspect.Destination) bool { return to.Status != http.StatusNotFound })
	return d.Object == nil && notFound && (!d.New.Matched || !o.wrote(d.New.Route))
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
func (o *output) closeDoors(differences []inspect.Difference) (more bool) {
	for _, d := range differences {
		if !opensDoor(&d) {
			continue
		}
		for _, route := range o.sourcesOf(d.New.Route.Origin.Ref, d.New.Route.Field) {
			more, o.closed[route] = more || !o.closed[route], true
		}
	}
	return more
}

func opensDoor(d *inspect.Difference) bool {
	// How a path with escapes or double slashes is read is up to the controller, and no
	// rule's fault. The difference is reported all the same.
	if !d.Old.Matched || !d.New.Matched || !isPlainPath(d.New.Path) || strings.Contains(d.New.Path, "%") {
		return false
	}
	kept := map[string]bool{}
	for f := range d.New.Route.AllFilters() {
		if f.IsUnread() {
			return false
		} else if f.IsGuard() {
			kept[f.Policy.Meaning()] = true
		}
	}
	lost := false
	for f := range d.Old.Route.AllFilters() {
		lost = lost || f.IsUnread() || f.IsGuard() && f.Policy.Type != policy.BackendTLS.Name && !kept[f.Policy.Meaning()]
	}
	return lost && slices.ContainsFunc(d.New.Destinations, func(to inspect.Destination) bool {
		return to.Forwarded != nil && slices.ContainsFunc(d.Old.Route.Targets, func(t source.Target) bool {
			return t.Namespace == to.Target.Namespace && t.Name == to.Target.Name
		})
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
		if d.Old.Matched {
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
	seen, decodes := map[ruleID]bool{}, false
	for _, change := range slices.Concat(o.allChanges()...) {
		route := source.RouteOf(change.New)
		if route == nil || change.Winner != nil {
			continue
		}
		id := ruleID{route.Origin.Ref, route.Field}
		if decodes = decodes || route.Decoded && route.Guarded(); !seen[id] && route.Field != "" {
			seen[id] = true
			if p.Rules++; !touched[id] && !whole[id.origin] {
				p.Kept++
			}
		}
	}
	if decodes {
		p.Notes = append(p.Notes, "have the new controller decode a path and merge its slashes before it matches, as the old one does, or //admin may pass a guard on /admin")
	}
}
