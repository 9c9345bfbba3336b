package nginx_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/kinds"
)

func (s *stage) status(t testing.TB, target string, more ...func(*question)) int {
	q := question{Host: "h", Target: target, Headers: map[string]string{}}
	for _, change := range more {
		change(&q)
	}
	return s.ask(t, q).status
}

func from(address string) func(*question) { return func(q *question) { q.Source = address } }

func with(name, value string) func(*question) { return func(q *question) { q.Headers[name] = value } }

// to returns a dialer that leads to one server, whatever the address.
func to(t *testing.T, server *httptest.Server) dialer {
	t.Cleanup(server.Close)
	return func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
}

func TestDefaultsLeaveATableItsTargets(t *testing.T) {
	f := start(t)
	f.Put(ingress("a", "Prefix h/a a"), ingress("b", "proxy-body-size: 100m", "Prefix h/b b"), ingress("c", "proxy-body-size: 1k", "Prefix h/c c"))
	for path, want := range map[string][]string{"/a": {"a"}, "//a": {"a"}, "/b": {"b"}, "/c": nil} {
		names, _ := f.Table.Get("h", path)
		assert.Equal(t, want, names, path)
	}
	for _, filter := range f.Match("http://h/a").Filters {
		assert.True(t, filter.IsDefault(), filter.Policy.Text)
	}
}

func TestLimits(t *testing.T) {
	s := newStage(t, pods(t))
	s.Apply(backends("a"))
	limited := []string{"limit-rpm: 1", "limit-burst-multiplier: 2", "limit-allowlist: 10.0.0.0/8", "Prefix h/a a", "Prefix h/b a"}
	s.Put(ingress("a", limited...))
	admitted := func(path, client string) (n int) {
		for range 10 {
			if status := s.status(t, path, from(client)); status == http.StatusOK {
				n++
			} else {
				assert.Equal(t, http.StatusServiceUnavailable, status)
			}
		}
		return n
	}
	assert.Equal(t, 3, admitted("/a", "192.0.2.1"), "the burst, and the one that is due")
	assert.Zero(t, admitted("/b", "192.0.2.1"), "the paths of an Ingress share a count")
	assert.Equal(t, 3, admitted("/a", "192.0.2.2"))
	assert.Equal(t, 10, admitted("/a", "10.0.0.1"))
	s.Put(ingress("a", append(limited, "Prefix h/c a")...))
	assert.Zero(t, admitted("/c", "192.0.2.1"), "the count outlives a change")
}

func TestConnectionLimit(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	s := newStage(t, to(t, httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			arrived <- struct{}{}
			<-release
		}
	}))))
	s.Apply(backends("a"))
	s.Put(ingress("a", "limit-connections: 1", "Prefix h/ a"))
	var slow sync.WaitGroup
	slow.Go(func() { s.status(t, "/slow") })
	<-arrived
	assert.Equal(t, []int{503, 200}, []int{s.status(t, "/"), s.status(t, "/", from("192.0.2.2"))})
	close(release)
	slow.Wait()
	assert.Equal(t, http.StatusOK, s.status(t, "/"))
}

func TestASecretIsFollowedAndNeverShown(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: users, namespace: shop}, stringData: {auth: 'ann:{PLAIN}%s'}}"
	first, second := with("Authorization", "Basic YW5uOmZpcnN0"), with("Authorization", "Basic YW5uOnNlY29uZA==")
	s := newStage(t, pods(t))
	s.Apply(backends("a") + "\n---\n" + fmt.Sprintf(secret, "first"))
	s.Put(ingress("a", "auth-type: basic", "auth-secret: users", "Prefix h/ a"))
	assert.Equal(t, []int{200, 401}, []int{s.status(t, "/", first), s.status(t, "/", second)})
	s.Apply(fmt.Sprintf(secret, "second"))
	assert.Equal(t, []int{401, 200}, []int{s.status(t, "/", first), s.status(t, "/", second)})
	encoded, err := json.Marshal(s.Claims())
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprintf("%s %+v %v", encoded, s.Match("http://h/").Filters, s.Findings()), "PLAIN")
	s.Delete(kinds.Secret, "shop", "users")
	assert.Equal(t, http.StatusServiceUnavailable, s.status(t, "/", second))
}

