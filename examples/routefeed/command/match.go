package command

import (
	"context"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

type matchCommand struct {
	*app
	input   *input
	scope   *scopeFlags
	request *requestFlags
	output  *choice
}

func newMatchCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "match URL",
		Short: "Show where a URL goes",
		Long: `Show the route that wins a request, and the targets that it leads to. No request
is sent. The exit code is 0 on a match, 1 on none and 2 on an error.

A URL that starts with tls://, tcp:// or udp:// asks where a connection or a
datagram goes.`,
		Example: `  routefeed match https://shop.example.com/cart/42
  routefeed match -f deploy/ --method POST -H 'X-Canary: always' shop.example.com/cart
  routefeed match --gateway infra/edge/https -o json https://shop.example.com/
  routefeed match tcp://db.example.com:5432`,
		Args: arguments("URL"),
	}
	c := &matchCommand{}
	c.addFlags(a, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return c.match(cmd.Context(), args[0]) }
	return cmd
}

func (c *matchCommand) addFlags(a *app, cmd *cobra.Command) {
	*c = matchCommand{app: a, input: a.addInput(cmd), request: addRequest(cmd), output: addOutput(cmd, formatText)}
	c.scope = addScope(cmd, c.input)
	cmd.ValidArgsFunction = c.input.completeURL
}

// question returns the request that the flags describe, and who may answer it.
func (c *matchCommand) question(url string) (*http.Request, memory.Scope, error) {
	request, err := c.request.request(url)
	if err != nil {
		return nil, memory.Scope{}, err
	}
	scope, err := c.scope.scope()
	return request, scope, err
}

func (c *matchCommand) match(ctx context.Context, url string) error {
	request, scope, err := c.question(url)
	if err != nil {
		return err
	}
	all, err := c.input.load(ctx)
	if err != nil {
		return err
	}
	result := lookUp(all.table, scope, request)
	c.printFindings(all, request, result.Route)
	switch {
	case c.output.structured():
		err = c.printData(c.output, result)
	case result.Matched:
		err = c.printAnswer(request, result)
	default:
		c.printMiss(request)
	}
	if err != nil || result.Matched {
		return err
	}
	c.printHints(c.whyNot(all, scope, request))
	return errNo
}

// An answer says where a request goes. It is also the JSON that match prints.
type answer struct {
	Matched bool                  `json:"matched"`
	Route   *source.IngressValues `json:"route,omitempty"`
	// Path is the request's path as it was matched.
	Path string `json:"path,omitempty"`
	// Location is where a redirect sends the request.
	Location string `json:"location,omitempty"`
	// Backends are those of the route's targets, where they are known.
	Backends []*source.Backend `json:"backends,omitempty"`
	// Destinations say what becomes of each share of the requests.
	Destinations []inspect.Destination `json:"destinations,omitempty"`
}

func lookUp(table *memory.Table, scope memory.Scope, r *http.Request) answer {
	o := inspect.Follow(table, scope, r)
	if !o.Matched {
		return answer{}
	}
	route := *o.Route
	route.Targets = append([]source.Target{}, route.Targets...) // in JSON, [] rather than null
	a := answer{Matched: true, Route: &route, Path: o.Path, Destinations: o.Destinations}
	for i := range route.Targets {
		backend, ok := table.Backend(route.Backend(&route.Targets[i]))
		if stream, is := source.Published(&route).(*source.StreamRoute); is {
			backend, ok = table.StreamBackend(stream, &route.Targets[i])
		}
		if ok && route.Targets[i].Invalid == nil && !slices.Contains(a.Backends, backend) {
			a.Backends = append(a.Backends, backend)
		}
	}
	if own := a.ownAnswer(); own != nil {
		a.Location = own.Location
	}
	return a
}

// ownAnswer returns the one destination, if the route answers before it comes to a target.
func (a *answer) ownAnswer() *inspect.Destination {
	if d := &a.Destinations[0]; d.Target == nil {
		return d
	}
	return nil
}

// printFindings prints all findings that may bear on the request, and only a few
// others, which on a large cluster would bury the answer.
func (c *matchCommand) printFindings(all *inventory, r *http.Request, winner *source.IngressValues) {
	c.input.hintAtDialect(routesOf(all.claimsOn(r)))
	related := map[source.Ref]bool{}
	for _, claim := range all.claimsOn(r) {
		related[claim.route.Origin.Ref] = true
	}
	others := 0
	for _, finding := range all.findings {
		// The winner's notes say what the answer takes for granted.
		if !c.shows(finding) && (winner == nil || finding.Origin != winner.Origin.Ref) {
			continue
		}
		if !related[finding.Origin] && !c.verbose {
			if others++; others > findingsShown {
				continue
			}
		}
		c.stderr.Line(findingLine(finding))
	}
	if others > findingsShown {
		c.printHints([]string{"-v shows " + count(others-findingsShown, "more finding") + " on other objects"})
	}
}
