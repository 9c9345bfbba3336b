package proxy_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/websocket"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source/reach"
)

var echoSocket = websocket.Handler(func(c *websocket.Conn) { _, _ = io.Copy(c, c) }).ServeHTTP

func openSocket(t *testing.T, address string) *websocket.Conn {
	socket, err := websocket.Dial("ws://"+address+"/", "", "http://example.com")
	require.NoError(t, err)
	t.Cleanup(func() { socket.Close() })
	return socket
}

func assertEchoes(t *testing.T, w io.Writer, r io.Reader) {
	t.Helper()
	_, err := io.WriteString(w, "ping")
	require.NoError(t, err)
	got := make([]byte, 4)
	_, err = io.ReadFull(r, got)
	require.NoError(t, err)
	assert.Equal(t, "ping", string(got))
}

func TestWebSocketOutlastsTimeouts(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	r := newRig(t)
	r.serviceOf("kubernetes.io/h2c", "web", r.pod(echoSocket))
	r.service("slow", r.pod(hang))
	const timeouts = ", timeouts: {request: 2s, backendRequest: 2s}"
	r.route(toWeb+timeouts, "matches: [{path: {value: /slow}}], backendRefs: [{name: slow, port: 80}]"+timeouts)
	socket := openSocket(t, r.address)
	require.Equal(t, 504, r.get("/slow").status) // so the socket's time is up too
	assertEchoes(t, socket, socket)
}

func TestNoOtherUpgradeIsPassedOn(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/unasked" {
			w.Header().Set("Connection", "Upgrade")
			w.Header().Set("Upgrade", "h2c")
			w.WriteHeader(http.StatusSwitchingProtocols)
		}
		echo("web")(w, req)
	}))
	r.route(toWeb)
	s := r.get("/", "Connection: Upgrade", "Upgrade: h2c").seen
	assert.Equal(t, "web", s.Pod)
	assert.NotContains(t, s.Header, "Upgrade")
	assert.Equal(t, 502, r.get("/unasked", "Connection: Upgrade", "Upgrade: h2c").status)
}

func TestTheBackendChoosesItsProtocol(t *testing.T) {
	r := newRig(t)
	pod := r.pod(echo("web"))
	r.route(toWeb)
	for _, h2c := range []bool{false, true} {
		r.client = newClient(t, h2c)
		r.serviceOf("", "web", pod)
		assert.Equal(t, "HTTP/1.1", r.get("/").seen.Proto)
		r.serviceOf("kubernetes.io/h2c", "web", pod)
		assert.Equal(t, "HTTP/2.0", r.get("/").seen.Proto)
	}
	// The rig's policy shows only once the Service changes, as it does here.
	r.governed(reach.Policy{Scheme: reach.GRPC}, pod)
	assert.Equal(t, "HTTP/2.0", r.get("/").seen.Proto)
}

// echoStream answers each part of the body as it comes, and ends with a trailer.
func echoStream(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex()
	for part := make([]byte, 4); control.Flush() == nil; {
		if _, err := io.ReadFull(r.Body, part); err != nil {
			break
		}
		_, _ = w.Write(part)
	}
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
}

func assertStreams(t *testing.T, r *rig, path string, headers ...string) {
	body, send := io.Pipe()
	res, err := r.client.Do(r.request("POST", path, body, headers...))
	require.NoError(t, err)
	assertEchoes(t, send, res.Body)
	assertEchoes(t, send, res.Body)
	send.Close()
	assert.Empty(t, read(t, res).text)
	assert.Equal(t, "0", res.Trailer.Get("Grpc-Status"))
}

func TestStreamsBothWaysOverHTTP1(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(echoStream))
	r.route(toWeb)
	assertStreams(t, r, "/")
}

