package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
)

func TestForwardsRequestAndAnswerUnchanged(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(func(w http.ResponseWriter, req *http.Request) {
		w.Header()["Content-Type"] = nil
		w.Header().Set("Set-Cookie", "a=b")
		w.WriteHeader(http.StatusTeapot)
		echo("web")(w, req)
	}))
	r.route(toWeb)

	a := r.do("PUT", "/a%2Fb//c?x=1;y=%zz", strings.NewReader("hello"), "User-Agent: ", "Connection: X-Hop", "X-Hop: 1", "X-Kept: 1", "Expect: 100-continue")
	assert.Equal(t, http.StatusTeapot, a.status)
	assert.Equal(t, "a=b", a.header.Get("Set-Cookie"))
	assert.NotContains(t, a.header, "Content-Type")
	assert.Contains(t, a.seen.Header.Get("Cdn-Loop"), "routefeed-")
	a.seen.Header.Del("Cdn-Loop")
	assert.Equal(t, seen{Pod: "web", Proto: "HTTP/1.1", Host: "example.com", URI: "/a%2Fb//c?x=1;y=%zz", Body: "hello", Header: http.Header{
		"Content-Length": {"5"}, "X-Kept": {"1"}, "Expect": {"100-continue"},
		"X-Forwarded-For": {"127.0.0.1"}, "X-Forwarded-Host": {"example.com"}, "X-Forwarded-Proto": {"http"},
	}}, a.seen)
}

func TestOwnAnswers(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(echo("web")))
	r.service("empty")
	r.service("dead", r.deadPod())
	r.service("slow", r.pod(hang))
	at := func(path, rest string) string { return "matches: [{path: {value: " + path + "}}], " + rest }
	r.route(
		"matches: [{path: {value: /none}}]",
		at("/missing", "backendRefs: [{name: missing, port: 80}]"),
		at("/ungranted", "backendRefs: [{name: web, namespace: other, port: 80}]"),
		at("/weightless", "backendRefs: [{name: web, port: 80, weight: 0}]"),
		at("/extension", toWeb+", filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: a}}]"),
		at("/dead", "backendRefs: [{name: dead, port: 80}]"),
		at("/empty", "backendRefs: [{name: empty, port: 80}]"),
		at("/request", "backendRefs: [{name: slow, port: 80}], timeouts: {request: 20ms}"),
		at("/backend", "backendRefs: [{name: slow, port: 80}], timeouts: {backendRequest: 20ms}"),
	)
	for path, status := range map[string]int{
		"/": 404, "/none": 500, "/missing": 500, "/ungranted": 500, "/weightless": 500, "/extension": 500,
		"/dead": 502, "/empty": 503, "/request": 504, "/backend": 504,
	} {
		a := r.get(path)
		assert.Equal(t, status, a.status, path)
		assert.NotContains(t, a.text, "192.0.2.", path)
	}
	a, _ := r.raw("CONNECT example.com:443 HTTP/1.1\r\nHost: example.com\r\n\r\n")
	assert.Equal(t, http.StatusMethodNotAllowed, a.status)
}

func TestWeightsShareRequestsAndAnInvalidTargetKeepsItsShare(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(echo("web")))
	r.service("never", r.pod(echo("never")))
	r.route("backendRefs: [{name: never, port: 80, weight: 0}, {name: web, port: 80, weight: 3}, {name: missing, port: 80}]")
	counts := r.tally(800, "/")
	assert.InDelta(t, 600, counts["web"], 80) // over six standard deviations
	assert.Equal(t, 800-counts["web"], counts["500"])
}

func TestNothingInARequestSaysWhereToDial(t *testing.T) {
	r := newRig(t)
	other := r.pod(echo("other")) + ":8080"
	r.service("web", r.pod(echo("web")))
	r.route(toWeb)
	for _, head := range []string{
		"GET / HTTP/1.1\r\nHost: " + other,
		"GET http://" + other + "/ HTTP/1.1\r\nHost: example.com",
		"GET http:secret HTTP/1.1\r\nHost: example.com",
		"GET / HTTP/1.1\r\nHost: example.com\r\nX-Forwarded-Host: " + other,
		"GET / HTTP/1.0",
	} {
		a, _ := r.raw(head + "\r\n\r\n")
		assert.Equal(t, "web /", a.seen.Pod+" "+a.seen.URI, head)
	}
}

func TestExternalNamesAreFollowedOnlyWhenAllowed(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: ExternalName, externalName: db.example.com}}"
	r := newRig(t)
	r.Apply(service)
	r.route(toWeb)
	assert.Equal(t, 500, r.get("/").status)
	require.Len(t, r.Findings(), 1)
	assert.Equal(t, source.CodeUnsupported, r.Findings()[0].Code)

	r = newRig(t, proxy.WithExternalNames())
	server, _ := r.pods.Load(r.pod(echo("outside")) + ":8080")
	r.pods.Store("db.example.com:80", server)
	r.Apply(service)
	r.route(toWeb)
	assert.Equal(t, "outside", r.get("/").seen.Pod)
	assert.Empty(t, r.Findings())
}

