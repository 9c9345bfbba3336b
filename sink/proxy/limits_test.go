package proxy_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"golang.org/x/net/websocket"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/sink/proxy/edge"
)

// limited gives the rig's proxy another port, with the limits of s, and returns its gate.
func (r *rig) limited(s proxy.Server) *edge.Gate {
	if s.Handler == nil {
		s.Handler = r.proxy
	}
	if s.Logger = quiet; s.Gate == nil {
		s.Gate = new(edge.Gate)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	s.DrainTimeout, r.address = time.Millisecond, l.Addr().String()
	done := make(chan error)
	go func() { done <- s.Serve(ctx, s.Gate.Listener(l)) }()
	r.t.Cleanup(func() {
		cancel()
		assert.NoError(r.t, <-done)
	})
	return s.Gate
}

func awaitRequests(t *testing.T, gate *edge.Gate, n int) {
	t.Helper()
	require.Eventually(t, func() bool { return gate.Load().Requests == n }, feedtest.Patience, time.Millisecond)
}

func assertClosed(t *testing.T, r io.Reader) {
	t.Helper()
	_, err := io.Copy(io.Discard, r)
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

// speakHTTP2 starts a connection that grants each stream a window.
func speakHTTP2(c io.ReadWriter, window uint32) *http2.Framer {
	_, _ = io.WriteString(c, http2.ClientPreface)
	frames := http2.NewFramer(c, c)
	_ = frames.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: window})
	return frames
}

func headerBlock(path string) []byte {
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	for _, field := range [][2]string{{":method", "GET"}, {":scheme", "http"}, {":authority", "example.com"}, {":path", path}} {
		_ = encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1], Sensitive: true})
	}
	return block.Bytes()
}

func TestAClientThatStallsInItsBodyGets408(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	r := newRig(t)
	r.service("web", r.pod(hang))
	r.route(toWeb)
	gate := r.limited(proxy.Server{PauseTimeout: time.Second})
	w := connect(t, r.address, "POST / HTTP/1.1\r\nHost: example.com\r\nContent-Length: 100\r\n\r\nonly a part")
	assert.Contains(t, w.head(), "HTTP/1.1 408")

	r.client = newClient(t, true)
	body, send := io.Pipe()
	defer send.Close()
	assert.Equal(t, 408, r.do("POST", "/", body).status)
	stream, send := io.Pipe()
	defer send.Close()
	assert.Equal(t, "14", r.do("POST", "/", stream, "Content-Type: application/grpc").header.Get("Grpc-Status"), "the backend speaks HTTP/1")
	awaitRequests(t, gate, 0)
}

// A lateFailure is the body of a reader that loses the processor as its read fails.
type lateFailure struct{ io.ReadCloser }

func (b lateFailure) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		time.Sleep(100 * time.Millisecond)
	}
	return n, err
}

func TestAFailedBodyDecidesTheStatusHoweverLate(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(hang))
	r.route(toWeb)
	late := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		req = req.Clone(req.Context())
		req.Body = lateFailure{req.Body}
		r.proxy.ServeHTTP(w, req)
	})
	const part = "POST / HTTP/1.1\r\nHost: example.com\r\nContent-Length: 100\r\n\r\nonly a part"

	r.limited(proxy.Server{Handler: late, PauseTimeout: 200 * time.Millisecond})
	assert.Contains(t, connect(t, r.address, part).head(), "HTTP/1.1 408")

	r.limited(proxy.Server{Handler: late})
	w := connect(t, r.address, part)
	require.NoError(t, w.Conn.(*net.TCPConn).CloseWrite())
	assert.Contains(t, w.head(), "HTTP/1.1 400")
}

func TestAChunkMayTakeLongerThanAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := serveOnPipes(t, new(edge.Gate), func(w http.ResponseWriter, req *http.Request) {
			_, err := io.Copy(io.Discard, req.Body)
			w.Header().Set("Failed", fmt.Sprint(err != nil))
		})
		w := l.connect(t, "")
		for _, c := range [][2]string{{"\r\n0\r\n\r\n", "Failed: false"}, {"\r\n5\r\n", "Failed: true"}} {
			w.say("POST / HTTP/1.1\r\nHost: example.com\r\nTransfer-Encoding: chunked\r\n\r\n5\r\n")
			for range 5 {
				time.Sleep(40 * time.Second)
				w.say("x")
			}
			w.say(c[0])
			assert.Contains(t, w.head(), c[1])
		}
	})
}

