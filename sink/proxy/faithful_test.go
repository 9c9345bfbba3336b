package proxy_test

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
)

// A wire is a connection that a test speaks on by hand.
type wire struct {
	net.Conn
	*bufio.Reader
	t testing.TB
}

func connect(t testing.TB, address, text string) wire {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(feedtest.Patience)))
	w := wire{conn, bufio.NewReader(conn), t}
	w.say(text)
	return w
}

func (w wire) Read(b []byte) (int, error) { return w.Reader.Read(b) }

func (w wire) say(text string) { _, _ = io.WriteString(w.Conn, text) }

// head reads up to an empty line, or the end.
func (w wire) head() (text string) {
	for !strings.HasSuffix(text, "\r\n\r\n") {
		line, err := w.ReadString('\n')
		if text += line; err != nil {
			break
		}
	}
	return text
}

// rawPod returns the IP address of a pod that runs serve for each connection.
func (r *rig) rawPod(serve func(wire)) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r.t, err)
	r.t.Cleanup(func() { l.Close() })
	go func() {
		for c, err := l.Accept(); err == nil; c, err = l.Accept() {
			go func() {
				defer c.Close()
				serve(wire{c, bufio.NewReader(c), r.t})
			}()
		}
	}()
	ip := r.deadPod()
	r.pods.Store(ip+":8080", l.Addr().String())
	return ip
}

const getRoot = "GET / HTTP/1.1\r\nHost: example.com\r\n"

func TestThePathGoesOutAsSpelled(t *testing.T) {
	r := newRig(t)
	pod := r.pod(echo("web"))
	r.route(toWeb)
	for _, protocol := range []string{"", "kubernetes.io/h2c"} {
		r.serviceOf(protocol, "web", pod)
		for _, c := range []string{"/a/plus%2bplus.txt", "/%7Euser/%61.txt", "/user/idp|123", "/t/{id}/^a", "/g%2Fp/a|b", "//a/%61?", "/é",
			"/a%28b%29", "/%5Bid%5D.js", "/%21%27%2A", "/(a)['*']",
			"/x/../%61 /a", "/%61/%2e/b /a/b", "/admin#x /admin%23x", `/admin\x /admin%5Cx`} {
			sent, want, changes := strings.Cut(c, " ")
			if !changes {
				want = sent
			}
			a, _ := r.raw("GET " + sent + " HTTP/1.1\r\nHost: example.com\r\n\r\n")
			assert.Equal(t, want, a.seen.URI, protocol)
		}
	}
}

func TestRewritesAndRedirectsKeepTheEscapesOfReservedCharacters(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(echo("web")))
	const replaced = "path: {type: ReplacePrefixMatch, replacePrefixMatch: /new}"
	r.route("matches: [{path: {value: /rewritten}}], filters: [{type: URLRewrite, urlRewrite: {"+replaced+"}}], "+toWeb,
		"filters: [{type: RequestRedirect, requestRedirect: {"+replaced+"}}]")
	assert.Equal(t, "/new/%5Bid%5D%20%281%29", r.get("/rewritten/%5Bid%5D%20%281%29").seen.URI)
	assert.Equal(t, "http://example.com/new/%5Bid%5D", r.get("/%5Bid%5D").header.Get("Location"))
}

func TestAnAnswerWithoutABodyMayDeclareALength(t *testing.T) {
	r := newRig(t)
	pod := r.pod(func(w http.ResponseWriter, req *http.Request) {
		status, _ := strconv.Atoi(req.URL.Path[1:])
		w.Header().Set("Content-Length", "99")
		w.WriteHeader(status)
	})
	r.serviceOf("kubernetes.io/h2c", "web", pod)
	r.route(toWeb)
	r.client = newClient(t, true)
	w := connect(t, r.address, "")
	for _, status := range []int{204, 304, 204} {
		assert.Equal(t, status, r.get(fmt.Sprint("/", status)).status)
		w.say(fmt.Sprint("GET /", status, " HTTP/1.1\r\nHost: example.com\r\n\r\n"))
		assert.Contains(t, w.head(), fmt.Sprint("HTTP/1.1 ", status), "the connection is kept")
	}
}

