// Package feedtest runs a feed on objects that a test hands it one by one.
package feedtest

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
)

// SourceName is the name of the source that a [Feed] delivers through.
const SourceName = "test"

// Patience bounds every wait. It is only ever used up by a failing test.
const Patience = time.Minute

// A Feed is a running feed with a table. Each method that changes an object
// returns once the healthy sinks in this process have taken the outcome.
type Feed struct {
	Feed  *routefeed.Feed
	Table *memory.Table

	t      testing.TB
	source *Source
	all    *Recorder
}

// Start runs a feed until the test ends. Its log is discarded unless an option
// sets a logger.
func Start(t testing.TB, opts ...routefeed.Option) *Feed {
	t.Helper()
	f := &Feed{t: t, Table: memory.New(), source: NewSource(), all: NewRecorder(sink.Needs{
		Items: []source.ItemType{source.RouteItem, sink.ReportItem}, AllClaims: true,
	})}
	f.Feed = Run(t, append([]routefeed.Option{
		routefeed.From(f.source, routefeed.Named(SourceName)), routefeed.To(f.Table), routefeed.To(f.all),
	}, opts...)...)
	return f
}

// Run starts a feed of just these options, and stops it when the test ends.
func Run(t testing.TB, opts ...routefeed.Option) *routefeed.Feed {
	t.Helper()
	feed, err := routefeed.New(append([]routefeed.Option{routefeed.WithLogger(slog.New(slog.DiscardHandler))}, opts...)...)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(func() {
		stop()
		require.NoError(t, feed.Wait())
	})
	defer time.AfterFunc(Patience, stop).Stop()
	require.NoError(t, feed.Start(ctx))
	return feed
}

// Settle waits until no healthy sink in this process has a backlog.
func Settle(t testing.TB, feed *routefeed.Feed) {
	t.Helper()
	busy := func(s sink.SinkStatus) bool {
		return !s.Remote && s.Active && s.Error == "" && (!s.Synced || s.Backlog > 0)
	}
	for deadline := time.Now().Add(Patience); slices.ContainsFunc(feed.Status().Sinks, busy); time.Sleep(50 * time.Microsecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the sinks do not settle: %+v", feed.Status().Sinks)
		}
	}
}

// Send sends events as one step.
func (f *Feed) Send(events ...source.Event) {
	f.t.Helper()
	f.source.Send(events...)
	Settle(f.t, f.Feed)
}

// Apply puts the objects of a manifest, as one step.
func (f *Feed) Apply(text string) {
	f.t.Helper()
	f.Send(Events(f.t, f.Feed.Watches(), text)...)
}

// Events returns a put for each watched object of a manifest.
func Events(t testing.TB, watches []source.Watch, text string) []source.Event {
	t.Helper()
	sent := make(chan []source.Event, 1)
	sent <- nil
	err := manifest.New(manifest.WithReader("test.yaml", strings.NewReader(text))).Run(t.Context(), &source.Stream{
		Name: SourceName, Watches: watches, Logger: slog.New(slog.DiscardHandler),
		Send: func(events ...source.Event) { sent <- append(<-sent, events...) },
	})
	require.NoError(t, err)
	return slices.DeleteFunc(<-sent, func(ev source.Event) bool {
		return ev.Op != source.OpPut || !slices.ContainsFunc(watches, func(w source.Watch) bool { return w.Kind == ev.Ref.GroupKind() })
	})
}

// Put puts objects of watched kinds, as one step.
func (f *Feed) Put(objects ...source.Object) {
	f.t.Helper()
	var events []source.Event
	for _, obj := range objects {
		name := cmp.Or(obj.GetObjectKind().GroupVersionKind().Kind, reflect.TypeOf(obj).Elem().Name())
		watches := f.Feed.Watches()
		i := slices.IndexFunc(watches, func(w source.Watch) bool { return w.Kind.Kind == name })
		require.GreaterOrEqual(f.t, i, 0, "no plugin reads %s", name)
		events = append(events, source.Put(watches[i].Kind, obj.DeepCopyObject().(source.Object)))
	}
	f.Send(events...)
}

// Delete deletes an object.
func (f *Feed) Delete(r source.Resource, namespace, name string) {
	f.t.Helper()
	f.Send(source.Delete(r.Kind, namespace, name))
}

// Assume says whether references to a kind are taken as good.
func (f *Feed) Assume(r source.Resource, assumed bool) {
	f.t.Helper()
	f.Send(source.Assume(r.Kind, assumed))
}

// Claims returns all routes, losing and unattached ones too, in the order of
// their objects' names and of their rules.
func (f *Feed) Claims() []*source.IngressValues {
	routes := Items[*source.IngressValues](f.all)
	slices.SortFunc(routes, func(a, b *source.IngressValues) int {
		return cmp.Or(cmp.Compare(a.Origin.ID(), b.Origin.ID()), cmp.Compare(a.Order, b.Order))
	})
	return routes
}

// Findings returns the findings of all objects, notes too.
func (f *Feed) Findings() (findings []source.Finding) {
	for _, report := range Items[*sink.Report](f.all) {
		findings = append(findings, report.Findings...)
	}
	return findings
}

// Report returns an object's report, or nil.
func (f *Feed) Report(r source.Resource, namespace, name string) *sink.Report {
	ref := source.Ref{Source: SourceName, Group: r.Kind.Group, Kind: r.Kind.Kind, Namespace: namespace, Name: name}
	report, _ := f.all.Changes()[source.Key{Type: sink.ReportItem, ID: ref.ID()}].New.(*sink.Report)
	return report
}

// Match returns the route that a GET of the URL reaches, or nil.
func (f *Feed) Match(url string) *source.IngressValues {
	f.t.Helper()
	req, err := http.NewRequest(http.MethodGet, url, nil)
	require.NoError(f.t, err)
	match, _ := f.Table.Lookup(req)
	return match.Route
}
