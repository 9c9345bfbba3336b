package routepolicy_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/routepolicy"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/sink/proxy/builtin"
	"github.com/routefeed/routefeed/sink/proxy/externallogin"
	"github.com/routefeed/routefeed/source/kinds"
)

type scene struct {
	*feedtest.Feed
	*memory.Table
	proxy *proxy.Proxy
}

type served struct {
	sink.Sink
	proxy *proxy.Proxy
}

func (s served) Needs() sink.Needs { return s.proxy.Needs() }

// newScene has the Services a, b and login, whose pods say who they are and what they have got.
func newScene(t *testing.T) *scene {
	servers, objects := map[string]string{}, "{apiVersion: v1, kind: Secret, metadata: {name: users, namespace: shop}, stringData: {auth: 'ann:{PLAIN}pw'}}"
	for i, name := range []string{"a", "b", "login"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if name == "login" {
				w.Header().Set("X-User", "ann")
				if r.Header.Get("Authorization") == "" {
					w.WriteHeader(http.StatusTeapot)
				}
			}
			fmt.Fprint(w, name, " ", r.Method, " ", r.Host, r.RequestURI, " ", r.Header.Get("X-User"), string(body))
		}))
		t.Cleanup(server.Close)
		servers[fmt.Sprintf("198.51.100.%d:80", i+1)] = server.Listener.Addr().String()
		objects += fmt.Sprintf(`
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s, namespace: shop}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, namespace: shop, labels: {kubernetes.io/service-name: %[1]s}},
 addressType: IPv4, ports: [{port: 80}], endpoints: [{addresses: [198.51.100.%[2]d]}]}`, name, i+1)
	}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, servers[address])
	}
	s := &scene{Table: memory.New()}
	s.proxy = proxy.New(s.Table, proxy.WithDialer(dial), proxy.WithLogger(slog.New(slog.DiscardHandler)), proxy.WithHandlers(builtin.Handlers(externallogin.Client{Dial: dial})...))
	t.Cleanup(s.proxy.Close)
	s.Feed = feedtest.Start(t, routefeed.Resolve(routepolicy.New(), s.proxy.Resolver()), routefeed.To(served{s.Table, s.proxy}))
	s.Assume(kinds.Gateway, true)
	s.Feed.Apply(objects)
	return s
}

func (s *scene) route(rule string) {
	s.Feed.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: shop, namespace: shop}, spec: {parentRefs: [{name: edge}], rules: [{` + rule + `}]}}`)
}

func (s *scene) policy(spec string) {
	s.Feed.Apply(`{apiVersion: routefeed.dev/v1alpha1, kind: RoutePolicy, metadata: {name: staff, namespace: shop}, spec: {` + spec + `}}`)
}

// post comes from 192.0.2.1.
func (s *scene) post(body string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodPost, "http://h/x?q", strings.NewReader(body)), httptest.NewRecorder()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	s.proxy.ServeHTTP(w, r)
	return w
}

const (
	toA = "backendRefs: [{name: a, port: 80}]"
	ann = "Authorization: Basic YW5uOnB3"
)

func TestRoutePolicies(t *testing.T) {
	const target = "targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: shop}], "
	s := newScene(t)
	for spec, want := range map[string][]int{
		"addresses: {allow: [192.0.2.0/24]}":                                             {200, 200},
		"addresses: {deny: [192.0.2.1]}":                                                 {403, 403},
		"basicLogin: {secret: {name: users}}":                                            {401, 200},
		"externalLogin: {service: {name: login, port: 80}}":                              {500, 200},
		"rates: [{requests: 1, seconds: 3600}]":                                          {200, 429},
		"body: {maxBytes: 1}":                                                            {413, 413},
		"addresses: {allow: [nonsense]}":                                                 {500, 500},
		"addresses: {allow: [], deny: [10.0.0.1]}":                                       {500, 500},
		"adresses: {deny: [10.0.0.1]}":                                                   {500, 500},
		"basicLogin: {secret: {name: users, namespace: hr}}":                             {500, 500},
		"anyOf: {addresses: {allow: [10.0.0.0/8]}, basicLogin: {secret: {name: users}}}": {401, 200},
	} {
		s.route(toA)
		s.policy(target + spec)
		assert.Equal(t, want, []int{s.post("ab").Code, s.post("ab", ann).Code}, "%s, by targetRefs", spec)
		s.policy(spec)
		assert.Equal(t, http.StatusOK, s.post("").Code)
		s.route("filters: [{type: ExtensionRef, extensionRef: {group: routefeed.dev, kind: RoutePolicy, name: staff}}], " + toA)
		assert.Equal(t, want, []int{s.post("ab").Code, s.post("ab", ann).Code}, "%s, by an ExtensionRef", spec)
	}
}

func TestExternalAuth(t *testing.T) {
	const filter = "filters: [{type: ExternalAuth, externalAuth: {protocol: %s, backendRef: {name: %s, port: 80}, http: {path: /check}, forwardBody: {maxSize: 2}}}], " + toA
	s := newScene(t)
	s.route(fmt.Sprintf(filter, "HTTP", "login"))
	refused := s.post("ab", "X-User: root")
	assert.Equal(t, "418 login POST h/check/x?q ab", fmt.Sprint(refused.Code, " ", refused.Body))
	assert.Equal(t, "a POST h/x?q annab", s.post("ab", ann, "X-User: root").Body.String())
	assert.Equal(t, http.StatusRequestEntityTooLarge, s.post("abc", ann).Code)
	for _, rule := range []string{fmt.Sprintf(filter, "GRPC", "login"), fmt.Sprintf(filter, "HTTP", "missing")} {
		s.route(rule)
		assert.Equal(t, http.StatusInternalServerError, s.post("", ann).Code, rule)
	}
}

func TestSessionPersistenceKeepsTheTarget(t *testing.T) {
	const split = ", backendRefs: [{name: a, port: 80}, {name: b, port: 80}]"
	s := newScene(t)
	for settings, session := range map[string]func(http.Header) string{
		"{type: Header, sessionName: X-Session}": func(h http.Header) string { return "X-Session: " + h.Get("X-Session") },
		"{absoluteTimeout: 1h}":                  func(h http.Header) string { return "Cookie: " + strings.Split(h.Get("Set-Cookie"), ";")[0] },
	} {
		s.route("sessionPersistence: " + settings + split)
		first := s.post("")
		for range 30 {
			assert.Equal(t, first.Body.String(), s.post("", session(first.Header())).Body.String(), settings)
		}
	}
}
