// Package admin serves a feed's health and readiness over HTTP, and any further
// read-only pages, such as those of package metrics.
//
// It answers GET and HEAD alone. It names the parts that are failing, but never
// quotes their errors, which may hold credentials or parts of a Secret: those
// are in the log.
package admin

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/routefeed/routefeed/sink"
)

// A Server answers /healthz and /readyz, and the paths given by [WithHandler].
type Server struct {
	status func() sink.Status
	mux    *http.ServeMux
	logger *slog.Logger
}

// An Option configures a [Server].
type Option func(*Server)

// WithHandler mounts h at a path pattern of [http.ServeMux], such as "/metrics",
// or "/" for all other paths. It panics if the pattern is bad or taken.
func WithHandler(pattern string, h http.Handler) Option {
	return func(s *Server) { s.mux.Handle(pattern, h) }
}

// WithLogger sets the logger of [Server.Serve]. The default is slog.Default.
func WithLogger(logger *slog.Logger) Option { return func(s *Server) { s.logger = logger } }

// New returns a server for a feed, given its Status method. The feed need not
// have started.
func New(status func() sink.Status, opts ...Option) *Server {
	s := &Server{status: status, mux: http.NewServeMux(), logger: slog.Default()}
	// Liveness leaves the feed alone: a restart mends no source or sink.
	s.mux.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, "ok") })
	s.mux.HandleFunc("/readyz", s.serveReadiness)
	for _, opt := range opts {
		opt(s)
	}
	return s
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		reply(w, http.StatusMethodNotAllowed, "this address is read-only")
		return
	}
	s.mux.ServeHTTP(w, r)
}

// Serve answers requests on l until ctx ends, and then closes it and returns
// nil. The contexts of the requests end with ctx, which ends streams too.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	server := &http.Server{
		Handler:           s,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnState:         newCrowd().changed,
		ErrorLog:          slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func reply(w http.ResponseWriter, code int, lines ...string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, strings.Join(lines, "\n")+"\n") // the client has gone
}
