package kube_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	discoveryv1 "k8s.io/api/discovery/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source/kube"
)

// A chain is a route in one namespace and, in another, all that it depends on.
type chain struct {
	namespace, route, gateway, grant, service, slice string
}

func newChain(apps, infra string) chain {
	in := func(text string) string {
		return "\n---" + strings.NewReplacer("APPS", apps, "INFRA", infra).Replace(text)
	}
	return chain{
		namespace: in(`
{apiVersion: v1, kind: Namespace, metadata: {name: APPS, labels: {tier: public}}}`),
		route: in(`
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: chained, namespace: APPS}
spec:
  parentRefs: [{name: selective, namespace: INFRA}]
  hostnames: [chained.test]
  rules: [{backendRefs: [{name: cart, namespace: INFRA, port: 80}]}]`),
		gateway: in(`
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: INFRA}, spec: {controllerName: example.com/edge}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: selective, namespace: INFRA}
spec:
  gatewayClassName: INFRA
  listeners:
  - name: http
    port: 80
    protocol: HTTP
    hostname: "*.test"
    allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {tier: public}}}}`),
		grant: in(`
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: apps, namespace: INFRA}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: APPS}]
  to: [{group: "", kind: Service}]`),
		service: in(`
{apiVersion: v1, kind: Service, metadata: {name: cart, namespace: INFRA}, spec: {ports: [{name: http, port: 80}]}}`),
		slice: in(`
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: pods, namespace: INFRA, labels: {kubernetes.io/service-name: cart}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints: [{addresses: [192.0.2.1]}]`),
	}
}

const served = "[192.0.2.1:8080]"

// awaitChain waits until a request for the chain's route has this fate.
func (f *liveFeed) awaitChain(want string) {
	f.t.Helper()
	req, _ := http.NewRequest(http.MethodGet, "http://chained.test/", nil)
	fate := func() string {
		match, ok := f.table.Lookup(req)
		if !ok {
			return "no route"
		}
		target := &match.Route.Targets[0]
		if target.Invalid != nil {
			return string(target.Invalid.Code)
		}
		backend, ok := f.table.Backend(match.Route.Backend(target))
		if !ok {
			return "no backend"
		}
		var addresses []string
		for _, e := range backend.Usable() {
			addresses = append(addresses, e.Address.String())
		}
		return fmt.Sprint(addresses)
	}
	require.EventuallyWithT(f.t, func(t *assert.CollectT) { assert.Equal(t, want, fate()) }, patience, tick)
}

func TestDependenciesFlipAnUntouchedRoute(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	apps, infra := c.Namespace(t), c.Namespace(t)
	ch := newChain(apps, infra)
	c.Apply(t, ch.namespace+ch.route)
	version := testcluster.Get[gatewayv1.HTTPRoute](t, c, apps, "chained").ResourceVersion
	f := startFeed(t, kube.New(c.Config(), kube.WithNamespaces(apps)))

	f.awaitChain("no route")
	for _, late := range []struct{ objects, fate string }{{ch.gateway, "not-permitted"}, {ch.grant, "missing-backend"}, {ch.service, "[]"}, {ch.slice, served}} {
		c.Apply(t, late.objects)
		f.awaitChain(late.fate)
	}

	for _, flip := range []struct{ name, object, old, new, fate string }{
		{name: "the Namespace's label", object: ch.namespace, old: "public", new: "private", fate: "no route"},
		{name: "the listener's hostname", object: ch.gateway, old: "*.test", new: "*.example", fate: "no route"},
		{name: "the listener's protocol", object: ch.gateway, old: "protocol: HTTP", new: "protocol: HTTPS", fate: "no route"},
		{name: "the slice's Service", object: ch.slice, old: "name: cart", new: "name: till", fate: "[]"},
		{name: "the Gateway", object: ch.gateway, fate: "no route"},
		{name: "the grant", object: ch.grant, fate: "not-permitted"},
		{name: "the Service", object: ch.service, fate: "missing-backend"},
	} {
		t.Log(flip.name)
		if flip.old == "" {
			c.Delete(t, flip.object)
		} else {
			c.Apply(t, strings.Replace(flip.object, flip.old, flip.new, 1))
		}
		f.awaitChain(flip.fate)
		c.Apply(t, flip.object)
		f.awaitChain(served)
	}
	f.requireRecovered()
	assert.Equal(t, version, testcluster.Get[gatewayv1.HTTPRoute](t, c, apps, "chained").ResourceVersion)
}

// This test counts the work of a feed that sees cluster-scoped kinds, so it runs alone.
func TestAMovingSliceRunsOnlyItsServices(t *testing.T) {
	c := testcluster.Shared(t)
	apps, infra := c.Namespace(t), c.Namespace(t)
	ch := newChain(apps, infra)
	c.Apply(t, ch.namespace+ch.route+ch.gateway+ch.grant+ch.service+ch.slice+strings.Replace(ch.service, "cart", "till", 1))
	f := startFeed(t, kube.New(c.Config(), kube.WithNamespaces(apps), kube.WithReferenceNamespaces(infra)))
	f.awaitChain(served)
	before := f.Status().Resolved

	slice := testcluster.Get[discoveryv1.EndpointSlice](t, c, infra, "pods")
	slice.Labels[discoveryv1.LabelServiceName] = "till"
	require.NoError(t, c.Client.Update(t.Context(), slice))
	f.awaitChain("[]")
	assert.Equal(t, before+2, f.Status().Resolved)
	for backend := range f.table.Backends() {
		assert.Equal(t, backend.Name == "till", len(backend.Endpoints) == 1, backend.Name)
	}
}
