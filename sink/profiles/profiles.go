// Package profiles serves Go's profiles of the process while a feed runs. They
// show its code and load, so they have an address of their own.
package profiles

import (
	"context"
	"net/http"
	"net/http/pprof"

	"github.com/routefeed/routefeed/internal/outside"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/admin"
	"github.com/routefeed/routefeed/source"
)

// New returns a sink that serves /debug/pprof/ on an address.
func New(address string) sink.Sink { return server(address) }

type server string

func (server) Apply(context.Context, *sink.Batch) error { return nil }

// Needs asks for the fewest items there are, since it uses none.
func (server) Needs() sink.Needs { return sink.Needs{Items: []source.ItemType{source.EntryItem}} }

func (s server) Run(ctx context.Context, c *sink.Control) error {
	listener, err := outside.Listen(string(s))
	if err != nil {
		return sink.Permanent(err)
	}
	c.Logger.Info("serving profiles", "url", "http://"+listener.Addr().String()+"/debug/pprof/")
	return admin.New(c.Status, admin.WithLogger(c.Logger),
		admin.WithHandler("/debug/pprof/", http.HandlerFunc(pprof.Index)),
		admin.WithHandler("/debug/pprof/profile", http.HandlerFunc(pprof.Profile)),
		admin.WithHandler("/debug/pprof/trace", http.HandlerFunc(pprof.Trace)),
	).Serve(ctx, listener)
}
