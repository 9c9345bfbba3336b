package nginx_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/source/kinds"
)

func (s *stage) configure(data string) {
	s.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: controller, namespace: edge}, data: {" + data + "}}")
}

func TestTheConfigMapIsFollowed(t *testing.T) {
	s := newStage(t, pods(t), nginx.WithConfigMap("edge", "controller"))
	s.Apply(backends("a"))
	s.Put(ingress("a", "Prefix h/ a"), ingress("own", "allowlist-source-range: 192.0.2.0/24", "enable-global-auth: false", "Prefix h/own a"),
		ingress("secure", "tls s", "Prefix s/ a"))
	assert.Equal(t, http.StatusServiceUnavailable, s.status(t, "/"), "it may restrict access")

	s.configure("")
	assert.Equal(t, http.StatusOK, s.status(t, "/"))
	assert.Empty(t, problems(s.Feed))

	s.configure("whitelist-source-range: 10.0.0.0/8, block-cidrs: 192.0.2.9")
	assert.Equal(t, []int{200, 403, 200, 403}, []int{
		s.status(t, "/", from("10.0.0.1")), s.status(t, "/", from("192.0.2.1")), s.status(t, "/own", from("192.0.2.1")), s.status(t, "/own", from("192.0.2.9")),
	}, "an annotation replaces the list, but lifts no block")

	s.configure("global-auth-url: 'http://198.51.100.1:9009/'")
	denied := with("X-Auth-Status", "401")
	assert.Equal(t, []int{200, 401, 200}, []int{s.status(t, "/"), s.status(t, "/", denied), s.status(t, "/own", denied, from("192.0.2.1"))})

	s.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: more, namespace: edge}, data: {X-From: $host}}")
	s.configure("http-redirect-code: '301', hsts-max-age: '5', hsts-include-subdomains: 'false', proxy-body-size: '3', add-headers: edge/more, proxy-set-headers: edge/more, hide-headers: X-Powered-By")
	assert.Equal(t, http.StatusMovedPermanently, s.ask(t, question{Host: "s"}).status)
	assert.Equal(t, http.StatusRequestEntityTooLarge, s.ask(t, question{Method: "POST", Host: "h", BodyBytes: 4}).status)
	got := s.ask(t, question{Scheme: "https", Host: "s", Headers: map[string]string{"X-Reply": "X-Powered-By: x"}})
	assert.Equal(t, []string{"max-age=5", "s", "s", ""},
		[]string{got.header.Get("Strict-Transport-Security"), got.header.Get("X-From"), got.Headers.Get("X-From"), got.header.Get("X-Powered-By")})

	s.Delete(kinds.ConfigMap, "edge", "controller")
	assert.Equal(t, http.StatusServiceUnavailable, s.status(t, "/"))
}

func TestTheRealClient(t *testing.T) {
	s := newStage(t, pods(t), nginx.WithConfigMap("edge", "controller"))
	s.Apply(backends("a"))
	s.Put(ingress("a", "tls h", "allowlist-source-range: 192.0.2.0/24", "Prefix h/ a"))
	s.configure("use-forwarded-headers: 'true', proxy-real-ip-cidr: 10.0.0.0/8")
	via := func(peer, chain string) reply {
		return s.ask(t, question{Host: "h", Source: peer, Headers: map[string]string{"X-Forwarded-For": chain, "X-Forwarded-Proto": "https"}})
	}
	got := via("10.0.0.1", "203.0.113.1, 192.0.2.1, 10.0.0.2")
	assert.Equal(t, "200 192.0.2.1 192.0.2.1", fmt.Sprint(got.status, " ", got.Headers.Get("X-Real-Ip"), " ", got.Headers.Get("X-Forwarded-For")))
	assert.Equal(t, http.StatusForbidden, via("10.0.0.1", "192.0.2.1, 203.0.113.1").status, "the first entry is the client's own word")
	assert.Equal(t, http.StatusForbidden, via("10.0.0.1", "192.0.2.1, nonsense").status)
	assert.Equal(t, http.StatusPermanentRedirect, via("203.0.113.1", "192.0.2.1").status, "a stranger is not believed")
}

func TestKeysThatAreNotFollowed(t *testing.T) {
	s := newStage(t, pods(t), nginx.WithConfigMap("edge", "controller"))
	s.Apply(backends("a"))
	s.Put(ingress("a", "Prefix h/ a"))
	for data, want := range map[string]string{
		"worker-processes: '2', enable-modsecurity: 'false', use-gzip: 'false'": "200",
		"use-gzip: 'true'":                        "200 controller warning unmodelled data[use-gzip",
		"colour: blue":                            "200 controller warning unmodelled data[colour",
		"enable-modsecurity: 'true'":              "503 a error unapplied ; controller error invalid data[enable-modsecurity",
		"allowlist-source-ranges: 10.0.0.0/8":     "503 a error unapplied ; controller error invalid data[allowlist-source-ranges",
		"whitelist-source-range: 10.0.0.0/8 10.1": "503 a error unapplied ; controller error invalid data[whitelist-source-range",
		"global-auth-url: nonsense":               "503 a error unapplied ; controller error invalid data[global-auth-url",
	} {
		s.configure(data)
		assert.Equal(t, want, strings.TrimSpace(fmt.Sprint(s.status(t, "/"), " ", strings.Join(problems(s.Feed), "; "))), data)
	}
}

func TestTheControllersDefaultBackend(t *testing.T) {
	s := newStage(t, pods(t), nginx.WithDefaultBackend("shop", "errors"))
	s.Apply(backends("a", "errors"))
	s.Put(ingress("a", "created 1", "Prefix h/a a"), ingress("b", "created 2", "custom-http-errors: 503", "Prefix i/ a"))
	for _, q := range []question{{Host: "h"}, {Host: "unknown"}, {Host: "i", Headers: map[string]string{"X-Status": "503"}}} {
		assert.Equal(t, "errors", s.ask(t, q).Backend, q.Host)
	}
	s.Delete(kinds.Ingress, "shop", "a")
	assert.Equal(t, "errors", s.ask(t, question{Host: "unknown"}).Backend)
}
