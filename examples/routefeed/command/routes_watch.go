package command

import (
	"context"
	"slices"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/jsonlines"
	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// follow prints the routes, and then their changes until ctx ends.
func (c *routesCommand) follow(ctx context.Context, scope memory.Scope) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var printer sink.Sink
	switch c.output.value {
	case formatJSON:
		printer = jsonlines.Sink{Out: c.stdout}
	case formatYAML:
		printer = sink.Func(c.printDocuments)
	default:
		printer = &changeTable{out: c.stdout}
	}
	sorted := sink.Func(func(ctx context.Context, b *sink.Batch) error {
		if b.Complete {
			slices.SortFunc(b.Changes, func(x, y sink.Change) int {
				return describe.CompareRoutes(source.RouteOf(x.New), source.RouteOf(y.New))
			})
			var routes []*source.IngressValues
			for _, change := range b.Changes {
				if route := source.RouteOf(change.New); route != nil {
					routes = append(routes, route)
				}
			}
			c.input.hintAtDialect(routes)
		}
		err := printer.Apply(ctx, b)
		if c.stdout.Err() != nil {
			stop() // nobody reads any more, and app.run reports that
		}
		return err
	})
	feed, err := c.input.start(ctx, follow, routefeed.To(withStreams{sorted}, routefeed.Named("output"),
		routefeed.Filter(func(item source.Item) bool { return scope.Includes(source.RouteOf(item)) })))
	if err == nil {
		err = feed.Wait()
	}
	return untilStopped(ctx, err)
}

// withStreams asks for routes of both types.
type withStreams struct{ sink.Sink }

func (withStreams) Needs() sink.Needs {
	return sink.Needs{Items: []source.ItemType{source.RouteItem, source.StreamItem}}
}

func (c *routesCommand) printDocuments(_ context.Context, b *sink.Batch) error {
	for _, line := range jsonlines.Lines(b) {
		c.stdout.Line("---")
		if err := c.printData(c.output, line); err != nil {
			return err
		}
	}
	return nil
}

// A changeTable is a sink that adds a row for each change.
type changeTable struct {
	out     *term.Writer
	table   *term.Table
	columns columnList
}

var eventStyles = map[string]term.Style{
	jsonlines.Added:    term.Green,
	jsonlines.Modified: term.Yellow,
	jsonlines.Deleted:  term.Red,
}

func (t *changeTable) Apply(_ context.Context, b *sink.Batch) error {
	if t.table == nil {
		t.columns = routeColumns(len(b.Sources))
		// The heading leaves room for the longest event.
		t.table = t.out.Table(append([]string{"EVENT   "}, t.columns.titles()...)...)
	}
	for _, line := range jsonlines.Lines(b) {
		if route := source.RouteOf(line.Item); route != nil {
			t.table.Row(append([]any{eventStyles[line.Event].Of(line.Event)}, t.columns.cells(route)...)...)
		}
	}
	return t.table.Flush()
}
