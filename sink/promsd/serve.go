package promsd

import (
	"context"

	"github.com/routefeed/routefeed/internal/outside"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/admin"
)

// Served returns a sink to add in place of s, which also serves the targets at
// /targets on an address, once they are complete.
func (s *Sink) Served(address string) sink.Sink { return &served{s, address} }

type served struct {
	*Sink
	address string
}

func (s *served) Run(ctx context.Context, c *sink.Control) error {
	listener, err := outside.Listen(s.address)
	if err != nil {
		return sink.Permanent(err)
	}
	c.Logger.Info("serving probe targets", "url", "http://"+listener.Addr().String()+"/targets")
	return admin.New(c.Status, admin.WithHandler("/targets", s.Sink), admin.WithLogger(c.Logger)).Serve(ctx, listener)
}
