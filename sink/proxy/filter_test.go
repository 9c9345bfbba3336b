package proxy_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
)

func TestHeaderFiltersOfTheRouteAndThenTheTarget(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(echo("web")))
	r.route(`filters: [
  {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: x-set, value: route}], add: [{name: x-add, value: route}], remove: [user-agent]}},
  {type: ResponseHeaderModifier, responseHeaderModifier: {set: [{name: x-out, value: route}], remove: [content-type]}}],
 backendRefs: [{name: web, port: 80, filters: [
  {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: host, value: inner.example.com}], add: [{name: x-add, value: target}]}}]}]`)
	a := r.get("/", "X-Set: client", "X-Add: client")
	assert.Equal(t, []string{"route"}, a.seen.Header["X-Set"])
	assert.Equal(t, []string{"client", "route", "target"}, a.seen.Header["X-Add"])
	assert.NotContains(t, a.seen.Header, "User-Agent")
	assert.Equal(t, "inner.example.com", a.seen.Host)
	assert.Equal(t, "route", a.header.Get("X-Out"))
	assert.NotContains(t, a.header, "Content-Type")
}

func TestRedirects(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		filter   string
		port     int32
		status   int
		location string
	}{
		{"hostname: new.example.com", 0, 302, "http://new.example.com:1234/old/x?q=1"},
		{"hostname: new.example.com", 80, 302, "http://new.example.com/old/x?q=1"},
		{"statusCode: 308", 8080, 308, "http://example.com:8080/old/x?q=1"},
		{"scheme: https", 8080, 302, "https://example.com/old/x?q=1"},
		{"port: 81, path: {type: ReplacePrefixMatch, replacePrefixMatch: /new}", 80, 302, "http://example.com:81/new/x?q=1"},
	} {
		r.route("matches: [{path: {value: /old}}], filters: [{type: RequestRedirect, requestRedirect: {" + c.filter + "}}]")
		w := httptest.NewRecorder()
		r.proxy.ServeIn(memory.Scope{Port: c.port}, w, httptest.NewRequest("GET", "http://example.com:1234/y/../old/x?q=1", nil))
		assert.Equal(t, c.status, w.Code, c.filter)
		assert.Equal(t, c.location, w.Header().Get("Location"), c.filter)
	}
}

func TestRewrite(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(echo("web")))
	r.route(toWeb + `, matches: [{path: {value: /old}}],
 filters: [{type: URLRewrite, urlRewrite: {hostname: inner.example.com, path: {type: ReplacePrefixMatch, replacePrefixMatch: /new}}}]`)
	s := r.get("/old/a%2fb?q=1").seen
	assert.Equal(t, "inner.example.com/new/a%2Fb?q=1", s.Host+s.URI)
	assert.Equal(t, "example.com", s.Header.Get("X-Forwarded-Host"))
}

func TestCORS(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		echo("web")(w, req)
	}))
	r.route(toWeb + `, filters: [{type: CORS, cors: {allowOrigins: ["https://a.example.com:443", "https://*.example.org"],
 allowMethods: ["*"], allowHeaders: [x-a, x-b], exposeHeaders: [x-c], allowCredentials: true, maxAge: 60}}]`)

	a := r.do("OPTIONS", "/", nil, "Origin: https://a.example.com", "Access-Control-Request-Method: PUT")
	a.header.Del("Date")
	assert.Equal(t, http.StatusNoContent, a.status)
	assert.Equal(t, http.Header{
		"Access-Control-Allow-Origin": {"https://a.example.com"}, "Access-Control-Allow-Credentials": {"true"},
		"Access-Control-Allow-Methods": {"PUT"}, "Access-Control-Allow-Headers": {"x-a, x-b"},
		"Access-Control-Expose-Headers": {"x-c"}, "Access-Control-Max-Age": {"60"}, "Vary": {"Origin", "Access-Control-Request-Method"},
	}, a.header)
	assert.Equal(t, "web", r.do("OPTIONS", "/", nil, "Origin: https://a.example.com").seen.Pod, "no preflight")

	for origin, allowed := range map[string]bool{
		"https://a.example.com": true, "https://x.example.org": true, "https://x.y.example.org": true,
		"http://a.example.com": false, "https://a.example.com:8443": false, "https://example.org": false, "https://.example.org": false,
		"https://notexample.org": false, "https://x.example.org.example.net": false, "https://example.net/.example.org": false, "null": false,
	} {
		var want []string
		if allowed {
			want = []string{origin}
		}
		assert.Equal(t, want, r.get("/", "Origin: "+origin).header["Access-Control-Allow-Origin"], origin)
	}

	r.service("web")
	a = r.get("/", "Origin: https://a.example.com")
	assert.Equal(t, 503, a.status)
	assert.Equal(t, "https://a.example.com", a.header.Get("Access-Control-Allow-Origin"), "a script can read the proxy's own answer")
}

func mirrorTo(name, share string) string {
	return "{type: RequestMirror, requestMirror: {backendRef: {name: " + name + ", port: 80}, " + share + "}}"
}

func TestMirrorsGetTheRequestAndCannotHoldItUp(t *testing.T) {
	r := newRig(t, proxy.WithBodyBuffer(10))
	copies, release := make(chan seen, 10), make(chan struct{})
	defer close(release)
	r.service("web", r.pod(echo("web")))
	r.service("copy", r.pod(func(_ http.ResponseWriter, req *http.Request) {
		copies <- see("copy", req)
		<-release
	}))
	r.route(toWeb + ", filters: [{type: URLRewrite, urlRewrite: {hostname: inner.example.com}}, " + mirrorTo("missing", "") + ", " + mirrorTo("copy", "") + "]")

	for _, body := range []string{"far too long for the buffer", "", "short"} {
		for _, reader := range []io.Reader{strings.NewReader(body), io.MultiReader(strings.NewReader(body))} { // with and without a length
			require.Equal(t, body, r.do("POST", "/x", reader).seen.Body)
			if len(body) <= 10 {
				c := <-copies
				assert.Equal(t, "inner.example.com/x "+body, c.Host+c.URI+" "+c.Body)
			}
		}
	}
	assert.Empty(t, copies)
}

func TestMirrorTakesItsShare(t *testing.T) {
	r := newRig(t)
	var quarter, none atomic.Int64
	r.service("web", r.pod(echo("web")))
	r.service("quarter", r.pod(func(http.ResponseWriter, *http.Request) { quarter.Add(1) }))
	r.service("none", r.pod(func(http.ResponseWriter, *http.Request) { none.Add(1) }))
	r.route(toWeb + ", filters: [" + mirrorTo("quarter", "fraction: {numerator: 1, denominator: 4}") + ", " + mirrorTo("none", "percent: 0") + "]")
	r.tally(400, "/")
	require.Eventually(t, func() bool { return quarter.Load() > 45 }, feedtest.Patience, time.Millisecond)
	assert.Less(t, quarter.Load(), int64(160))
	assert.Zero(t, none.Load())
}