func TestTrailersOutlastADeclaredLength(t *testing.T) {
	r := newRig(t)
	r.serviceOf("kubernetes.io/h2c", "web", r.pod(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "2")
		w.Header().Set("Trailer", "Sum")
		_, _ = io.WriteString(w, "hi")
		w.Header().Set("Sum", "1")
	}))
	r.route(toWeb)
	a, res := r.raw(getRoot + "\r\n")
	assert.Equal(t, "hi", a.text)
	assert.Equal(t, "1", res.Trailer.Get("Sum"))
}

func TestAnAnswerThatBreaksOffDoesNotLookWholeInHTTP10(t *testing.T) {
	seen := make(entries, 1)
	r := newRig(t, proxy.WithObservers(seen))
	r.service("web", r.rawPod(func(w wire) {
		w.head()
		w.say("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\na part\r\n")
	}))
	r.route(toWeb)
	_, err := io.ReadAll(connect(t, r.address, "GET / HTTP/1.0\r\nHost: example.com\r\n\r\n"))
	require.ErrorIs(t, err, syscall.ECONNRESET)
	assert.Equal(t, "the backend broke off", (<-seen).Failure)
}

func TestTheProxysOwnAnswerReachesAClientThatIsStillSending(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out timeouts")
	}
	r := newRig(t)
	const post = "POST /unrouted HTTP/1.1\r\nHost: example.com\r\n"
	for _, rest := range []string{"Content-Length: 100\r\n\r\na part", "Content-Length: 100000\r\n\r\na part", "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n"} {
		assert.Regexp(t, "(?s)^HTTP/1.1 404.*Connection: close", connect(t, r.address, post+rest).head(), rest)
	}
	w := connect(t, r.address, "")
	for range 2 {
		w.say(post + "Content-Length: 3\r\n\r\nall")
		res, err := http.ReadResponse(w.Reader, nil)
		require.NoError(t, err)
		assert.Equal(t, 404, read(t, res).status)
		assert.False(t, res.Close, "a whole body keeps the connection")
	}
}

func TestASlowAnswerStreams(t *testing.T) {
	r := newRig(t)
	step := make(chan struct{})
	r.service("web", r.rawPod(func(w wire) {
		w.head()
		for _, part := range []string{"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n", "first\n"} {
			w.say(part)
			<-step
		}
	}))
	r.route(toWeb)
	w := connect(t, r.address, getRoot+"\r\n")
	assert.Equal(t, "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n", w.head())
	step <- struct{}{}
	assert.NotContains(t, w.head(), "Link")
	step <- struct{}{}
	line, _ := w.ReadString('\n')
	assert.Equal(t, "first\n", line)
	close(step)
}

func TestAPartOfAChunkIsNotHeldBack(t *testing.T) {
	r := newRig(t)
	parts := make(chan string, 1)
	r.service("web", r.rawPod(func(w wire) {
		w.head()
		w.say("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + <-parts)
		w.head()
	}))
	r.route(toWeb)
	for part, want := range map[string]string{"10": "", "100\r\n": "", "100\r\nfirst": "first", "5\r\nfirst\r\n5\r\n": "first", "5\r\nfirst\r\n0\r\n": "first"} {
		parts <- part
		w := connect(t, r.address, getRoot+"\r\n")
		res, err := http.ReadResponse(w.Reader, nil)
		require.NoError(t, err, part)
		got, _ := io.ReadAll(io.LimitReader(res.Body, int64(len(want))))
		assert.Equal(t, want, string(got), part)
		w.Close()
	}
}

func TestExpectIsTheBackendsToAnswer(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/closed" {
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			_, _ = io.Copy(io.Discard, req.Body)
		}
	}))
	r.route(toWeb)
	const rest = " HTTP/1.1\r\nHost: example.com\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\n"
	// After a second the proxy takes the backend for one that ignores Expect, which a slow machine can bring about.
	assert.Eventually(t, func() bool {
		return strings.HasPrefix(connect(t, r.address, "PUT /closed"+rest).head(), "HTTP/1.1 401")
	}, feedtest.Patience, time.Millisecond)
	w := connect(t, r.address, "PUT /open"+rest)
	assert.Equal(t, "HTTP/1.1 100 Continue\r\n\r\n", w.head())
	w.say("hello")
	assert.Contains(t, w.head(), "HTTP/1.1 200")

	r.client = newClient(t, true)
	r.client.Transport.(*http.Transport).ExpectContinueTimeout = feedtest.Patience
	overHTTP2 := func(path string) (status int, asked bool) {
		var continued atomic.Bool
		req := r.request("PUT", path, strings.NewReader("hello"), "Expect: 100-continue")
		res, err := r.client.Do(req.WithContext(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { continued.Store(true) }})))
		require.NoError(t, err)
		return read(t, res).status, continued.Load()
	}
	assert.Eventually(t, func() bool {
		status, asked := overHTTP2("/closed")
		return status == 401 && !asked
	}, feedtest.Patience, time.Millisecond)
	status, asked := overHTTP2("/open")
	assert.Equal(t, 200, status)
	assert.True(t, asked)
}

