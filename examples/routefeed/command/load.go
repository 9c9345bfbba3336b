package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
)

// An inventory is all that an input holds at one moment.
type inventory struct {
	// table has the winning routes and the backends.
	table *memory.Table
	// claims has every route, also those that have lost or are not attached, in
	// the order of describe.CompareRoutes.
	claims []claim
	// entries are the listeners and ingress classes.
	entries []*source.Entry
	// reports has one for each object, ordered by source, namespace and name.
	reports []*sink.Report
	// findings are those of all reports, in the order of describe.CompareFindings.
	findings []source.Finding
	// sources counts the feed's sources.
	sources int
}

// A claim is a route, whether or not it is in effect.
type claim struct {
	route *source.IngressValues
	// winner is the route with the same entry and match that this one has lost to.
	winner *source.IngressValues
}

func (c claim) effective() bool { return c.winner == nil && c.route.Unattached == "" }

// load reads the input once, with any further options. It prints no findings.
func (in *input) load(ctx context.Context, more ...routefeed.Option) (*inventory, error) {
	all := &inventory{table: memory.New()}
	running, stop := context.WithCancel(ctx)
	defer stop()
	feed, err := in.start(running, once, slices.Concat(more, []routefeed.Option{
		routefeed.To(all.table, routefeed.Named("table")),
		routefeed.To(all, routefeed.Named("inventory")),
	})...)
	if err != nil {
		return nil, err
	}
	all.sources = len(feed.Status().Sources)
	stop()
	_ = feed.Wait() // what fails once the feed is complete does not change the answer
	all.findings = withoutTestFiles(all.findings)
	return all, nil
}

// hintAtDialect speaks up if Ingresses of ingress-nginx have not been read its way.
func (in *input) hintAtDialect(routes []*source.IngressValues) {
	if hint := controller.DialectHint(routes); hint != "" && in.dialect.value == dialectNone {
		in.app.printHint(hint)
	}
}

func routesOf(claims []claim) []*source.IngressValues {
	routes := make([]*source.IngressValues, len(claims))
	for i, c := range claims {
		routes[i] = c.route
	}
	return routes
}

// inspect is load for the subcommands that ask an inspector. It says so if there
// are no routes, which would otherwise pass for a clean result.
func (in *input) inspect(ctx context.Context) (*inspect.Inspector, *inventory, error) {
	inspector := inspect.New()
	all, err := in.load(ctx, routefeed.To(inspector))
	saysSo := func(f source.Finding) bool { return f.Code == manifest.CodeNoRoutes }
	if err == nil && len(all.claims) == 0 && !slices.ContainsFunc(all.findings, saysSo) {
		in.app.stderr.Line("No routes found in ", in.describe(), ".")
	}
	if err == nil {
		in.hintAtDialect(routesOf(all.claims))
	}
	return inspector, all, err
}

func (all *inventory) addFindings(more []source.Finding) {
	all.findings = append(all.findings, more...)
	slices.SortFunc(all.findings, describe.CompareFindings)
	all.findings = slices.Compact(all.findings)
}

var errInterrupted = errors.New("interrupted")

// A mode says whether a feed follows changes.
type mode bool

const (
	once   mode = false
	follow mode = true
)

// start returns a feed of the input once it is complete, and shows progress
// meanwhile. The feed runs until ctx ends. One that follows changes prints
// findings as they arise.
func (in *input) start(ctx context.Context, m mode, more ...routefeed.Option) (*routefeed.Feed, error) {
	options, err := in.options(m)
	if err != nil {
		return nil, err
	}
	found := func(source.Finding) {}
	if m == follow {
		found = in.app.printFinding
	}
	options = append(options, routefeed.WithLogger(in.app.feedLogger(found)))
	feed, err := routefeed.New(append(options, more...)...)
	if err != nil {
		return nil, err
	}
	if err := in.await(ctx, feed); err != nil {
		return nil, err
	}
	return feed, nil
}

// await starts a feed of the input, and shows progress until it is complete.
func (in *input) await(ctx context.Context, feed *routefeed.Feed) error {
	stop := in.app.stderr.Progress(func() string { return in.progress(feed.Status()) })
	defer stop()
	switch err := feed.Start(ctx); {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.Canceled):
		return errInterrupted
	default:
		return in.advise(err)
	}
}

func (in *input) progress(status sink.Status) string {
	objects := 0
	var waiting []string
	for _, s := range status.Sources {
		objects += s.Objects
		waiting = append(waiting, s.Waiting...)
	}
	switch read := in.read.Load(); {
	case read != nil && read.Done < read.Total:
		return fmt.Sprintf("read %d%% of the files, %s", 100*read.Done/read.Total, count(read.Objects, "object"))
	case len(in.files) > 0 && (read == nil || read.Total == 0):
		return "reading " + in.describe()
	case len(in.files) > 0 || len(waiting) == 0:
		return "resolving " + count(objects, "object")
	}
	return fmt.Sprintf("read %s, waiting for %s", count(objects, "object"), strings.Join(waiting, ", "))
}

// Needs asks for everything but the backends, which the table has.
func (*inventory) Needs() sink.Needs {
	return sink.Needs{Items: []source.ItemType{source.RouteItem, source.EntryItem, source.StreamItem, source.StreamEntryItem, sink.ReportItem}, AllClaims: true}
}

// Apply keeps a complete batch.
func (all *inventory) Apply(_ context.Context, b *sink.Batch) error {
	if !b.Complete {
		return nil
	}
	all.claims, all.entries, all.reports, all.findings = nil, nil, nil, nil
	for _, change := range b.Changes {
		switch item := change.New.(type) {
		case *source.IngressValues, *source.StreamRoute:
			all.claims = append(all.claims, claim{source.RouteOf(item), source.RouteOf(change.Winner)})
		case *source.StreamEntry:
			all.entries = append(all.entries, &item.Entry)
		case *source.Entry:
			all.entries = append(all.entries, item)
		case *sink.Report:
			all.reports = append(all.reports, item)
			all.findings = append(all.findings, item.Findings...)
		}
	}
	slices.SortFunc(all.claims, func(a, b claim) int { return describe.CompareRoutes(a.route, b.route) })
	slices.SortFunc(all.reports, func(a, b *sink.Report) int { return describe.CompareRefs(a.Origin.Ref, b.Origin.Ref) })
	slices.SortFunc(all.findings, describe.CompareFindings)
	return nil
}
