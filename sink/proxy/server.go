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
)

// A Server serves a handler with the limits that an open port needs, and drains.
// It speaks HTTP/1.1 and HTTP/2, with or without TLS.
type Server struct {
	Handler http.Handler
	// TLSConfig, if set, makes the server speak TLS.
	TLSConfig *tls.Config
	// MaxHeaderBytes bounds a request's line and headers. More is answered with
	// 431. The default is 64 KiB.
	MaxHeaderBytes int
	// HeaderTimeout bounds the TLS handshake and the reading of a request's
	// headers. The default is 30 seconds.
	HeaderTimeout time.Duration
	// IdleTimeout closes a connection without requests. The default is 10
	// minutes, so that a load balancer in front closes first.
	IdleTimeout time.Duration
	// DrainTimeout bounds the draining. The default is 25 seconds, which fits
	// into a pod's default grace period.
	DrainTimeout time.Duration
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

type connKey struct{}

const defaultPause = time.Minute

type clientConn struct {
	net.Conn
	pause  time.Duration
	logins logins
}

// Serve serves the connections of l until ctx ends. It then closes l, waits
// for the requests and WebSockets in flight, cuts off those that outlast
// DrainTimeout, and returns nil. It returns an error if l fails.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	logger := cmp.Or(s.Logger, slog.Default())
	requests, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer cutOff()
	// net/http forgets a connection once it is hijacked.
	var upgrades sync.RWMutex
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(s.TLSConfig != nil)
	protocols.SetUnencryptedHTTP2(s.TLSConfig == nil)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, ok := r.Header["Upgrade"]; ok {
				upgrades.RLock()
				defer upgrades.RUnlock()
				conn := r.Context().Value(connKey{}).(*clientConn)
				defer context.AfterFunc(requests, func() { _ = conn.Close() })()
			}
			s.Handler.ServeHTTP(w, r)
		}),
		Protocols:         &protocols,
		TLSConfig:         s.TLSConfig.Clone(),
		MaxHeaderBytes:    cmp.Or(s.MaxHeaderBytes, 64<<10),
		ReadHeaderTimeout: cmp.Or(s.HeaderTimeout, 30*time.Second),
		IdleTimeout:       cmp.Or(s.IdleTimeout, 10*time.Minute),
		BaseContext:       func(net.Listener) context.Context { return requests },
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, &clientConn{Conn: c, pause: defaultPause})
		},
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug), // any client can cause these
	}
	stopped := make(chan error, 1)
	go func() {
		if s.TLSConfig != nil {
			stopped <- server.ServeTLS(l, "", "")
		} else {
			stopped <- server.Serve(l)
		}
	}()
	select {
	case err := <-stopped:
		_ = l.Close()
		_ = server.Close()
		return fmt.Errorf("serve %v: %w", l.Addr(), err)
	case <-ctx.Done():
	}

	limit := cmp.Or(s.DrainTimeout, 25*time.Second)
	defer time.AfterFunc(limit, func() {
		logger.Warn("cutting off the requests that outlast the draining", "address", l.Addr().String(), "limit", limit)
		cutOff()
	}).Stop()
	if server.Shutdown(requests) != nil {
		_ = server.Close()
	}
	<-stopped
	upgrades.Lock()
	defer upgrades.Unlock()
	return nil
}
