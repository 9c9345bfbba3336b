package nginx_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

const asksLoginServer = "auth-url: http://198.51.100.1:9009/"

func TestAChoiceInAnotherCaseLiftsNoGuard(t *testing.T) {
	s := newStage(t, pods(t))
	s.Apply(backends("a"))
	for satisfy, want := range map[string]int{"any": http.StatusOK, "Any": http.StatusForbidden} {
		s.Put(ingress("a", "satisfy: "+satisfy, "allowlist-source-range: 10.0.0.0/8", asksLoginServer, "Prefix h/ a"))
		assert.Equal(t, want, s.status(t, "/", from("192.0.2.1")), satisfy)
	}
	for verify, open := range map[string]bool{"off": true, "Off": false, "OFF": false} {
		s.Put(ingress("a", "auth-tls-secret: shop/ca", "auth-tls-verify-client: "+verify, "Prefix h/ a"))
		assert.Equal(t, open, s.status(t, "/") == http.StatusOK, verify)
	}
}

func TestOnlyAKeyThatTheControllerTakesCachesALogin(t *testing.T) {
	s := newStage(t, pods(t))
	s.Apply(backends("a"))
	for key, want := range map[string]int{"$host$request_uri": http.StatusOK, "$host:$request_uri": http.StatusUnauthorized} {
		s.Put(ingress("a", asksLoginServer, "auth-cache-key: "+key, "Prefix h/ a"))
		assert.Equal(t, http.StatusOK, s.status(t, "/"), key)
		assert.Equal(t, want, s.status(t, "/", with("X-Auth-Status", "401")), key)
	}
}

func TestALoginWithABadMethodOrHeaderRefuses(t *testing.T) {
	s := newStage(t, pods(t))
	s.Apply(backends("a"))
	for line, want := range map[string]int{
		"auth-method: POST": 200, "auth-method: post": 503, "auth-response-headers: X-User, X_Mail": 200, "auth-response-headers: X-*": 503,
	} {
		s.Put(ingress("a", asksLoginServer, line, "Prefix h/ a"))
		assert.Equal(t, want, s.status(t, "/"), line)
	}
}

const staffOnly = `
---
{apiVersion: v1, kind: Secret, metadata: {name: users, namespace: shop}, stringData: {auth: 'ann:{PLAIN}first'}}
---
apiVersion: routefeed.dev/v1alpha1
kind: RoutePolicy
metadata: {name: staff, namespace: shop}
spec: {targetRefs: [{group: networking.k8s.io, kind: Ingress, name: guarded}], basicLogin: {secret: {name: users}}}`

func TestARoutePolicyHoldsForACanary(t *testing.T) {
	s := newStage(t, pods(t))
	s.Apply(backends("a", "canary") + staffOnly)
	s.Put(ingress("a", "Prefix h/ a"), ingress("guarded", "canary: true", "canary-by-header: X-New", "Prefix h/ canary"))
	assert.Equal(t, http.StatusOK, s.status(t, "/"))
	assert.Equal(t, http.StatusUnauthorized, s.status(t, "/", with("X-New", "always")))
	assert.Equal(t, "canary", s.ask(t, question{Host: "h", Headers: map[string]string{"X-New": "always", "Authorization": "Basic YW5uOmZpcnN0"}}).Backend)
}

func TestASlipDoesNotOpenThePathsOfARoutePolicy(t *testing.T) {
	s := newStage(t, pods(t))
	s.Apply(backends("a") + staffOnly)
	for _, lines := range [][]string{{"limit-rps: ten", "Prefix h/admin a"}, {"use-regex: true", "Specific h/admin( a"}} {
		s.Put(ingress("a", "Prefix h/ a"), ingress("guarded", lines...))
		assert.Equal(t, http.StatusOK, s.status(t, "/"), lines)
		assert.NotEqual(t, http.StatusOK, s.status(t, "/admin"), lines)
	}
}

func TestASecretThatCannotBeUsedIsReported(t *testing.T) {
	s := newStage(t, pods(t))
	s.Apply(backends("a") + "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: other, namespace: shop}, stringData: {users: 'ann:{PLAIN}first'}}")
	for _, lines := range [][]string{{"auth-type: basic", "auth-secret: other"}, {"auth-tls-secret: shop/other"}} {
		s.Put(ingress("a", append(lines, "Prefix h/ a")...))
		assert.Equal(t, http.StatusServiceUnavailable, s.status(t, "/"), lines)
		assert.Contains(t, fmt.Sprint(s.Findings()), "Secret shop/other cannot be used: the Secret has no key", lines)
	}
}
