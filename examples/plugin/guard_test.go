package main

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	josejwt "github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/routefeed-plugin/jwt"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
)

// A shop has a Gateway, a pod that echoes the path and the user, and an issuer of tokens.
type shop struct {
	*testing.T
	gateway, base, rule, token string
}

func newShop(t *testing.T) *shop {
	public, private, _ := ed25519.GenerateKey(nil)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: private}, nil)
	require.NoError(t, err)
	token, err := josejwt.Signed(signer).Claims(josejwt.Claims{
		Issuer: "login", Audience: []string{"shop"}, Subject: "user-1", Expiry: josejwt.NewNumericDate(time.Now().Add(time.Hour)),
	}).Serialize()
	require.NoError(t, err)
	rule, err := json.Marshal(jwt.Rule{Issuer: "login", Audience: "shop", Keys: []jose.JSONWebKey{{Key: public}}})
	require.NoError(t, err)
	pod := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.URL.Path, " ", r.Header["X-User"], r.Header["X_user"])
	}))
	t.Cleanup(pod.Close)

	s := &shop{T: t, gateway: freeAddress(t), rule: string(rule), token: token}
	s.base = fmt.Sprintf(`
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: example.com/edge}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
 spec: {gatewayClassName: edge, listeners: [{name: web, protocol: HTTP, port: %s}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {ports: [{port: 80, targetPort: %s}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: shop, labels: {kubernetes.io/service-name: shop}},
 addressType: IPv4, ports: [{port: %[2]s}], endpoints: [{addresses: [127.0.0.1]}]}
---
{apiVersion: example.com/v1, kind: JWTPolicy, metadata: {name: staff}, spec: %s}
---
`, portOf(s.gateway), portOf(pod.Listener.Addr().String()), rule)
	return s
}

func freeAddress(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, l.Close())
	return l.Addr().String()
}

func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }

func (s *shop) file(text string) string {
	path := filepath.Join(s.TempDir(), "file.yaml")
	require.NoError(s, os.WriteFile(path, []byte(text), 0o600))
	return path
}

const login = "{type: ExtensionRef, extensionRef: {group: example.com, kind: JWTPolicy, name: staff}}"

func (s *shop) route(filters string) string {
	return s.file(s.base + `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: shop},
 spec: {parentRefs: [{name: edge}], hostnames: [shop.test], rules: [{filters: [` + filters + `], backendRefs: [{name: shop, port: 80}]}]}}`)
}

func (s *shop) ingress(annotations string) string {
	return s.file(s.base + `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop, annotations: {` + annotations + `}},
 spec: {rules: [{host: shop.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop, port: {number: 80}}}}]}}]}}`)
}

func (s *shop) withPlugins() *routefeed.Registry {
	r := plugins.Registry()
	require.NoError(s, register(r))
	return r
}

func (s *shop) ask(args ...string) (code int, output string) {
	var out strings.Builder
	return command.Run(s.Context(), s.withPlugins(), args, command.Streams{Out: &out, Err: s.Output()}), out.String()
}

// start runs the command until the test ends, and returns the file with its log.
func (s *shop) start(r *routefeed.Registry, args ...string) string {
	log, err := os.Create(filepath.Join(s.TempDir(), "log"))
	require.NoError(s, err)
	ctx, stop := context.WithCancel(context.Background())
	code := make(chan int)
	go func() { code <- command.Run(ctx, r, args, command.Streams{Out: io.Discard, Err: log}) }()
	s.Cleanup(func() {
		stop()
		assert.Zero(s, <-code, args)
		assert.NoError(s, log.Close())
	})
	return log.Name()
}

// get returns the status and the body, once the address answers.
func (s *shop) get(address, host, path, token string) (answer string) {
	require.EventuallyWithT(s, func(c *assert.CollectT) {
		r, err := http.NewRequest(http.MethodGet, "http://"+address+path, nil)
		require.NoError(c, err)
		r.Host, r.Close = cmp.Or(host, address), true
		r.Header = http.Header{"Authorization": {"Bearer " + token}, "X-User": {"forged"}, "X_user": {"forged"}, "Connection": {"X-User"}}
		res, err := http.DefaultClient.Do(r)
		require.NoError(c, err)
		defer res.Body.Close()
		body, err := io.ReadAll(res.Body)
		require.NoError(c, err)
		answer = fmt.Sprint(res.StatusCode, " ", strings.TrimSpace(string(body)))
	}, time.Minute, 10*time.Millisecond)
	return answer
}

func (s *shop) assertEnforced(address string) {
	s.Helper()
	assert.Equal(s, "401 a valid bearer token is needed", s.get(address, "shop.test", "/cart", "none"))
	assert.Equal(s, "200 /cart [user-1] []", s.get(address, "shop.test", "/cart", s.token))
}