func TestAContinueIsNotLostToTheAnswerBehindIt(t *testing.T) {
	r := newRig(t)
	r.service("web", r.rawPod(func(w wire) {
		w.head()
		w.say("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 5\r\n\r\n")
		_, _ = io.CopyN(w.Conn, w, 5)
	}))
	r.route(toWeb)
	for range 30 {
		w := connect(t, r.address, "PUT / HTTP/1.1\r\nHost: example.com\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\n")
		require.Equal(t, "HTTP/1.1 100 Continue\r\n\r\n", w.head())
		w.say("hello")
	}
	w := connect(t, r.address, "PUT / HTTP/1.1\r\nHost: example.com\r\nContent-Length: 5\r\n\r\n")
	assert.Contains(t, w.head(), "HTTP/1.1 200", "a client that has not asked gets none")
}

func TestAnEarlyRefusalReachesAClientThatSendsAllBeforeItReads(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out timeouts")
	}
	r := newRig(t)
	r.service("web", r.rawPod(func(w wire) {
		w.head()
		w.say("HTTP/1.0 413 Too Large\r\nContent-Length: 0\r\n\r\n")
	}))
	r.route(toWeb)
	for _, connection := range []string{"close", "keep-alive"} {
		w := connect(t, r.address, "POST / HTTP/1.1\r\nHost: example.com\r\nConnection: "+connection+"\r\nContent-Length: 20000000\r\n\r\n")
		_, err := io.CopyN(w.Conn, zeros{}, 20e6)
		require.NoError(t, err)
		assert.Contains(t, w.head(), "HTTP/1.1 413")
	}
}

func TestNoFilterKeepsAConnectionWhoseBodyIsUnread(t *testing.T) {
	r := newRig(t)
	r.service("web", r.rawPod(func(w wire) {
		w.head()
		w.say("HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n")
		_, _ = io.Copy(io.Discard, w)
	}))
	for _, edit := range []string{"set: [{name: Connection, value: keep-alive}]", "remove: [Connection]"} {
		r.route(toWeb + ", filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {" + edit + "}}]")
		w := connect(t, r.address, "POST / HTTP/1.1\r\nHost: example.com\r\nContent-Length: 1000\r\n\r\nthe start")
		assert.Regexp(t, "(?s)^HTTP/1.1 401.*Connection: close", w.head(), edit)
	}
}

func TestALateBodyOfA204ReachesNoOtherRequest(t *testing.T) {
	r := newRig(t)
	r.service("web", r.rawPod(func(w wire) {
		w.head()
		w.say("HTTP/1.1 204 No Content\r\nTransfer-Encoding: chunked\r\n\r\n")
		w.head()
		w.say("0\r\n\r\n")
	}))
	r.route(toWeb)
	assert.Equal(t, map[string]int{"204": 2}, r.tally(2, "/"))
}

