package upstream_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/reach"
)

func TestEverySettingHasItsFrozenForm(t *testing.T) {
	r := start(t)
	r.Apply(cart + policy(`{
		loadbalancer: {type: chash, hashOn: header, key: X-User}, scheme: https, retries: 0, timeout: {connect: 500ms, read: 10s},
		passHost: rewrite, upstreamHost: cart.internal,
		healthCheck: {
			active: {type: https, timeout: 2, concurrency: 4, host: cart.example, port: 8081, httpPath: /healthz, strictTLS: false, requestHeaders: ["X-Probe:yes"],
				healthy: {interval: 5s, httpCodes: [204, 200, 204], successes: 3},
				unhealthy: {interval: 1s, httpCodes: [500], httpFailures: 2, tcpFailures: 4, timeouts: 6}},
			passive: {healthy: {successes: 1}, unhealthy: {httpCodes: [502], timeouts: 9}}}}`))
	assert.Empty(t, r.Findings())
	frozen, err := os.ReadFile("testdata/policy.json")
	require.NoError(t, err)
	encoded, err := json.Marshal(r.policy("shop/cart:80"))
	require.NoError(t, err)
	assert.JSONEq(t, string(frozen), string(encoded))

	var relayed source.Backend
	require.NoError(t, json.Unmarshal([]byte(`{"attachments": {"upstream": `+string(frozen)+`}}`), &relayed))
	assert.Equal(t, r.policy("shop/cart:80"), upstream.Of(&relayed))
}

func TestPortsInheritWhatTheyDoNotSet(t *testing.T) {
	r := start(t)
	r.Apply(cart + policy(`{loadbalancer: {type: chash, key: uri}, retries: 2, timeout: {connect: 1s}, healthCheck: {active: {type: tcp}},
		portLevelSettings: [{port: 90, scheme: grpc, loadbalancer: {type: ewma}, timeout: {read: 5m}, healthCheck: {passive: {}}}]}`))
	assert.Empty(t, r.Findings())
	want := reach.Policy{
		Balancer: reach.ConsistentHash, Hash: reach.Hash{On: reach.HashVariable, Key: "uri"}, Retries: new(2),
		Timeouts: reach.Timeouts{Connect: time.Second, Send: time.Minute, Read: time.Minute}, Active: &reach.ActiveCheck{Type: reach.TCP},
	}
	assert.Equal(t, want, r.policy("shop/cart:80"))
	want.Balancer, want.Hash, want.Scheme = reach.LeastLatency, reach.Hash{}, reach.GRPC
	want.Timeouts.Read, want.Passive = 5*time.Minute, &reach.PassiveCheck{Type: reach.HTTP}
	assert.Equal(t, want, r.policy("shop/cart:90"))
}

func TestDeletingThePolicyKeepsTheEndpoints(t *testing.T) {
	r := start(t)
	r.Apply(cart)
	plain := r.backend("shop/cart:80")
	require.Len(t, plain.Endpoints, 3)
	r.Apply(policy(`{retries: 1}`))
	assert.Equal(t, new(1), r.policy("shop/cart:80").Retries)
	assert.Equal(t, plain.Endpoints, r.backend("shop/cart:80").Endpoints)
	r.Delete(upstream.Resource, "shop", "cart")
	assert.Equal(t, plain, r.backend("shop/cart:80"))
}

func TestAMistakeCostsOneSetting(t *testing.T) {
	r := start(t)
	r.Apply(cart)
	for setting, field := range map[string]string{
		`loadbalancer: {type: random}`:                                      "loadbalancer.type",
		`loadbalancer: {type: chash}`:                                       "loadbalancer.key",
		`loadbalancer: {type: chash, key: X-User}`:                          "loadbalancer.key",
		`loadbalancer: {type: chash, hashOn: body, key: a}`:                 "loadbalancer.hashOn",
		`loadbalancer: {type: chash, hashOn: cookie, key: a b}`:             "loadbalancer.key",
		`loadbalancer: {type: chash, hashOn: vars_combinations, key: uri}`:  "loadbalancer.key",
		`loadbalancer: ewma`:                                                "loadbalancer",
		`retries: -1`:                                                       "retries",
		`retries: many`:                                                     "retries",
		`retries: 1.5`:                                                      "retries",
		`timeout: 5s`:                                                       "timeout",
		`passHost: keep`:                                                    "passHost",
		`passHost: rewrite`:                                                 "upstreamHost",
		`passHost: rewrite, upstreamHost: "a\r\nb"`:                         "upstreamHost",
		`healthCheck: {passive: {}}`:                                        "healthCheck.passive",
		`healthCheck: {active: {type: grpc}, passive: {}}`:                  "healthCheck.active.type",
		`healthCheck: {active: {timeout: -1}}`:                              "healthCheck.active.timeout",
		`healthCheck: {active: {timeout: NaN}}`:                             "healthCheck.active.timeout",
		`healthCheck: {active: {port: 70000}}`:                              "healthCheck.active.port",
		`healthCheck: {active: {httpPath: healthz}}`:                        "healthCheck.active.httpPath",
		`healthCheck: {active: {httpPath: "/ HTTP/1.0"}}`:                   "healthCheck.active.httpPath",
		`healthCheck: {active: {requestHeaders: ["a: b\nc: d"]}}`:           "healthCheck.active.requestHeaders[0]",
		`healthCheck: {active: {healthy: {successes: 1}}}`:                  "healthCheck.active.healthy.interval",
		`healthCheck: {active: {healthy: {interval: 500ms}}}`:               "healthCheck.active.healthy.interval",
		`healthCheck: {active: {healthy: {interval: 1s, httpCodes: []}}}`:   "healthCheck.active.healthy.httpCodes",
		`healthCheck: {active: {healthy: {interval: 1s, httpCodes: [99]}}}`: "healthCheck.active.healthy.httpCodes[0]",
		`healthCheck: {active: {unhealthy: {interval: 1s, timeouts: 255}}}`: "healthCheck.active.unhealthy.timeouts",
		`portLevelSettings: [{port: 80, scheme: ftp}]`:                      "portLevelSettings[0].scheme",
		`portLevelSettings: [{retries: 1}]`:                                 "portLevelSettings[0].port",
		`portLevelSettings: [{port: 80}, {port: 80, retries: 1}]`:           "portLevelSettings[1].port",
		`subsets: [{name: v1}]`:                                             "subsets[0].labels",
		`subsets: [{name: "v 1", labels: {a: b}}]`:                          "subsets[0].name",
	} {
		r.Apply(policy(`{scheme: https, ` + setting + `}`))
		assert.Equal(t, []string{"error spec." + field}, r.findings(), setting)
		assert.Equal(t, reach.Policy{Scheme: reach.HTTPS}, r.policy("shop/cart:80"), setting)
		assert.Len(t, r.backend("shop/cart:80").Endpoints, 3)
	}
	r.Apply(policy(`{timeout: {connect: 5, send: 0s, read: 2s}}`))
	assert.Equal(t, []string{"error spec.timeout.connect", "error spec.timeout.send"}, r.findings())
	assert.Equal(t, reach.Timeouts{Connect: time.Minute, Send: time.Minute, Read: 2 * time.Second}, r.policy("shop/cart:80").Timeouts)
	r.Apply(policy(`[]`))
	assert.Equal(t, []string{"error spec"}, r.findings())
	r.Apply(policy(`null`))
	assert.Empty(t, r.findings())
}

