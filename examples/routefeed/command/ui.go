package command

import (
	"context"
	"errors"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/term"
)

type uiCommand struct {
	*app
	input  *input
	listen *adminAddress
}

func newUICommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Show the routes in a browser",
		Long: `Serve a web page with the routes, a picture of where each leads, a box to try a
URL, and the findings. It follows changes until SIGINT or SIGTERM.

The page changes nothing and has no login. It answers only on localhost, unless
--ui-host names another host.`,
		Example: `  routefeed ui
  routefeed ui -f deploy/
  routefeed ui --context staging --listen localhost:0`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	c := &uiCommand{app: a, input: a.addInput(cmd), listen: a.addAddress(cmd, "listen", "localhost:7878", "serve the page on `ADDR`; port 0 picks a free one")}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if c.listen.address == "" {
			return usageError(cmd, errors.New("--listen is empty"))
		}
		return untilStopped(cmd.Context(), c.serve(cmd.Context()))
	}
	return cmd
}

func (c *uiCommand) serve(ctx context.Context) error {
	m := follow
	if len(c.input.files) == 1 && c.input.files[0] == stdinPath {
		m = once
	}
	options, err := c.input.options(m)
	if err != nil {
		return err
	}
	// The page hides the errors of plugins, so their findings are printed here.
	feed, err := c.listen.newFeed(append(options, routefeed.WithLogger(c.feedLogger(c.printFinding)))...)
	if err != nil {
		return err
	}
	stop, err := c.listen.serve()
	if err != nil {
		return err
	}
	defer stop()
	host, bound := "localhost", c.listen.bound
	switch {
	case len(c.listen.hosts) > 0 && !bound.IP.IsLoopback():
		host = c.listen.hosts[0]
	case bound.IP.IsUnspecified():
		c.printHints([]string{"the page answers only on localhost; --ui-host NAME shows it to others"})
	case !bound.IP.IsLoopback():
		return withHint(errors.New("--listen: the page answers only on localhost"), "to show it to others, add --ui-host "+bound.IP.String())
	default:
		host = bound.IP.String()
	}
	c.stdout.Line("The routes in ", c.input.describe(), " are at ", term.Cyan.Of("http://", net.JoinHostPort(host, strconv.Itoa(bound.Port)), "/"))
	if err := c.input.await(ctx, feed); err != nil {
		return err
	}
	return feed.Wait()
}
