package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/routefeed/routefeed/internal/outside"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
)

type socketID struct {
	address netip.AddrPort
	secure  bool
	// raw is TCP or UDP for a port whose bytes are only passed on.
	raw source.Protocol
}

// A socket is one port of one address, with all its listeners.
type socket struct {
	socketID
	server *Server

	gateways        hostMap[door]
	ingresses       atomic.Pointer[door]
	streamListeners atomic.Int32

	// The fields below are under the server's lock.
	listeners, usable int
	// latest names, for the log, whose listener was put last.
	latest string
	// stop is nil while the port is closed.
	stop func()
	// streams is nil for plain HTTP.
	streams *proxy.StreamServer
}

func (s *Server) socket(id socketID) *socket {
	k := s.sockets[id]
	if k == nil {
		k = &socket{socketID: id, server: s}
		s.sockets[id] = k
	}
	return k
}

func (k *socket) put(l *listener) {
	k.count(l, +1)
	if d := k.newDoor(l); l.forIngresses() {
		k.ingresses.Store(d)
		k.latest = "Ingresses"
	} else {
		k.gateways.set(l.hostname, d)
		k.latest = l.gateway.String()
	}
}

// remove leaves the door alone if a put has just replaced it.
func (k *socket) remove(l *listener, replaced bool) {
	k.count(l, -1)
	switch {
	case replaced:
	case l.forIngresses():
		k.ingresses.Store(nil)
	default:
		k.gateways.delete(l.hostname)
	}
}

func (k *socket) count(l *listener, delta int) {
	if k.listeners += delta; l.usable() {
		k.usable += delta
	}
	if l.stream {
		k.streamListeners.Add(int32(delta))
	}
}

// close returns once the port is free. Its requests drain in the background.
func (k *socket) close() {
	if k.stop != nil {
		k.stop()
		k.stop = nil
	}
}

// open serves the socket until it is closed or ctx ends.
func (s *Server) open(ctx context.Context, k *socket, logger *slog.Logger) error {
	logger = cmp.Or(logger, slog.Default())
	freed := make(chan struct{})
	serve, err := s.listen(k, logger, sync.OnceFunc(func() { close(freed) }))
	if err != nil {
		return advise(err)
	}
	ctx, cancel := context.WithCancel(ctx)
	k.stop = func() {
		cancel()
		<-freed
		logger.Info("no longer listening", "address", k.address.String(), "protocol", k.protocol())
	}
	logger.Info("listening", "address", k.address.String(), "protocol", k.protocol(), "for", k.latest)
	s.serving.Go(func() {
		defer cancel()
		if err := serve(ctx); err != nil {
			logger.Error("a port has failed; opening it again", "error", err)
			s.reopen(ctx, k)
		}
	})
	return nil
}

func (id socketID) protocol() source.Protocol {
	if id.secure {
		return source.ProtocolTLS
	}
	return cmp.Or(id.raw, source.HTTP)
}

// listen opens the port, and returns what serves it. That calls free once the port is closed.
func (s *Server) listen(k *socket, logger *slog.Logger, free func()) (serve func(context.Context) error, err error) {
	streams := &proxy.StreamServer{Proxy: s.proxy, Choose: k.chooseRaw,
		HeaderTimeout: s.front.HeaderTimeout, PauseTimeout: s.front.PauseTimeout, DrainTimeout: s.front.DrainTimeout}
	if k.raw == source.ProtocolUDP {
		port, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(k.address))
		return func(ctx context.Context) error {
			defer free()
			return streams.ServeUDP(ctx, port)
		}, err
	}
	tcp, err := outside.Listen(k.address.String())
	if err != nil {
		return nil, err
	}
	l := watchedListener{s.front.Gate.Listener(tcp), free}
	server := new(s.front)
	server.Handler, server.Logger = k, logger
	// A port that was closed for a moment, as while a Secret is replaced, has lost nothing.
	server.Spare = func() bool { return s.isOpen(k.socketID) }
	switch {
	case k.raw == source.ProtocolTCP:
		k.streams = streams
		return func(ctx context.Context) error { return streams.Serve(ctx, l) }, nil
	case k.secure:
		k.streams, server.TLSConfig = streams, &tls.Config{GetConfigForClient: k.configFor}
		return k.share(l, streams, server), nil
	}
	return func(ctx context.Context) error { return server.Serve(ctx, l) }, nil
}

func (s *Server) isOpen(id socketID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sockets[id] != nil && s.sockets[id].stop != nil
}

// reopen has the next complete batch open a socket that has stopped by itself.
func (s *Server) reopen(serving context.Context, k *socket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if serving.Err() != nil {
		return // closed meanwhile
	}
	k.stop = nil
	select {
	case s.broken <- struct{}{}:
	default:
	}
}

// A watchedListener tells when it has been closed.
type watchedListener struct {
	net.Listener
	closed func()
}

func (l watchedListener) Close() error {
	defer l.closed()
	return l.Listener.Close()
}

func advise(err error) error {
	switch {
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return fmt.Errorf("%w; give the address to this machine, as with 'ip route add local RANGE dev lo'", err)
	case errors.Is(err, syscall.EACCES):
		return fmt.Errorf("%w; use a port above 1023, or give the program CAP_NET_BIND_SERVICE", err)
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("%w; free the port or use another", err)
	}
	return err
}