func TestUpgrades(t *testing.T) {
	r := newRig(t)
	r.service("web", r.rawPod(func(w wire) {
		head := w.head()
		_, protocol, asked := strings.Cut(head, "\r\nUpgrade: ")
		if protocol, _, _ = strings.Cut(protocol, "\r"); !asked {
			w.say("HTTP/1.1 400 Bad Request\r\n\r\n")
			return
		}
		w.say("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: " + protocol + "\r\nSec-WebSocket-Accept: x\r\n\r\n" + head)
		rest, _ := io.ReadAll(w)
		w.say("got " + string(rest))
	}))
	r.route(toWeb)
	ask := func(protocol string) wire {
		return connect(t, r.address, getRoot+"Connection: keep-alive, Upgrade\r\nUpgrade: "+protocol+"\r\nSec-WebSocket-Key: k\r\n\r\n")
	}
	for _, protocol := range []string{"websocket", "SPDY/3.1", "tailscale-control-protocol"} {
		w := ask(protocol)
		assert.Contains(t, w.head(), "Sec-WebSocket-Accept: x", protocol)
		assert.Contains(t, w.head(), "Sec-WebSocket-Key: k")
		w.say("all")
		require.NoError(t, w.Conn.(*net.TCPConn).CloseWrite())
		assert.Equal(t, "got all", w.head(), "the other way outlasts the end of one")
	}
	for _, protocol := range []string{"H2C", "websocket, h2c", "websocket\r\nUpgrade: h2c", "h2c-14", "HTTP/2.0", "TLS/1.2", "x h2c"} {
		assert.Contains(t, ask(protocol).head(), "HTTP/1.1 400", protocol)
	}
}

