// Package profiles serves Go's profiles of the process while a feed runs. They
// show its code and load, so they have an address of their own.
package profiles

import (
	"cmp"
	"context"
	"net/http"
	"runtime/pprof"
	"strconv"
	"time"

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
	return admin.New(c.Status, admin.WithLogger(c.Logger), admin.WithHandler("/debug/pprof/{name...}", http.HandlerFunc(serve))).Serve(ctx, listener)
}

// serve does without net/http/pprof, whose import would put the profiles on the
// default mux of every program that links this package.
func serve(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if profile := pprof.Lookup(name); profile != nil {
		debug, _ := strconv.Atoi(r.FormValue("debug"))
		_ = profile.WriteTo(w, debug)
		return
	}
	if name != "profile" {
		http.Error(w, "ask for /debug/pprof/ and one of profile, heap, allocs and goroutine", http.StatusNotFound)
		return
	}
	if err := pprof.StartCPUProfile(w); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer pprof.StopCPUProfile()
	seconds, _ := strconv.ParseUint(r.FormValue("seconds"), 10, 12)
	select {
	case <-time.After(time.Duration(cmp.Or(seconds, 30)) * time.Second):
	case <-r.Context().Done():
	}
}