func TestAURLReachesNothingOnTheInside(t *testing.T) {
	var dials atomic.Int64
	s := newStage(t, func(context.Context, string, string) (net.Conn, error) {
		dials.Add(1)
		return nil, errors.New("this dialer connects to nothing")
	})
	s.Apply(backends("a"))
	for _, host := range []string{"127.0.0.1:1", "localhost", "[::1]", "169.254.0.7"} {
		s.Put(ingress("a", "auth-url: http://"+host+"/", "Prefix h/ a"))
		assert.GreaterOrEqual(t, s.status(t, "/"), http.StatusNotFound, host)
	}
	s.Put(ingress("a", "auth-url: http://$host/check", "Prefix / a"))
	assert.Equal(t, http.StatusInternalServerError, s.status(t, "/", func(q *question) { q.Host = "198.51.100.7" }), "the client picks no login server")
	assert.Zero(t, dials.Load())

	s.Put(ingress("a", "auth-url: http://198.51.100.1/", "Prefix h/ a"))
	assert.Equal(t, http.StatusInternalServerError, s.status(t, "/"))
	assert.NotZero(t, dials.Load())
}

func TestALoginsHeadersAreNeverTheClients(t *testing.T) {
	s := newStage(t, pods(t))
	s.Apply(backends("a"))
	s.Put(ingress("a", "satisfy: any", "allowlist-source-range: 10.0.0.0/8", "auth-url: http://198.51.100.1:9009/", "auth-response-headers: X-User", "Prefix h/ a"))
	forged := map[string]string{"X-User": "root", "X_User": "root", "Connection": "X-User", "X-Auth-Reply": "X-User: ann"}
	for client, want := range map[string][]string{"10.0.0.1": nil, "192.0.2.1": {"ann"}} {
		got := s.ask(t, question{Host: "h", Source: client, Headers: forged})
		assert.Equal(t, "a", got.Backend)
		assert.Equal(t, want, got.Headers["X-User"])
		assert.NotContains(t, got.Headers, "X_user")
	}
}

func TestAClientCertificateGuardsTheWholeHost(t *testing.T) {
	ca := testcert.New(t, "ca")
	s := newStage(t, pods(t))
	s.Apply(backends("a") + fmt.Sprintf("\n---\n{apiVersion: v1, kind: Secret, metadata: {name: ca, namespace: vault}, stringData: {ca.crt: %q}}", ca.Certificate))
	s.Put(ingress("open", "created 1", "server-alias: alias", "Prefix h/open a", "Prefix other/ a"),
		ingress("strict", "created 2", "namespace vault", "auth-tls-secret: vault/ca", "auth-tls-match-cn: CN=ann$", "Prefix h/strict a"))
	ask := func(host string, ids ...testcert.Identity) (int, string) {
		r, w := question{Host: host, Target: "/open", Headers: map[string]string{"Ssl-Client-Subject-Dn": "CN=root"}}.request(t), httptest.NewRecorder()
		r.TLS = &tls.ConnectionState{ServerName: host}
		for _, id := range ids {
			r.TLS.PeerCertificates = []*x509.Certificate{id.Pair.Leaf}
		}
		s.proxy.ServeIn(memory.Scope{}, w, r)
		var got echo
		_ = json.Unmarshal(w.Body.Bytes(), &got) // a refusal has no echo
		return w.Code, got.Headers.Get("Ssl-Client-Subject-Dn")
	}
	for _, host := range []string{"h", "alias"} {
		status, subject := ask(host, ca.Issue(t, "ann"))
		assert.Equal(t, "200 CN=ann", fmt.Sprint(status, " ", subject))
		none, _ := ask(host)
		stranger, _ := ask(host, testcert.New(t, "ann"))
		other, _ := ask(host, ca.Issue(t, "bob"))
		assert.Equal(t, []int{400, 400, 403}, []int{none, stranger, other}, host)
	}
	status, _ := ask("other")
	assert.Equal(t, http.StatusOK, status)
}

func TestABackendIsVerifiedIfAsked(t *testing.T) {
	ca, me := testcert.New(t, "ca"), testcert.New(t, "proxy")
	server := httptest.NewUnstartedServer(pod("a"))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue(t, "a", "a.test").Pair}, ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	s := newStage(t, to(t, server))
	s.Apply(backends("a") + fmt.Sprintf("\n---\n{apiVersion: v1, kind: Secret, metadata: {name: tls, namespace: shop}, stringData: {ca.crt: %q, tls.crt: %q, tls.key: %q}}",
		ca.Certificate, me.Certificate, me.Key))
	verified := []string{"backend-protocol: HTTPS", "proxy-ssl-secret: shop/tls", "proxy-ssl-verify: on"}
	s.Put(ingress("good", append(verified, "proxy-ssl-name: a.test", "Prefix h/good a")...), ingress("other", append(verified, "proxy-ssl-name: b.test", "Prefix h/other a")...),
		ingress("nameless", "backend-protocol: HTTPS", "Prefix h/nameless a"))
	assert.Equal(t, []int{200, 502, 502}, []int{s.status(t, "/good"), s.status(t, "/other"), s.status(t, "/nameless")})
}