// A pipeListener needs no network, whose waits would stop a test's own clock.
type pipeListener chan net.Conn

func serveOnPipes(t *testing.T, gate *edge.Gate, h http.HandlerFunc) pipeListener {
	l, s := make(pipeListener), &proxy.Server{Handler: h, Gate: gate, Logger: quiet}
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(t, s.Serve(t.Context(), gate.Listener(l))) })
	t.Cleanup(serving.Wait)
	return l
}

func (l pipeListener) connect(t *testing.T, text string) wire {
	client, server := net.Pipe()
	t.Cleanup(func() { client.Close() })
	l <- server
	w := wire{client, bufio.NewReader(client), t}
	w.say(text)
	return w
}

func (l pipeListener) Accept() (net.Conn, error) {
	if c, ok := <-l; ok {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Addr() net.Addr { return new(net.TCPAddr) }

func (l pipeListener) Close() error {
	close(l)
	return nil
}

func TestAClientThatStallsInABodyThatNobodyReadsIsDropped(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out timeouts")
	}
	r := newRig(t)
	r.limited(proxy.Server{HeaderTimeout: 200 * time.Millisecond})
	for _, target := range []string{"POST /unrouted", "OPTIONS *"} {
		assertClosed(t, connect(t, r.address, target+" HTTP/1.1\r\nHost: example.com\r\nContent-Length: 100\r\n\r\nonly a part"))
	}
}

func TestAClientThatNeverReadsIsDropped(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	r := newRig(t)
	begun := make(chan bool, 1)
	r.service("web", r.pod(func(w http.ResponseWriter, req *http.Request) {
		if begun <- true; req.URL.Path == "/small" {
			_, _ = io.WriteString(w, "small")
		} else {
			_, _ = io.Copy(w, zeros{})
		}
	}))
	r.route(toWeb)
	gate := r.limited(proxy.Server{PauseTimeout: time.Second})
	connect(t, r.address, getRoot+"\r\n")
	<-begun
	awaitRequests(t, gate, 0)
	for _, path := range []string{"/", "/small"} {
		frames := speakHTTP2(connect(t, r.address, ""), 0)
		require.NoError(t, frames.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: headerBlock(path), EndStream: true, EndHeaders: true}))
		for reset := false; !reset; {
			f, err := frames.ReadFrame()
			require.NoError(t, err)
			reset = f.Header().Type == http2.FrameRSTStream
		}
		<-begun
		awaitRequests(t, gate, 0)
	}
}

