package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/routefeed/routefeed/internal/pause"
	"github.com/routefeed/routefeed/sink/proxy/edge"
)

const defaultPause = time.Minute

// A Server serves a handler with the limits that an open port needs, and drains.
// It speaks HTTP/1.1 and HTTP/2, with or without TLS.
type Server struct {
	Handler http.Handler
	// TLSConfig, if set, makes the server speak TLS.
	TLSConfig *tls.Config
	// Gate bounds the requests in flight, and is the one that the caller has put the
	// listener behind. If it is nil, Serve puts the listener behind one of its own.
	Gate *edge.Gate
	// MaxHeaderBytes bounds a request's line and headers, and MaxHeaders their
	// number. More is answered with 431. The defaults are 64 KiB and 256.
	MaxHeaderBytes, MaxHeaders int
	// HeaderTimeout bounds the TLS handshake and the reading of a request's
	// headers. The default is 30 seconds.
	HeaderTimeout time.Duration
	// PauseTimeout bounds how long a client may leave its upload or a write to it
	// waiting. It does not bound a stream that is merely quiet. The default is a minute.
	PauseTimeout time.Duration
	// IdleTimeout closes a connection without requests, as a full gate does sooner.
	// The default is 10 minutes, so that a load balancer in front closes first.
	IdleTimeout time.Duration
	// DrainTimeout bounds the draining. The default is 25 seconds, which fits
	// into a pod's default grace period.
	DrainTimeout time.Duration
	// Spare, if set, is asked each time that is over. With true it starts anew.
	Spare func() bool
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

const (
	defaultHeaderTimeout = 30 * time.Second
	defaultDrainTimeout  = 25 * time.Second
	// streamWindow is a quarter of an HTTP/2 connection's, so that a body which its
	// backend leaves unread does not hold up those of the other streams.
	streamWindow = 256 << 10
)

// A port is a server at work on one listener, with its defaults filled in.
type port struct {
	Server
	net.Listener
	watcher
	// requests ends when the draining is cut off.
	requests context.Context
	// upgrades is held for reading by each request that net/http may forget, as it
	// does once a connection is hijacked.
	upgrades  sync.RWMutex
	longHeads rate.Sometimes // of the warnings
}

func (s *Server) newPort(requests context.Context, l net.Listener) *port {
	p := &port{Server: *s, Listener: l, requests: requests, longHeads: rate.Sometimes{Interval: time.Minute}}
	p.MaxHeaderBytes, p.MaxHeaders = cmp.Or(s.MaxHeaderBytes, 64<<10), cmp.Or(s.MaxHeaders, 256)
	p.HeaderTimeout, p.PauseTimeout = cmp.Or(s.HeaderTimeout, defaultHeaderTimeout), cmp.Or(s.PauseTimeout, defaultPause)
	p.IdleTimeout, p.DrainTimeout = cmp.Or(s.IdleTimeout, 10*time.Minute), cmp.Or(s.DrainTimeout, defaultDrainTimeout)
	p.Logger = cmp.Or(s.Logger, slog.Default())
	if s.Gate == nil {
		p.Gate = new(edge.Gate)
		p.Listener = p.Gate.Listener(l)
	}
	if s.TLSConfig != nil && len(s.TLSConfig.NextProtos) == 0 {
		p.TLSConfig = s.TLSConfig.Clone()
		p.TLSConfig.NextProtos = []string{"h2", "http/1.1"}
	}
	p.tick, p.conns = max(min(p.HeaderTimeout/8, p.PauseTimeout/8, time.Second), time.Millisecond), map[*clientConn]bool{}
	return p
}

type connKey struct{}

// httpServer returns one that sees no TLS. The connections end it themselves, so
// that they can tell when an HTTP/2 client stalls within its headers.
func (p *port) httpServer() *http.Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler:        p,
		Protocols:      &protocols,
		MaxHeaderBytes: p.MaxHeaderBytes,
		IdleTimeout:    p.IdleTimeout,
		HTTP2:          &http.HTTP2Config{MaxConcurrentStreams: 1000, MaxReadFrameSize: 16 << 10, MaxReceiveBufferPerStream: streamWindow},
		BaseContext:    func(net.Listener) context.Context { return p.requests },
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(c.(*clientConn).lookout.context(ctx), connKey{}, c)
		},
		ConnState: func(c net.Conn, state http.ConnState) {
			if conn, ok := c.(*clientConn); ok {
				conn.changed(state)
			}
		},
		ErrorLog: slog.NewLogLogger(p.Logger.Handler(), slog.LevelDebug), // any client can cause these
	}
}

// Serve serves the connections of l until ctx ends. It then closes l, waits
// for the requests and WebSockets in flight, cuts off those that outlast
// DrainTimeout, and returns nil. It returns an error if l fails.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	requests, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	p := s.newPort(requests, l)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cutOff()
	watching.Go(func() { p.watch(requests, p.Gate, p.Logger) })
	server := p.httpServer()
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(p) }()
	select {
	case err := <-stopped:
		_ = server.Close()
		return fmt.Errorf("serve %v: %w", l.Addr(), err)
	case <-ctx.Done():
	}

	watching.Go(func() {
		for pause.Sleep(requests, p.DrainTimeout) {
			if p.Spare == nil || !p.Spare() {
				p.Logger.Warn("cutting off the requests that outlast the draining", "address", l.Addr().String(), "limit", p.DrainTimeout)
				cutOff()
			}
		}
	})
	if server.Shutdown(requests) != nil {
		_ = server.Close()
	}
	<-stopped
	p.upgrades.Lock()
	defer p.upgrades.Unlock()
	return nil
}