func TestWhatHasNoEffectIsAWarning(t *testing.T) {
	r := start(t)
	r.Apply(cart)
	for setting, field := range map[string]string{
		`loadBalancer: {type: ewma}`:                           "loadBalancer",
		`loadbalancer: {key: uri}`:                             "loadbalancer.key",
		`upstreamHost: a.example`:                              "upstreamHost",
		`tlsSecret: {name: a}`:                                 "tlsSecret",
		`discovery: {type: dns}`:                               "discovery",
		`subsets: [{name: a, labels: {a: b}}]`:                 "subsets",
		`portLevelSettings: [{port: 8080}]`:                    "portLevelSettings[0].port",
		`healthCheck: {active: {healthy: {interval: 1500ms}}}`: "healthCheck.active.healthy.interval",
	} {
		r.Apply(policy(`{` + setting + `}`))
		assert.Equal(t, []string{"warning spec." + field}, r.findings(), setting)
	}
}

func TestThePolicyMayComeBeforeItsService(t *testing.T) {
	r := start(t)
	r.Apply(policy(`{retries: "3"}`))
	assert.Equal(t, []string{"error metadata.name"}, r.findings())
	r.Assume(kinds.Service, true)
	assert.Equal(t, []string{"note metadata.name"}, r.findings())
	r.Apply(cart)
	assert.Empty(t, r.findings())
	assert.Equal(t, new(3), r.policy("shop/cart:80").Retries)
}

func TestAnotherClassIsLeftAlone(t *testing.T) {
	r := start(t, upstream.WithClass("ours"))
	for class, applies := range map[string]bool{"ours": true, `""`: true, "theirs": false} {
		r.Apply(cart + policy(`{ingressClassName: `+class+`, scheme: grpc, retries: -1}`))
		_, inEffect := upstream.Fact.Get(r.Report(upstream.Resource, "shop", "cart").Facts)
		assert.Equal(t, applies, inEffect, class)
		assert.Equal(t, applies, r.policy("shop/cart:80").Scheme == reach.GRPC, class)
		assert.Equal(t, applies, len(r.findings()) > 0, class)
	}
}

func TestExternalNodes(t *testing.T) {
	r := start(t)
	r.Apply(cart + policy(`{scheme: https, externalNodes: [{type: Domain, name: a.example}, {type: Domain, name: "fd00::1", port: 8443, weight: 0},
		{type: Service, name: alias}, {type: Service, name: cart}, {type: Domain, name: "http://b"}]}`))
	assert.Equal(t, []string{"error spec.externalNodes[4].name", "error spec.externalNodes[2].name", "error spec.externalNodes[3].name"}, r.findings())
	r.Apply(`{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: alias}, spec: {type: ExternalName, externalName: c.example.}}`)
	assert.Equal(t, []reach.Node{{Host: "a.example", Port: 443, Weight: 100}, {Host: "fd00::1", Port: 8443}, {Host: "c.example", Port: 443, Weight: 100}},
		r.policy("shop/cart:0").ExternalNodes)
	assert.Zero(t, r.policy("shop/cart:80"), "the Service of the same name is not governed")
}

func TestTheFieldsOfTheSecondController(t *testing.T) {
	r := start(t)
	r.Apply(cart + policy(`{healthCheck: {active: {timeout: 1500000000, unhealthy: {interval: 1s, timeout: 4}}, passive: {unhealthy: {timeout: 5}}}}`))
	assert.Empty(t, r.findings())
	p := r.policy("shop/cart:80")
	assert.Equal(t, 1500*time.Millisecond, p.Active.Timeout)
	assert.Equal(t, []int{4, 5}, []int{p.Active.Unhealthy.Timeouts, p.Passive.Unhealthy.Timeouts})
}
