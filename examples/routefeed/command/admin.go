package command

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/admin"
	"github.com/routefeed/routefeed/sink/metrics"
)

func addAdminFlag(cmd *cobra.Command, address *string) {
	cmd.Flags().StringVar(address, "admin", "", "serve /healthz, /readyz and /metrics on `ADDR`, such as :9090")
	complete(cmd, "admin", cobra.NoFileCompletions)
}

// serveAdmin serves the admin address, unless it is empty, until stop is called.
// No signal ends it, so that probes are answered while the command winds down.
func (a *app) serveAdmin(address string, status func() sink.Status, opts ...admin.Option) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, withHint(fmt.Errorf("--admin: %w", err), "give a free address as HOST:PORT or :PORT")
	}
	server := admin.New(status, append(opts, admin.WithLogger(a.logger), admin.WithHandler("/metrics", metrics.Handler(status)))...)
	a.logger.Info("serving health and metrics", "admin", listener.Addr().String())
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(ctx, listener); err != nil {
			a.logger.Error("the admin address has failed", "error", err)
		}
	})
	return func() {
		cancel()
		serving.Wait()
	}, nil
}