func TestAnUpgradeMayHaveABody(t *testing.T) {
	r := newRig(t)
	switched := make(chan bool)
	r.service("web", r.rawPod(func(w wire) {
		w.head()
		w.say("HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
		switched <- true
		_, _ = io.Copy(w.Conn, w)
	}))
	r.route(toWeb)
	for range 10 {
		w := connect(t, r.address, "POST / HTTP/1.1\r\nHost: example.com\r\nConnection: Upgrade\r\nUpgrade: tcp\r\nContent-Length: 2\r\n\r\n")
		<-switched
		w.say("{}then\r\n\r\n")
		require.Contains(t, w.head(), "HTTP/1.1 101")
		assert.Equal(t, "{}then\r\n\r\n", w.head())
		w.Close()
	}
}

func TestALoginKeepsItsOwnConnection(t *testing.T) {
	r := newRig(t, proxy.WithTrustedProxies(netip.MustParsePrefix("127.0.0.0/8")))
	var open atomic.Int32
	login := func(w wire) {
		open.Add(1)
		defer open.Add(-1)
		user := "nobody"
		for req, err := http.ReadRequest(w.Reader); err == nil; req, err = http.ReadRequest(w.Reader) {
			if _, name, ok := strings.Cut(req.Header.Get("Authorization"), " "); ok {
				user = name
			}
			w.say("HTTP/1.1 204 No Content\r\nUser: " + user + "\r\n\r\n")
		}
	}
	r.service("web", r.rawPod(login), r.rawPod(login))
	r.route(toWeb)
	ann, bob := connect(t, r.address, getRoot+"Authorization: NTLM ann\r\n\r\n"), connect(t, r.address, getRoot+"Authorization: Negotiate bob\r\n\r\n")
	for range 3 {
		assert.Contains(t, ann.head(), "User: ann")
		assert.Contains(t, bob.head(), "User: bob")
		assert.Equal(t, "nobody", r.get("/").header.Get("User"))
		ann.say(getRoot + "X-Forwarded-For: 203.0.113.9\r\n\r\n" + getRoot + "\r\n")
		assert.Contains(t, ann.head(), "User: nobody", "another client of the same balancer")
		bob.say(getRoot + "\r\n")
	}
	ann.head()
	bob.head()
	ann.Close()
	bob.Close()
	r.proxy.CloseIdleConnections()
	assert.Eventually(t, func() bool { return open.Load() == 0 }, feedtest.Patience, time.Millisecond)
}

func TestALoginKeepsItsTargetAndConnectionInEitherVersion(t *testing.T) {
	for _, protocol := range []string{"", "kubernetes.io/h2c"} {
		r := newRig(t)
		var users sync.Map // by connection
		login := func(w http.ResponseWriter, req *http.Request) {
			connection := fmt.Sprint(req.RemoteAddr, req.Context().Value(http.LocalAddrContextKey))
			if _, name, ok := strings.Cut(req.Header.Get("Authorization"), " "); ok {
				users.Store(connection, name)
			}
			user, _ := users.Load(connection)
			w.Header().Set("User", fmt.Sprint(user))
			w.Header().Set("Keep-Alive", "timeout=0") // at which any other connection is dropped
		}
		r.serviceOf(protocol, "web", r.pod(login))
		r.serviceOf(protocol, "other", r.pod(login))
		r.route("backendRefs: [{name: web, port: 80}, {name: other, port: 80}]")
		ann := connect(t, r.address, getRoot+"Authorization: NTLM ann\r\n\r\n")
		// Under another server, a login's connection is used once.
		r.proxy.ServeHTTP(httptest.NewRecorder(), r.request("GET", "/", nil, "Authorization: NTLM bob"))
		for range 20 {
			require.Contains(t, ann.head(), "User: ann", protocol)
			require.Equal(t, "<nil>", r.get("/").header.Get("User"), protocol)
			ann.say(getRoot + "\r\n")
		}
		ann.head()
	}
}

func TestALoginsClientLosesItsConnectionWithTheBackend(t *testing.T) {
	r := newRig(t)
	r.service("web", r.rawPod(func(w wire) {
		_, rest, _ := strings.Cut(w.head(), "NTLM ")
		connection, _, _ := strings.Cut(rest, "\r")
		w.say("HTTP/1.1 204 No Content\r\nConnection: " + connection + "\r\n\r\n")
	}))
	r.route(toWeb)
	for _, connection := range []string{"close", "keep-alive"} {
		w := connect(t, r.address, getRoot+"Authorization: NTLM "+connection+"\r\n\r\n")
		assert.Equal(t, connection == "close", strings.Contains(w.head(), "Connection: close"))
		assertClosed(t, w)
	}
}

func TestManyEndpointsReuseTheirConnections(t *testing.T) {
	r := newRig(t)
	var clients sync.Map
	server, _ := r.pods.Load(r.pod(func(_ http.ResponseWriter, req *http.Request) { clients.Store(req.RemoteAddr, true) }) + ":8080")
	var pods []string
	for i := range 300 {
		pods = append(pods, fmt.Sprintf("10.0.%d.%d", i/200, 1+i%200))
		r.pods.Store(pods[i]+":8080", server)
	}
	r.service("web", pods...)
	r.route(toWeb)
	assert.Equal(t, map[string]int{"200": 900}, r.tally(900, "/"))
	connections := 0
	for range clients.Range {
		connections++
	}
	assert.Equal(t, 300, connections)
}

// grpcRig has an h2c client, and a GRPCRoute to a pod.
func grpcRig(t *testing.T, pod func(*rig) string) *rig {
	r := newRig(t)
	r.client = newClient(t, true)
	r.service("web", pod(r))
	r.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: GRPCRoute, metadata: {name: app}, spec: {parentRefs: [{name: edge}], rules: [{` + toWeb + `}]}}`)
	return r
}

// call opens a stream whose client never ends its side, and has its first message echoed.
func (r *rig) call(path string) *http.Response {
	body, send := io.Pipe()
	r.t.Cleanup(func() { send.Close() })
	go func() { _, _ = io.WriteString(send, "ping") }()
	res, err := r.client.Do(r.request("POST", path, body, "Content-Type: application/grpc"))
	if assert.NoError(r.t, err) {
		r.t.Cleanup(func() { res.Body.Close() })
		_, err = io.ReadFull(res.Body, make([]byte, 4))
		assert.NoError(r.t, err)
	}
	return res
}

func TestManyStreamsOnOneConnectionPassABackendsLimit(t *testing.T) {
	r := grpcRig(t, func(r *rig) string {
		server := httptest.NewUnstartedServer(http.HandlerFunc(echoStream))
		server.Config.Protocols, server.Config.HTTP2 = new(http.Protocols), &http.HTTP2Config{MaxConcurrentStreams: 100}
		server.Config.Protocols.SetUnencryptedHTTP2(true)
		server.Start()
		return r.adopt(server)
	})
	transport := r.client.Transport.(*http.Transport)
	conn, err := transport.NewClientConn(t.Context(), "http", r.address)
	require.NoError(t, err)
	defer conn.Close()
	r.client.Transport = conn
	var calls sync.WaitGroup
	for range 300 {
		calls.Go(func() { r.call("/a.B/C") })
	}
	calls.Wait()
}

func TestAGRPCServerThatEndsFirstOrDies(t *testing.T) {
	die := make(chan struct{})
	r := grpcRig(t, func(r *rig) string {
		return r.pod(func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Content-Type", "application/grpc")
			_, _ = io.CopyN(w, req.Body, 4)
			_ = http.NewResponseController(w).Flush()
			if req.URL.Path == "/a.B/Die" {
				<-die
				panic(http.ErrAbortHandler)
			}
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", "10")
		})
	})
	ended, died := r.call("/a.B/End"), r.call("/a.B/Die")
	close(die)
	for status, res := range map[string]*http.Response{"10": ended, "14": died} {
		read(t, res)
		assert.Equal(t, status, res.Trailer.Get("Grpc-Status"))
	}
}

func TestAGRPCServerThatAgesItsConnectionsFailsNoCall(t *testing.T) {
	var served atomic.Int32
	var connections sync.Map
	r := grpcRig(t, func(r *rig) string {
		return r.pod(func(w http.ResponseWriter, req *http.Request) {
			message, _ := io.ReadAll(req.Body)
			if connections.Store(req.RemoteAddr, true); served.Add(1)%50 == 0 {
				w.Header().Set("Connection", "close") // which net/http turns into a GOAWAY
			}
			_, _ = w.Write(message)
		})
	})
	var callers sync.WaitGroup
	for caller := range 4 {
		callers.Go(func() {
			for i := range 50 {
				message := fmt.Sprint(caller, "/", i)
				// A call's length is not declared.
				res, err := r.client.Do(r.request("POST", "/a.B/C", io.MultiReader(strings.NewReader(message)), "Content-Type: application/grpc"))
				if assert.NoError(t, err) {
					assert.Equal(t, message, read(t, res).text)
				}
			}
		})
	}
	callers.Wait()
	assert.EqualValues(t, 200, served.Load(), "no call is served twice")
	used := 0
	for range connections.Range {
		used++
	}
	assert.Greater(t, used, 1)
}

func TestARequestThatGoAwayTurnsDownIsSentAgain(t *testing.T) {
	for _, c := range []struct {
		size int
		rule string
	}{{3, ""}, {200 << 10, ""}, {4 << 20, ""}, {200 << 10, ", retry: {attempts: 1}"}, {200 << 10, ", filters: [" + mirrorTo("copy", "percent: 100") + "]"}} {
		r, size := newRig(t), c.size
		r.service("copy", r.pod(echo("copy")))
		good := r.pod(echo("web"))
		server, _ := r.pods.Load(good + ":8080")
		var pod atomic.Value
		pod.Store(r.rawPod(func(w wire) {
			const window = 1 << 20
			r.pods.Store(pod.Load().(string)+":8080", server)
			_, _ = w.Discard(len(http2.ClientPreface))
			frames := http2.NewFramer(w.Conn, w)
			_ = frames.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: window})
			_ = frames.WriteWindowUpdate(0, window)
			left := min(size, window)
			for f, err := frames.ReadFrame(); err == nil; f, err = frames.ReadFrame() {
				if data, ok := f.(*http2.DataFrame); ok {
					if left -= len(data.Data()); left == 0 {
						_ = frames.WriteGoAway(0, http2.ErrCodeNo, nil)
					}
				}
			}
		}))
		r.serviceOf("kubernetes.io/h2c", "web", pod.Load().(string))
		r.route(toWeb + c.rule)
		body := strings.Repeat("x=1", size)[:size]
		var sent io.Reader = strings.NewReader(body)
		if c.rule != "" {
			sent = io.MultiReader(sent) // with its length known, it would not be kept for them at all
		}
		a := r.do("POST", "/", sent)
		assert.Equal(t, 200, a.status, c)
		assert.Zero(t, strings.Compare(body, a.seen.Body), c)
	}
}

func TestALoginOutlastsAChallengeThatComesBeforeTheEndOfTheBody(t *testing.T) {
	r := newRig(t)
	challenged := make(chan bool, 2)
	r.service("web", r.rawPod(func(w wire) {
		w.head()
		w.say("HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n")
		challenged <- true
		_, _ = w.Discard(4 << 20)
		w.head()
		w.say("HTTP/1.1 204 No Content\r\n\r\n")
	}))
	r.route(toWeb)
	w := connect(t, r.address, "POST / HTTP/1.1\r\nHost: example.com\r\nAuthorization: NTLM 1\r\nContent-Length: 4194304\r\n\r\n")
	<-challenged
	w.say(strings.Repeat("x", 4<<20))
	assert.Contains(t, w.head(), "HTTP/1.1 401")
	w.say(getRoot + "Authorization: NTLM 2\r\n\r\n")
	assert.Contains(t, w.head(), "HTTP/1.1 204")
}

func TestWhatComesBackToTheProxyEnds(t *testing.T) {
	r := newRig(t)
	self := r.deadPod()
	r.pods.Store(self+":8080", r.address)
	r.service("self", self)
	copies := make(chan int, 8)
	r.service("relay", r.pod(func(w http.ResponseWriter, req *http.Request) {
		to := map[string]string{"/mirrored": "/mirrored", "/login": "/app"}[req.URL.Path]
		a := r.get(to, "Cdn-Loop: "+req.Header.Get("Cdn-Loop"))
		if w.WriteHeader(a.status); to == "/mirrored" {
			copies <- a.status
		}
	}))
	r.service("web", r.pod(echo("web")))
	at := func(path, to string) string {
		return "matches: [{path: {value: " + path + "}}], backendRefs: [{name: " + to + ", port: 80}]"
	}
	r.route(at("/same", "self"), at("/login", "relay"), at("/app", "web"), at("/mirrored", "web")+", filters: ["+mirrorTo("relay", "")+"]",
		at("/grows", "self")+", filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /grows/more}}}]")
	for path, status := range map[string]int{"/same": 508, "/grows": 508, "/login": 200, "/mirrored": 200} {
		assert.Equal(t, status, r.get(path).status, path)
	}
	assert.Equal(t, 508, <-copies)
}

func TestALoopIsNotRetried(t *testing.T) {
	r := newRig(t)
	var tries atomic.Int32
	r.service("web", r.pod(func(w http.ResponseWriter, _ *http.Request) {
		tries.Add(1)
		w.WriteHeader(http.StatusLoopDetected)
	}))
	r.route(toWeb + ", retry: {attempts: 3, codes: [508]}")
	assert.Equal(t, 508, r.get("/").status)
	assert.EqualValues(t, 1, tries.Load())
}

func TestBehindABalancerThatEndsTLS(t *testing.T) {
	r := newRig(t, proxy.WithTrustedProxies(netip.MustParsePrefix("192.0.2.0/24")), proxy.WithOffloading(func(l *source.Listener) bool { return l.Name == "open" }))
	r.service("web", r.pod(echo("web")))
	r.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge}, spec: {gatewayClassName: edge, listeners: [
 {name: http, port: 8080, protocol: HTTP},
 {name: open, hostname: open.test, port: 8443, protocol: HTTPS, tls: {certificateRefs: [{name: a}]}},
 {name: checked, hostname: checked.test, port: 8443, protocol: HTTPS, tls: {certificateRefs: [{name: a}]}}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: plain}, spec: {parentRefs: [{name: edge, sectionName: http}], rules: [
 {filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]},
 {matches: [{path: {value: /old}}], filters: [{type: RequestRedirect, requestRedirect: {path: {type: ReplaceFullPath, replaceFullPath: /new}}}]}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: secure}, spec: {parentRefs: [{name: edge, port: 8443}], rules: [{` + toWeb + `}]}}`)
	for _, c := range [][4]string{
		{"a.test/old", "", "", "302 http://a.test:8080/new"},
		{"a.test/old", "https", "", "302 https://a.test/new"},
		{"a.test:9443/old", "HTTPS, http", "", "302 https://a.test:9443/new"},
		{"a.test/old", "https", "444", "302 https://a.test:444/new"},
		{"open.test/", "http", "80", "302 https://open.test/"},
		{"a.test/old", "https", "80", "302 https://a.test/new"},
		{"open.test/", "https", "443", "200 "},
		{"open.test/", "https", "80", "200 "},
		{"open.test/", "https", "8443", "200 "},
		{"open.test:8443/", "https", "", "200 "},
		{"checked.test/", "https", "", "508 "},
		{"a.test/", "https", "", "508 "},
	} {
		w, req := httptest.NewRecorder(), httptest.NewRequest("GET", "http://"+c[0], nil)
		req.Header = http.Header{"X-Forwarded-Proto": {c[1]}, "X-Forwarded-Port": {c[2]}}
		r.proxy.ServeIn(memory.Scope{Scheme: "http", Port: 8080}, w, req)
		assert.Equal(t, c[3], fmt.Sprint(w.Code, " ", w.Header().Get("Location")), c)
	}
}

