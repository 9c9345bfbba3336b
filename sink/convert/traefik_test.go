package convert_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/convert"
	adapter "github.com/routefeed/routefeed/source/traefik"
)

func ingressRoute(t *testing.T, router, more string) *convert.Result {
	text := object("traefik.io/v1alpha1", "IngressRoute", "app, namespace: a", "entryPoints: [web], routes: [{match: 'Host(`a.test`)', "+router+"}]")
	result := converted(t, text+more, edge, routefeed.Adapt(adapter.New(adapter.Config{})))
	requireAccepted(t, result)
	return result
}

func TestARewriteOfSomePathsGetsItsOwnRules(t *testing.T) {
	result := ingressRoute(t, "middlewares: [{name: m}], services: [{name: web, port: 80}]",
		object("traefik.io/v1alpha1", "Middleware", "m, namespace: a", "stripPrefix: {prefixes: [/api, /admin, /v1, /v2]}"))
	table := tableOf(t, result)
	for _, prefix := range []string{"/api", "/admin", "/v1", "/v2"} {
		assert.Equal(t, "a/web:80 as a.test/x", outcome(t, table, "http://a.test"+prefix+"/x"), string(result.YAML()))
	}
	assert.Equal(t, "a/web:80", outcome(t, table, "http://a.test/other/x"))
}

func TestOnlyTheBackendsThatSpeakTLSGetAPolicy(t *testing.T) {
	result := ingressRoute(t, "services: [{name: web, port: 80, scheme: https}, {name: web, port: 81}]", twoPorts)
	assert.Empty(t, result.Proof.Differences)
	assert.Len(t, result.Proof.Doubts, 1)
	_, secure := trustOf(t, result, 80)
	_, plain := trustOf(t, result, 81)
	assert.Equal(t, []bool{true, false}, []bool{secure, plain})
}