const refused = "500 the route has a guard that cannot be applied"

func TestEveryModeOfTheProxyEnforcesTheGuard(t *testing.T) {
	for name, args := range map[string]func(s *shop) []string{
		"Gateway mode": func(s *shop) []string {
			return []string{"proxy", "-f", s.route(login), "--controller-name", "example.com/edge", "--address", "127.0.0.1"}
		},
		"Gateway mode with a config": func(s *shop) []string {
			return []string{"proxy", "-f", s.route(login), "--config", "example/feed.yaml", "--controller-name", "example.com/edge", "--address", "127.0.0.1"}
		},
		"one address": func(s *shop) []string { return []string{"proxy", "-f", s.route(login), "--listen", s.gateway} },
		"the sink gateway": func(s *shop) []string {
			return []string{"run", "--config", s.file(fmt.Sprintf(`{version: 1, sources: [{type: manifest, config: {paths: [%q]}}],
 sinks: [{type: gateway, config: {controllerName: example.com/edge, address: 127.0.0.1}}]}`, s.route(login)))}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.start(s.withPlugins(), args(s)...)
			s.assertEnforced(s.gateway)
		})
	}
}

func TestAValkeyReaderNeedsThePlugin(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs valkey-server")
	}
	s, store := newShop(t), freeAddress(t)
	server := exec.Command("valkey-server", "--bind", "127.0.0.1", "--port", portOf(store), "--save", "", "--dir", t.TempDir())
	require.NoError(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", store)
		return err == nil && conn.Close() == nil
	}, time.Minute, 10*time.Millisecond)
	valkey := fmt.Sprintf("{type: valkey, config: {url: 'valkey://%s'}}", store)
	read := func(r *routefeed.Registry) (address, log string) {
		address = freeAddress(t)
		return address, s.start(r, "run", "--config", s.file(fmt.Sprintf("{version: 1, sources: [%s], sinks: [{type: proxy, config: {listen: %q}}]}", valkey, address)))
	}
	s.start(s.withPlugins(), "run", "--config", s.file(fmt.Sprintf("{version: 1, sources: [{type: manifest, config: {paths: [%q]}}], sinks: [%s]}", s.route(login), valkey)))

	with, _ := read(s.withPlugins())
	s.assertEnforced(with)

	without, log := read(plugins.Registry())
	assert.Equal(t, refused, s.get(without, "shop.test", "/cart", s.token))
	text, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.Contains(t, string(text), "forwards no request that is behind JWTPolicy staff: it has no handler for example.com/jwt")
}

func TestTheToolsShowTheGuard(t *testing.T) {
	const words = "a JWT from login for shop (JWTPolicy staff)"
	s := newShop(t)
	guarded := s.route(login)

	code, output := s.ask("explain", "-f", guarded, "shop.test/cart")
	assert.Zero(t, code)
	assert.Contains(t, output, "-> shop:80 behind "+words)

	code, output = s.ask("check", "-f", guarded, "--fail-on", "note")
	assert.Zero(t, code, output)

	code, output = s.ask("diff", guarded, s.route(""))
	assert.Equal(t, 1, code)
	assert.Regexp(t, `^access: GET http://shop.test\S*\n  - default/shop:80 behind a JWT`, output)

	page := freeAddress(t)
	s.start(s.withPlugins(), "ui", "-f", guarded, "--listen", page)
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, s.get(page, "", "/api/v1/explain?url="+url.QueryEscape("shop.test/cart"), ""), words)
	}, time.Minute, 10*time.Millisecond)
}

func TestTheDialect(t *testing.T) {
	s := newShop(t)
	annotation := "acme.example.com/jwt: '" + s.rule + "'"
	serve := func(file string, more ...string) string {
		address := freeAddress(t)
		s.start(s.withPlugins(), append([]string{"proxy", "--listen", address, "-f", file}, more...)...)
		return address
	}
	read := serve(s.ingress(annotation+", acme.example.com/strip-prefix: /v1"), "--dialect", "acme")
	s.assertEnforced(read)
	assert.Equal(t, "200 /cart [user-1] []", s.get(read, "shop.test", "/v1/cart", s.token))

	assert.Equal(t, refused, s.get(serve(s.ingress(annotation)), "shop.test", "/", s.token), "without --dialect")
	assert.Equal(t, refused, s.get(serve(s.ingress("acme.example.com/allow-countries: NZ"), "--dialect", "acme"), "shop.test", "/", s.token))

	code, output := s.ask("diff", "--dialect", "acme", s.ingress(annotation), s.route(login))
	assert.Zero(t, code, output)
	_, output = s.ask("check", "--dialect", "acme", "-f", s.ingress("acme.example.com/pod-port: '1'"))
	assert.Contains(t, output, "has no TCP port that leads to the pods' port 1")
}
