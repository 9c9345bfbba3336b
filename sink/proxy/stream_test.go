package proxy_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/sink/proxy/access"
	"github.com/routefeed/routefeed/sink/proxy/edge"
	"github.com/routefeed/routefeed/source"
)

// streamsTo returns a server whose one route leads to an address.
func streamsTo(t *testing.T, match source.StreamMatch, endpoint net.Addr, opts ...proxy.Option) *proxy.StreamServer {
	route := &source.StreamRoute{StreamMatch: match, Targets: []source.Target{source.ServiceTarget("shop", "db", 7)}, Origin: &source.Origin{}}
	backend := source.Backend{
		BackendID: route.Values().Backend(&route.Targets[0]),
		Endpoints: []source.Endpoint{{Address: netip.MustParseAddrPort(endpoint.String()), Ready: true}},
	}
	table, batch := memory.New(), &sink.Batch{Complete: true}
	for _, item := range []source.Item{&backend, &source.UDPBackend{Backend: backend}} {
		batch.Changes = append(batch.Changes, sink.Change{Key: source.KeyOf(item), New: item})
	}
	require.NoError(t, table.Apply(t.Context(), batch))
	return &proxy.StreamServer{
		Proxy:  proxy.New(table, append(opts, proxy.WithLogger(slog.New(slog.DiscardHandler)))...),
		Choose: func(string) proxy.StreamChoice { return proxy.StreamChoice{Route: route} },
	}
}

// inBackground runs serve until the function is called, which waits for it.
func inBackground(t *testing.T, serve func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(t, serve(ctx)) })
	stop = func() {
		cancel()
		serving.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func loopbackTCP(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func loopbackUDP(t *testing.T) *net.UDPConn {
	port, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = port.Close() })
	require.NoError(t, port.SetDeadline(time.Now().Add(feedtest.Patience)))
	return port
}

func connectTo(t *testing.T, address net.Addr) net.Conn {
	conn, err := net.Dial(address.Network(), address.String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(feedtest.Patience)))
	return conn
}

func TestAStreamNamesItsClientAndPassesOnAReset(t *testing.T) {
	backend, port := loopbackTCP(t), loopbackTCP(t)
	s := streamsTo(t, source.StreamMatch{Protocol: source.ProtocolTCP, SendProxy: true}, backend.Addr())
	inBackground(t, func(ctx context.Context) error { return s.Serve(ctx, port) })
	client := connectTo(t, port.Addr())
	served, err := backend.Accept()
	require.NoError(t, err)

	_, from, _ := net.SplitHostPort(client.LocalAddr().String())
	_, to, _ := net.SplitHostPort(port.Addr().String())
	want := "PROXY TCP4 127.0.0.1 127.0.0.1 " + from + " " + to + "\r\n"
	header := make([]byte, len(want))
	_, err = io.ReadFull(served, header)
	require.NoError(t, err)
	assert.Equal(t, want, string(header))

	require.NoError(t, served.(*net.TCPConn).SetLinger(0))
	require.NoError(t, served.Close())
	_, err = io.ReadAll(client)
	assert.ErrorContains(t, err, "reset")
}

type streamEntries chan access.Entry

func (c streamEntries) Observe(_ context.Context, e *access.Entry) { c <- *e }

func TestStreamsPassTheGateAndAreObserved(t *testing.T) {
	backend, port, entries := loopbackTCP(t), loopbackTCP(t), make(streamEntries, 1)
	s := streamsTo(t, source.StreamMatch{Protocol: source.ProtocolTCP}, backend.Addr(), proxy.WithObservers(entries))
	gate := &edge.Gate{MaxConnections: 1, ProxyProtocol: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}
	inBackground(t, func(ctx context.Context) error { return s.Serve(ctx, gate.Listener(port)) })
	client := connectTo(t, port.Addr())
	_, err := io.WriteString(client, "PROXY TCP4 192.0.2.7 192.0.2.1 5000 7\r\nping")
	require.NoError(t, err)
	require.NoError(t, client.(*net.TCPConn).CloseWrite())
	served, err := backend.Accept()
	require.NoError(t, err)
	heard, err := io.ReadAll(served)
	require.NoError(t, err)
	assert.Equal(t, "ping", string(heard))

	_, err = connectTo(t, port.Addr()).Read(make([]byte, 1))
	assert.Regexp(t, "EOF|reset", err, "one connection is the limit")

	_, err = io.WriteString(served, "answer")
	require.NoError(t, err)
	require.NoError(t, served.Close())
	e := <-entries
	assert.Equal(t, []any{"TCP", "192.0.2.7", "shop/db:7", backend.Addr().String(), int64(4), int64(6), ""},
		[]any{e.Protocol, e.Client.String(), e.Backend.String(), e.Endpoint, e.Received, e.Sent, e.Failure})
}

