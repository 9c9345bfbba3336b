package command

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

type routesCommand struct {
	*app
	input  *input
	scope  *scopeFlags
	output *choice
	watch  bool
}

func newRoutesCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "routes",
		Short: "List the routes that are in effect",
		Long: `List the routes that are in effect: attached to an ingress class or a listener,
and not beaten by another object's. Findings on standard error say why any
others are missing.`,
		Example: `  routefeed routes -n shop
  routefeed routes --gateway infra/edge --watch
  helm template ./chart | routefeed routes -f - -o yaml`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	c := &routesCommand{app: a, input: a.addInput(cmd), output: addOutput(cmd, formatTable)}
	c.scope = addScope(cmd, c.input)
	cmd.Flags().BoolVarP(&c.watch, "watch", "w", false, "after the list, print each change")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		scope, err := c.scope.scope()
		if err != nil {
			return err
		}
		if c.watch {
			return c.follow(cmd.Context(), scope)
		}
		return c.list(cmd.Context(), scope)
	}
	return cmd
}

func (c *routesCommand) list(ctx context.Context, scope memory.Scope) error {
	all, err := c.input.load(ctx)
	if err != nil {
		return err
	}
	for _, finding := range all.findings {
		c.printFinding(finding)
	}
	routes := []*source.IngressValues{}
	for _, claim := range all.claims {
		if claim.effective() && scope.Includes(claim.route) {
			routes = append(routes, claim.route)
		}
	}
	if len(routes) == 0 {
		c.stderr.Line("No routes found in ", c.input.describe(), ".")
		c.printHints(c.scope.unknown(all))
	}
	c.input.hintAtDialect(routes)
	switch {
	case c.output.structured():
		return c.printData(c.output, listingOf(routes))
	case len(routes) == 0:
		return nil
	}
	columns := slices.DeleteFunc(routeColumns(all.sources), func(column routeColumn) bool {
		return !slices.ContainsFunc(routes, func(route *source.IngressValues) bool { return !column.cell(route).Empty() })
	})
	table := c.stdout.Table(columns.titles()...)
	for _, route := range routes {
		table.Row(columns.cells(route)...)
	}
	return table.Flush()
}

// A listing keeps the streams apart, which a script would take for routes without a path.
type listing struct {
	Routes  []source.Item `json:"routes"`
	Streams []source.Item `json:"streams,omitempty"`
}

func listingOf(routes []*source.IngressValues) listing {
	l := listing{Routes: []source.Item{}}
	for _, route := range routes {
		if route.Stream == nil {
			l.Routes = append(l.Routes, route)
		} else {
			l.Streams = append(l.Streams, source.Published(route))
		}
	}
	return l
}

type routeColumn struct {
	title string
	cell  func(*source.IngressValues) term.Text
}

type columnList []routeColumn

func routeColumns(sources int) columnList {
	styled := func(style term.Style, text func(*source.IngressValues) string) func(*source.IngressValues) term.Text {
		return func(route *source.IngressValues) term.Text { return style.Of(text(route)) }
	}
	columns := columnList{
		{"HOST", styled(term.Plain, describe.Host)},
		{"PATH", describePath},
		{"WHEN", styled(term.Yellow, describe.Conditions)},
		{"TARGETS", describeOutcome},
		{"ORIGIN", styled(term.Plain, func(route *source.IngressValues) string { return route.Origin.String() })},
		{"ENTRY", styled(term.Faint, func(route *source.IngressValues) string { return route.Entry.String() })},
	}
	if sources > 1 {
		columns = append(columns, routeColumn{"SOURCE", styled(term.Faint, func(route *source.IngressValues) string { return route.Origin.Source })})
	}
	return columns
}

func (columns columnList) titles() []string {
	titles := make([]string, len(columns))
	for i, column := range columns {
		titles[i] = column.title
	}
	return titles
}

func (columns columnList) cells(route *source.IngressValues) []any {
	cells := make([]any, len(columns))
	for i, column := range columns {
		cells[i] = column.cell(route)
	}
	return cells
}