const pool = `
{apiVersion: v1, kind: Service, metadata: {name: pool, namespace: shop}, spec: {clusterIP: 198.51.100.9, ports: [{port: 9001}, {name: web, port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, namespace: shop, labels: {kubernetes.io/service-name: pool}},
 addressType: IPv4, ports: [{name: web, port: 901%[1]s}], endpoints: [{addresses: [198.51.100.1]}]}`

func TestASessionMovesOnlyWithItsEndpoint(t *testing.T) {
	s := newStage(t, pods(t))
	for _, n := range []string{"1", "2", "3"} {
		s.Apply(strings.ReplaceAll(fmt.Sprintf(pool, n), "{name: "+n, "{name: p"+n))
	}
	s.Put(ingress("a", "affinity: cookie", "session-cookie-name: r", "session-cookie-max-age: 60", "session-cookie-samesite: lax", "Prefix h/app pool"))
	first := s.ask(t, question{Scheme: "https", Host: "h", Target: "/app"})
	assert.Regexp(t, `^r=\S+; Path=/app; Expires=.*; Max-Age=60; HttpOnly; Secure; SameSite=Lax$`, first.header.Get("Set-Cookie"))
	cookie, _, _ := strings.Cut(first.header.Get("Set-Cookie"), ";")
	again := question{Host: "h", Target: "/app", Headers: map[string]string{"Cookie": cookie}}
	for range 6 {
		got := s.ask(t, again)
		assert.Equal(t, first.Backend, got.Backend)
		assert.Empty(t, got.header["Set-Cookie"])
	}
	s.Delete(kinds.EndpointSlice, "shop", first.Backend)
	moved := s.ask(t, again)
	assert.Equal(t, http.StatusOK, moved.status)
	assert.NotEqual(t, first.Backend, moved.Backend)
	assert.NotEmpty(t, moved.header["Set-Cookie"])

	s.Put(ingress("a", "upstream-hash-by: $arg_user", "Prefix h/ pool"))
	reached := map[string]bool{}
	for user := range 40 {
		q := question{Host: "h", Target: fmt.Sprint("/?user=", user)}
		backend := s.ask(t, q).Backend
		reached[backend] = true
		assert.Equal(t, backend, s.ask(t, q).Backend)
	}
	assert.Len(t, slices.Collect(maps.Keys(reached)), 2)
}

func TestServiceUpstreamAndMirror(t *testing.T) {
	seen := make(chan string, 2)
	server := to(t, httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- fmt.Sprint(r.Host, r.RequestURI, " ", string(body))
	})))
	var dialled sync.Map
	s := newStage(t, func(ctx context.Context, network, address string) (net.Conn, error) {
		dialled.Store(netip.MustParseAddrPort(address).String(), true)
		return server(ctx, network, address)
	})
	s.Apply(strings.ReplaceAll(fmt.Sprintf(pool, "1"), "{name: 1", "{name: p1"))
	s.Put(ingress("a", "service-upstream: true", "mirror-target: http://198.51.100.7/copy$request_uri", "mirror-host: shadow", "Prefix h/ pool"))
	assert.Equal(t, http.StatusOK, s.ask(t, question{Method: "POST", Host: "h", Target: "/a?b", BodyBytes: 2}).status)
	assert.ElementsMatch(t, []string{"h/a?b xx", "shadow/copy/a?b xx"}, []string{<-seen, <-seen})
	_, ok := dialled.Load("198.51.100.9:80")
	assert.True(t, ok, "the cluster IP")
}

func TestAPatternThatRunsOutOfTimeRefuses(t *testing.T) {
	s := newStage(t, pods(t))
	s.Apply(backends("a", "b"))
	s.Put(ingress("a", "use-regex: true", `Specific h/(?!x)(a|aa)+\1$ a`, "Prefix h/ b"))
	assert.Equal(t, []int{200, 500}, []int{s.status(t, "/aa"), s.status(t, "/"+strings.Repeat("a", 80)+"!")})
}