func TestAClientHelloThatNeverEndsIsCutOff(t *testing.T) {
	port := loopbackTCP(t)
	s := streamsTo(t, source.StreamMatch{Protocol: source.ProtocolTLS}, loopbackTCP(t).Addr())
	s.ReadsHello, s.HeaderTimeout = true, 200*time.Millisecond
	inBackground(t, func(ctx context.Context) error { return s.Serve(ctx, port) })
	client := connectTo(t, port.Addr())
	_, err := client.Write([]byte{22, 3, 1, 2, 0, 1})
	require.NoError(t, err)
	n, err := client.Read(make([]byte, 1))
	assert.Zero(t, n)
	assert.Regexp(t, "EOF|reset", err)
}

func TestDrainingCutsOffTheStreamsThatOutlastIt(t *testing.T) {
	backend, port := loopbackTCP(t), loopbackTCP(t)
	s := streamsTo(t, source.StreamMatch{Protocol: source.ProtocolTCP}, backend.Addr())
	s.DrainTimeout = 20 * time.Millisecond
	stop := inBackground(t, func(ctx context.Context) error { return s.Serve(ctx, port) })
	client := connectTo(t, port.Addr())
	served, err := backend.Accept()
	require.NoError(t, err)
	defer served.Close()
	stop()
	_, err = io.ReadAll(client)
	assert.ErrorContains(t, err, "reset")
}

// sessionOf returns the address that the backend sees for a client.
func sessionOf(t *testing.T, client net.Conn, backend *net.UDPConn) netip.AddrPort {
	_, err := client.Write([]byte("ping"))
	require.NoError(t, err)
	_, from, err := backend.ReadFromUDPAddrPort(make([]byte, 16))
	require.NoError(t, err)
	return from
}

// isClosed reports whether nothing has a UDP address any more.
func isClosed(address netip.AddrPort) bool {
	port, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(address))
	return err == nil && port.Close() == nil
}

func TestUDPSessionsAreBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	backend, port := loopbackUDP(t), loopbackUDP(t)
	s := streamsTo(t, source.StreamMatch{Protocol: source.ProtocolUDP}, backend.LocalAddr())
	s.MaxSessions = 2
	inBackground(t, func(ctx context.Context) error { return s.ServeUDP(ctx, port) })
	busy := connectTo(t, port.LocalAddr())
	kept, evicted := sessionOf(t, busy, backend), sessionOf(t, connectTo(t, port.LocalAddr()), backend)
	require.Equal(t, kept, sessionOf(t, busy, backend))
	sessionOf(t, connectTo(t, port.LocalAddr()), backend)
	require.Eventually(t, func() bool { return isClosed(evicted) }, feedtest.Patience, time.Millisecond)
	assert.Equal(t, kept, sessionOf(t, busy, backend))
}

func TestUDPSessionsExpire(t *testing.T) {
	backend, port := loopbackUDP(t), loopbackUDP(t)
	s := streamsTo(t, source.StreamMatch{Protocol: source.ProtocolUDP}, backend.LocalAddr())
	s.SessionTimeout = 20 * time.Millisecond
	inBackground(t, func(ctx context.Context) error { return s.ServeUDP(ctx, port) })
	session := sessionOf(t, connectTo(t, port.LocalAddr()), backend)
	require.Eventually(t, func() bool { return isClosed(session) }, feedtest.Patience, time.Millisecond)
}

func TestUDPAnswersFromTheAddressThatWasAsked(t *testing.T) {
	backend := loopbackUDP(t)
	port, err := net.ListenUDP("udp", &net.UDPAddr{})
	require.NoError(t, err)
	s := streamsTo(t, source.StreamMatch{Protocol: source.ProtocolUDP}, backend.LocalAddr())
	inBackground(t, func(ctx context.Context) error { return s.ServeUDP(ctx, port) })
	// A connected socket takes datagrams from its peer alone.
	client := connectTo(t, &net.UDPAddr{IP: net.IPv4(127, 0, 0, 9), Port: port.LocalAddr().(*net.UDPAddr).Port})
	_, err = backend.WriteToUDPAddrPort([]byte("pong"), sessionOf(t, client, backend))
	require.NoError(t, err)
	answer := make([]byte, 16)
	n, err := client.Read(answer)
	require.NoError(t, err)
	assert.Equal(t, "pong", string(answer[:n]))
}