func TestQuietStreamsStayOpen(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	event := make(chan struct{})
	r := grpcRig(t, func(r *rig) string { return r.pod(echoStream) })
	r.service("socket", r.pod(echoSocket))
	r.service("events", r.pod(func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-event
		_, _ = io.WriteString(w, "data: late")
	}))
	r.Apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {rules: [
 {host: events.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: events, port: {number: 80}}}}]}},
 {host: socket.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: socket, port: {number: 80}}}}]}}]}}`)
	gate := r.limited(proxy.Server{PauseTimeout: time.Second, HeaderTimeout: time.Second})
	config, err := websocket.NewConfig("ws://socket.test/", "http://example.com")
	require.NoError(t, err)
	socket, err := websocket.NewClient(config, connect(t, r.address, "").Conn)
	require.NoError(t, err)
	events := connect(t, r.address, "GET / HTTP/1.0\r\nHost: events.test\r\n\r\n")
	events.head()
	body, send := io.Pipe()
	defer send.Close()
	res, err := r.client.Do(r.request("POST", "/a.B/C", body, "Content-Type: application/grpc;charset=utf-8"))
	require.NoError(t, err)
	defer res.Body.Close()
	awaitRequests(t, gate, 2) // a tunnel is only a connection

	assertClosed(t, connect(t, r.address, "GET")) // so their time would be up too
	close(event)
	assert.Equal(t, "data: late", events.head())
	assertEchoes(t, socket, socket)
	assertEchoes(t, send, res.Body)
}

func TestTheHeaderTimeoutHoldsForHTTP2(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	borrowed := httptest.NewTLSServer(nil)
	borrowed.Close()
	for _, config := range []*tls.Config{nil, {Certificates: borrowed.TLS.Certificates}} {
		r := newRig(t)
		gate := r.limited(proxy.Server{HeaderTimeout: 300 * time.Millisecond, TLSConfig: config})
		for _, first := range []bool{true, false} {
			c := connect(t, r.address, "").Conn
			if config != nil {
				c = tls.Client(c, &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}})
			}
			if frames := speakHTTP2(c, 1<<16); !first {
				_ = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: headerBlock("/"), EndStream: true, EndHeaders: true})
				_ = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: 3, BlockFragment: headerBlock("/")})
			}
			assertClosed(t, c)
		}
		awaitRequests(t, gate, 0)
	}
}

func TestTheNumberOfHeadersIsBounded(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(echo("web")))
	r.route(toWeb)
	gate := r.limited(proxy.Server{})
	var headers []string
	for i := range 300 {
		headers = append(headers, fmt.Sprintf("H%d: x", i))
	}
	for _, h2c := range []bool{false, true} {
		r.client = newClient(t, h2c)
		assert.Equal(t, 200, r.get("/", headers[:200]...).status)
		assert.Equal(t, 431, r.get("/", headers...).status)
	}
	assertClosed(t, connect(t, r.address, getRoot+"Cookie: "+strings.Repeat("a", 70<<10)+"\r\n\r\n"))
	assert.EqualValues(t, 3, gate.Load().RefusedRequests, "each 431 is counted")
}

func TestRequestsInFlightAreBoundedAndOneBackendCannotTakeThemAll(t *testing.T) {
	r := newRig(t)
	arrived := make(chan bool, 16)
	held := func(w http.ResponseWriter, req *http.Request) {
		arrived <- true
		hang(w, req)
	}
	r.service("web", r.pod(held))
	r.service("other", r.pod(held))
	r.route(toWeb, "matches: [{method: PUT}], backendRefs: [{name: other, port: 80}]")
	gate := r.limited(proxy.Server{Gate: &edge.Gate{MaxRequests: 8}})
	var waiting []wire
	for range 7 {
		waiting = append(waiting, connect(t, r.address, getRoot+"\r\n"))
		<-arrived
	}
	assert.Equal(t, 503, r.get("/").status)
	awaitRequests(t, gate, 7)
	waiting = append(waiting, connect(t, r.address, "PUT / HTTP/1.1\r\nHost: example.com\r\n\r\n"))
	<-arrived
	a := r.do("PUT", "/", nil)
	assert.Equal(t, "503 1", fmt.Sprint(a.status, " ", a.header.Get("Retry-After")))
	assertClosed(t, connect(t, r.address, getRoot+strings.Repeat("A: b\r\n", 2000))) // unfinished headers need room too
	for _, w := range waiting {
		w.Close()
	}
	awaitRequests(t, gate, 0)
}

func TestHandshakesCountTowardsABackendsShare(t *testing.T) {
	const handshake = " HTTP/1.1\r\nHost: example.com\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
	r := newRig(t)
	arrived := make(chan bool, 32)
	r.service("web", r.rawPod(func(w wire) {
		arrived <- true
		_, _ = io.Copy(io.Discard, w)
	}))
	r.service("other", r.rawPod(func(w wire) {
		w.head()
		w.say("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_, _ = io.Copy(io.Discard, w)
	}))
	r.route(toWeb, "matches: [{path: {value: /open}}], backendRefs: [{name: other, port: 80}]")
	gate := r.limited(proxy.Server{Gate: &edge.Gate{MaxRequests: 8}})
	for range 7 {
		connect(t, r.address, "GET /hung"+handshake)
		<-arrived
	}
	assert.Contains(t, connect(t, r.address, "GET /hung"+handshake).head(), "HTTP/1.1 503")
	for range 8 { // open tunnels do not count
		awaitRequests(t, gate, 7)
		assert.Contains(t, connect(t, r.address, "GET /open"+handshake).head(), "HTTP/1.1 101")
	}
}

func TestAnUploadThatAnHTTP2BackendDoesNotTakeGets504(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out timeouts")
	}
	r := newRig(t)
	r.serviceOf("kubernetes.io/h2c", "web", r.pod(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }))
	r.route(toWeb)
	gate := r.limited(proxy.Server{PauseTimeout: time.Second})
	w := connect(t, r.address, "POST / HTTP/1.1\r\nHost: example.com\r\nContent-Length: 100000000\r\n\r\n")
	go func() { _, _ = io.Copy(w.Conn, zeros{}) }()
	assert.Contains(t, w.head(), "HTTP/1.1 504")
	awaitRequests(t, gate, 0)
}

func TestAnUnreadBodyHoldsUpNoOtherStream(t *testing.T) {
	address, _ := serve(t, &proxy.Server{Handler: http.NotFoundHandler(), DrainTimeout: time.Millisecond})
	frames := speakHTTP2(connect(t, address, ""), 1<<16)
	stream, connection := uint32(1<<16-1), uint32(0)
	for connection == 0 {
		f, err := frames.ReadFrame()
		require.NoError(t, err)
		switch f := f.(type) {
		case *http2.SettingsFrame:
			if window, ok := f.Value(http2.SettingInitialWindowSize); ok {
				stream = window
			}
		case *http2.WindowUpdateFrame:
			connection = 1<<16 - 1 + f.Increment
		}
	}
	assert.LessOrEqual(t, 4*stream, connection)
}

func TestAProxyHeaderMayComeInParts(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	gate := &edge.Gate{ProxyProtocol: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}
	gated := gate.Listener(byteListener{l})
	defer gated.Close()
	for _, header := range []string{"PROXY TCP4 203.0.113.9 127.0.0.1 5 80\r\n", "\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x0c\xcb\x00\x71\x09\x7f\x00\x00\x01\x00\x05\x00\x50"} {
		connect(t, l.Addr().String(), header)
		c, err := gated.Accept()
		require.NoError(t, err)
		assert.Equal(t, "203.0.113.9:5", c.RemoteAddr().String())
		c.Close()
	}
}

// The connections of a byteListener read one byte at a time.
type byteListener struct{ net.Listener }

type byteConn struct{ net.Conn }

func (l byteListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return byteConn{c}, err
}

func (c byteConn) Read(b []byte) (int, error) { return c.Conn.Read(b[:1]) }

func TestAnIdleConnectionIsClosed(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out timeouts")
	}
	r := newRig(t)
	r.limited(proxy.Server{IdleTimeout: 50 * time.Millisecond, PauseTimeout: 2 * time.Second})
	w := connect(t, r.address, getRoot+"\r\n")
	require.Contains(t, w.head(), "404")
	assertClosed(t, w)
}

func TestAFullGateClosesIdleConnectionsForANewcomer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := serveOnPipes(t, &edge.Gate{MaxConnections: 1}, func(http.ResponseWriter, *http.Request) {})
		idle := l.connect(t, getRoot+"\r\n")
		require.Contains(t, idle.head(), "200")
		assert.Empty(t, l.connect(t, getRoot+"\r\n").head(), "it has only just been used")
		time.Sleep(time.Minute)
		assert.Contains(t, l.connect(t, getRoot+"\r\n").head(), "200")
		assertClosed(t, idle)
	})
}

func TestTheProxyProtocolIsBelievedOnlyFromBalancers(t *testing.T) {
	const (
		v1      = "PROXY TCP4 203.0.113.9 127.0.0.1 5 80\r\n"
		v2      = "\r\n\r\n\x00\r\nQUIT\n"
		request = getRoot + "X-Forwarded-For: 198.51.100.1\r\n\r\n"
	)
	r := newRig(t)
	r.service("web", r.pod(echo("web")))
	r.route(toWeb)
	r.limited(proxy.Server{Gate: &edge.Gate{ProxyProtocol: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}})
	connect(t, r.address, "PROXY") // holds up nobody
	for header, client := range map[string]string{
		v1: "203.0.113.9", "PROXY TCP6 2001:db8::9 ::1 5 80\r\n": "2001:db8::9", "PROXY UNKNOWN\r\n": "127.0.0.1",
		v2 + "\x21\x11\x00\x10\xcb\x00\x71\x07\x7f\x00\x00\x01\x00\x05\x00\x50" + "\x04\x00\x01\x00": "203.0.113.7",
		v2 + "\x20\x00\x00\x00": "127.0.0.1",
	} {
		a, _ := r.raw(header + request)
		assert.Equal(t, client, a.seen.Header.Get("X-Forwarded-For"))
	}
	for _, header := range []string{"", "PROXY TCP4 nonsense\r\n"} {
		assert.Empty(t, connect(t, r.address, header+request).head())
	}

	r.limited(proxy.Server{Gate: &edge.Gate{ProxyProtocol: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}}})
	assert.Contains(t, connect(t, r.address, v1+request).head(), "HTTP/1.1 400")
	assert.Equal(t, 200, r.get("/").status)
}