func TestForwardedHeaders(t *testing.T) {
	claims := []string{"X-Forwarded-For: 203.0.113.9", "X-Forwarded-Host: shop.example.com", "X-Forwarded-Prefix: /p",
		"X-Real-Ip: 203.0.113.9", "Forwarded: for=203.0.113.9", "X_Forwarded_For: 203.0.113.9"}
	ask := func(trusted string) seen {
		r := newRig(t, proxy.WithTrustedProxies(netip.MustParsePrefix(trusted)))
		r.service("web", r.pod(echo("web")))
		r.service("office", r.pod(echo("office")))
		r.route(toWeb, "matches: [{headers: [{name: X-Real-Ip, value: 203.0.113.9}]}], backendRefs: [{name: office, port: 80}]")
		s := r.get("/", claims...).seen
		s.Header.Del("User-Agent")
		s.Header.Del("Cdn-Loop")
		return s
	}
	stranger := ask("10.0.0.0/8")
	assert.Equal(t, "web", stranger.Pod)
	assert.Equal(t, http.Header{"X-Forwarded-For": {"127.0.0.1"}, "X-Forwarded-Host": {"example.com"}, "X-Forwarded-Proto": {"http"}}, stranger.Header)

	trusted := ask("127.0.0.0/8")
	assert.Equal(t, "office", trusted.Pod)
	assert.Equal(t, "203.0.113.9, 127.0.0.1", trusted.Header.Get("X-Forwarded-For"))
	assert.Equal(t, "shop.example.com", trusted.Header.Get("X-Forwarded-Host"))
	assert.Equal(t, "for=203.0.113.9", trusted.Header.Get("Forwarded"))
}

func TestOnlyATrustedProxyChoosesTheScheme(t *testing.T) {
	for trusted, scheme := range map[string]string{"10.0.0.0/8": "http", "127.0.0.0/8": "https"} {
		r := newRig(t, proxy.WithTrustedProxies(netip.MustParsePrefix(trusted)))
		r.service("web", r.pod(echo("web")))
		r.route(toWeb) // on listeners for plain HTTP
		assert.Equal(t, scheme, r.get("/", "X-Forwarded-Proto: https").seen.Header.Get("X-Forwarded-Proto"))
	}
}

func TestNoRequestFailsWhileRoutesAndEndpointsChange(t *testing.T) {
	r := newRig(t)
	pods := []string{r.pod(echo("a")), r.pod(echo("b"))}
	r.service("web", pods[0])
	r.route(toWeb)
	var done atomic.Bool
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for !done.Load() {
				res, err := r.client.Get("http://" + r.address)
				if !assert.NoError(t, err) {
					return
				}
				_, _ = io.Copy(io.Discard, res.Body)
				res.Body.Close()
				assert.Equal(t, 200, res.StatusCode)
			}
		})
	}
	for i := range 80 { // enough backends for a sweep of the pools
		name := fmt.Sprint("web", i)
		r.service(name, pods...)
		r.route("backendRefs: [{name: " + name + ", port: 80}]")
		r.service(name, pods[i%2])
		assert.Equal(t, "ab"[i%2:i%2+1], r.get("/").seen.Pod)
	}
	done.Store(true)
	clients.Wait()
}

func TestOnlyTheLatestIdleConnectionsAreKept(t *testing.T) {
	r := newRig(t, proxy.WithIdleConnections(2))
	var rules []string
	for _, name := range []string{"a", "b", "c"} {
		r.service(name, r.pod(func(w http.ResponseWriter, req *http.Request) { _, _ = io.WriteString(w, req.RemoteAddr) }))
		rules = append(rules, "matches: [{path: {value: /"+name+"}}], backendRefs: [{name: "+name+", port: 80}]")
	}
	r.route(rules...)
	a, b := r.get("/a").text, r.get("/b").text
	assert.Equal(t, a, r.get("/a").text)
	r.get("/c")
	assert.Equal(t, a, r.get("/a").text)
	assert.NotEqual(t, b, r.get("/b").text)
}

func BenchmarkForward(b *testing.B) {
	r := newRig(b)
	r.service("web", r.pod(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") }))
	r.route(toWeb)
	req := httptest.NewRequest(http.MethodGet, "/", nil)
	b.ReportAllocs() // with those of the backend and the recorder
	for b.Loop() {
		w := httptest.NewRecorder()
		if r.proxy.ServeHTTP(w, req); w.Code != http.StatusOK {
			b.Fatal(w.Body)
		}
	}
}