func TestGRPC(t *testing.T) {
	const grpc = "Content-Type: application/grpc+proto"
	r := newRig(t)
	r.client = newClient(t, true)
	r.service("web", r.pod(func(w http.ResponseWriter, req *http.Request) {
		assert.Equal(t, "HTTP/2.0 trailers", req.Proto+" "+req.Header.Get("Te"))
		echoStream(w, req)
	}))
	r.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: GRPCRoute, metadata: {name: app}, spec: {parentRefs: [{name: edge}], rules: [
 {matches: [{method: {service: shop.Cart}}], ` + toWeb + `}, {matches: [{method: {service: shop.Gone}}], backendRefs: [{name: gone, port: 80}]}]}}`)
	assertStreams(t, r, "/shop.Cart/Watch", grpc, "Te: trailers")
	for path, status := range map[string]string{"/shop.Other/Get": "12", "/shop.Gone/Get": "14"} {
		a := r.do("POST", path, strings.NewReader("x"), grpc)
		assert.Equal(t, 200, a.status)
		assert.Equal(t, status, a.header.Get("Grpc-Status"))
	}
}

func TestAClientThatStallsInItsBodyIsTimedOutAndDropped(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(hang))
	for _, rule := range []string{"timeouts: {request: 20ms}", "timeouts: {backendRequest: 20ms}", "timeouts: {backendRequest: 20ms}, retry: {attempts: 2}"} {
		r.route(toWeb + ", " + rule)
		a, res := r.raw("POST / HTTP/1.1\r\nHost: example.com\r\nContent-Length: 100\r\n\r\nonly a part")
		assert.Equal(t, 504, a.status, rule)
		assert.True(t, res.Close, "or the rest of the body would be taken for the next request")
	}
}

func TestAMalformedBodyIsTheClientsFault(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(hang))
	r.route(toWeb)
	a, res := r.raw("POST / HTTP/1.1\r\nHost: example.com\r\nTransfer-Encoding: chunked\r\n\r\nno size\r\n")
	assert.Equal(t, 400, a.status)
	assert.True(t, res.Close)
}

func TestServerLimitsHeaders(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out timeouts")
	}
	r := newRig(t)
	r.service("web", r.pod(echo("web")))
	r.route(toWeb)
	assert.Equal(t, 200, r.get("/", "X-Big: "+strings.Repeat("a", 60<<10)).status)
	assert.Equal(t, 431, r.get("/", "X-Big: "+strings.Repeat("a", 80<<10)).status)

	address, _ := serve(t, &proxy.Server{Handler: r.proxy, HeaderTimeout: 10 * time.Millisecond})
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(25*time.Second)))
	_, err = io.ReadAll(conn)
	assert.NoError(t, err, "a silent client is dropped")
}

func TestServerDrainsWebSockets(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(echoSocket))
	r.route(toWeb)
	address, stop := serve(t, &proxy.Server{Handler: r.proxy, DrainTimeout: time.Hour})
	socket, stopped := openSocket(t, address), make(chan struct{})
	go func() {
		stop()
		close(stopped)
	}()
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err != nil
	}, feedtest.Patience, time.Millisecond)
	assertEchoes(t, socket, socket)
	select {
	case <-stopped:
		t.Fatal("the server has not waited")
	default:
	}
	socket.Close()
	<-stopped
}

func TestServerCutsOffWhatOutlastsTheDraining(t *testing.T) {
	r := newRig(t)
	// A client that does not read blocks the copy towards it.
	r.service("web", r.pod(websocket.Handler(func(c *websocket.Conn) { _, _ = io.Copy(c, zeros{}) }).ServeHTTP))
	r.route(toWeb)
	address, stop := serve(t, &proxy.Server{Handler: r.proxy, DrainTimeout: 200 * time.Millisecond})
	socket := openSocket(t, address)
	stop()
	require.NoError(t, socket.SetDeadline(time.Now().Add(feedtest.Patience)))
	_, err := io.Copy(io.Discard, socket)
	var netErr net.Error
	assert.False(t, errors.As(err, &netErr) && netErr.Timeout(), "the socket is still open")
}