func TestTheNearestEndpointsAreUsed(t *testing.T) {
	const near, far = ", zone: a", ", zone: b"
	hint := func(zone string) string { return ", hints: {forZones: [{name: " + zone + "}]}" }
	for _, c := range []struct{ service, one, two, want string }{
		{"", near, far, "one two"},
		{"trafficDistribution: PreferClose,", near, far, "one"},
		{"trafficDistribution: PreferSameZone,", near + ", conditions: {ready: false}", far, "two"},
		{"trafficDistribution: PreferSameZone,", near + hint("b"), far + hint("a"), "two"},
		{"", hint("a"), "", "one two"},
		{"", hint("b"), hint("c"), "one two"},
		{"ipFamilies: [IPv6, IPv4],", "", "", "six"},
	} {
		r := newRig(t, proxy.WithZone("a"))
		six, _ := r.pods.Load(r.pod(echo("six")) + ":8080")
		r.pods.Store("[2001:db8::1]:8080", six)
		const slice = "\n---\n{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, ports: [{port: 8080}], metadata: {labels: {kubernetes.io/service-name: web}, name: "
		r.Apply("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {" + c.service + " ports: [{port: 80}]}}" +
			slice + "four}, addressType: IPv4, endpoints: [{addresses: [" + r.pod(echo("one")) + "]" + c.one + "}, {addresses: [" + r.pod(echo("two")) + "]" + c.two + "}]}" +
			slice + "six}, addressType: IPv6, endpoints: [{addresses: ['2001:db8::1']}]}")
		r.route(toWeb)
		assert.ElementsMatch(t, strings.Fields(c.want), slices.Collect(maps.Keys(r.tally(4, "/"))), c)
	}
}

func TestAnExternalNameIsReachedAtItsTargetPort(t *testing.T) {
	r := newRig(t, proxy.WithExternalNames())
	server, _ := r.pods.Load(r.pod(echo("outside")) + ":8080")
	r.pods.Store("db.example.com:9001", server)
	r.Apply("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: ExternalName, externalName: db.example.com, ports: [{port: 80, targetPort: 9001}]}}")
	r.route(toWeb)
	assert.Equal(t, "outside", r.get("/").seen.Pod)
}
