package command

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/outside"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/admin"
	"github.com/routefeed/routefeed/sink/metrics"
	"github.com/routefeed/routefeed/sink/proxy/access"
	"github.com/routefeed/routefeed/sink/ui"
)

// An adminAddress serves probes, metrics and the web page for one feed. With an
// empty address it does nothing.
type adminAddress struct {
	app *app
	// flag names the flag that gives the address.
	flag, address string
	hosts         hostList

	page *ui.Page
	feed *routefeed.Feed
	// bound is set once the address is served.
	bound *net.TCPAddr
}

func (a *app) addAdmin(cmd *cobra.Command) *adminAddress {
	return a.addAddress(cmd, "admin", "", "serve /healthz, /readyz, /metrics and the web page on `ADDR`, such as :9090")
}

func (a *app) addAddress(cmd *cobra.Command, flag, fallback, usage string) *adminAddress {
	s := &adminAddress{app: a, flag: flag}
	cmd.Flags().StringVar(&s.address, flag, fallback, usage)
	cmd.Flags().Var(&s.hosts, "ui-host", "show the web page beyond localhost, to anyone who asks for this host (`NAME`,...)")
	complete(cmd, flag, cobra.NoFileCompletions)
	complete(cmd, "ui-host", cobra.NoFileCompletions)
	return s
}

// newFeed returns a feed of the options, with the web page among its sinks.
func (s *adminAddress) newFeed(options ...routefeed.Option) (_ *routefeed.Feed, err error) {
	switch {
	case s.address != "":
		s.page = ui.New(func() sink.Status { return s.feed.Status() }, ui.WithHosts(s.hosts...))
		options = append(options, routefeed.To(s.page))
	case len(s.hosts) > 0:
		return nil, fmt.Errorf("--ui-host has no effect without --%s", s.flag)
	}
	s.feed, err = routefeed.New(options...)
	return s.feed, err
}

// run follows newFeed, and runs the feed until ctx ends and its sinks have drained.
func (s *adminAddress) run(ctx context.Context, ready func()) error {
	stop, err := s.serve()
	if err != nil {
		return err
	}
	defer stop()
	if err := s.feed.Start(ctx); err != nil {
		return err
	}
	ready()
	return s.feed.Wait()
}

// serve follows newFeed, and lasts until stop is called. No signal ends it, so
// that probes are answered while the command winds down.
func (s *adminAddress) serve() (stop func(), err error) {
	if s.address == "" {
		return func() {}, nil
	}
	listener, err := outside.Listen(s.address)
	if err != nil {
		return nil, withHint(fmt.Errorf("--%s: %w", s.flag, err), "give a free address as HOST:PORT or :PORT")
	}
	s.bound = listener.Addr().(*net.TCPAddr)
	logger, status := s.app.logger, s.feed.Status
	proxies := map[string]access.Reporter{}
	for name, part := range s.feed.Sinks() {
		if reporter, ok := part.(access.Reporter); ok {
			proxies[name] = reporter
		}
	}
	server := admin.New(status,
		admin.WithLogger(logger), admin.WithHandler("/metrics", metrics.Handler(status, metrics.Traffic(proxies))), admin.WithHandler("/", s.page))
	if s.flag == "admin" {
		logger.Info("serving health, metrics and the web page", "admin", s.bound.String())
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(ctx, listener); err != nil {
			logger.Error("the address has failed", s.flag, s.bound.String(), "error", err)
		}
	})
	return func() {
		cancel()
		serving.Wait()
	}, nil
}

// A hostList is a flag of host names and IP addresses.
type hostList []string

func (l *hostList) String() string { return strings.Join(*l, ",") }

func (*hostList) Type() string { return "strings" }

func (l *hostList) Set(text string) error {
	for host := range strings.SplitSeq(strings.ToLower(text), ",") {
		if net.ParseIP(host) == nil && validation.IsDNS1123Subdomain(host) != nil {
			return errors.New("give a host name or an IP address, without a scheme, a port or a wildcard")
		}
		*l = append(*l, host)
	}
	return nil
}
