package schema_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest/schema"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.Experimental)) }

// A writer makes specs that are mostly right.
type writer struct{ *rand.Rand }

// pick returns usual, and now and then one of the others.
func (w writer) pick(usual string, others ...string) string {
	if w.IntN(8) > 0 {
		return usual
	}
	return others[w.IntN(len(others))]
}

func (w writer) list(limit int, element func(i int) string) string {
	elements := make([]string, [...]int{1, 1, 1, 1, 2, 2, 2, 3, 0, limit + 1}[w.IntN(10)])
	for i := range elements {
		elements[i] = element(i)
	}
	return "[" + strings.Join(elements, ", ") + "]"
}

func (w writer) gateway() string {
	return "gatewayClassName: edge, listeners: " + w.list(64, func(i int) string {
		return fmt.Sprintf("{name: %s, port: %s, %s}", w.pick(fmt.Sprint("l", i), "l0", "'a-*-b'", "Web", "null"), w.pick(fmt.Sprint(80+i), "80", "0", "65536"),
			w.pick("protocol: HTTP", "protocol: HTTPS", "protocol: HTTP, tls: {certificateRefs: [{name: a}]}", "protocol: TCP, hostname: a.test",
				"protocol: HTTPS, tls: {certificateRefs: [{name: a}]}", "protocol: HTTP, hostname: 'a.*.test'", "protocol: HTTP, hostname: null"))
	})
}

func (w writer) httpRoute() string {
	const redirect = "{type: RequestRedirect, requestRedirect: {scheme: https}}"
	parents := w.list(32, func(i int) string {
		return w.pick(fmt.Sprintf("{name: g%d}", i), "{name: g0}", "{name: g0, sectionName: https}", "{name: g0, namespace: Other}")
	})
	return "parentRefs: " + parents + ", rules: " + w.list(16, func(int) string {
		return fmt.Sprintf("{matches: [{path: {%s}}], %s}", w.pick("value: /a", "value: a", "value: '/a//b'", "type: Glob", "type: RegularExpression, value: 'a('"),
			w.pick("backendRefs: [{name: web, port: 80}]", "backendRefs: [{name: web}]", "filters: ["+redirect+"]", "filters: [{type: URLRewrite}]",
				"filters: ["+redirect+"], backendRefs: [{name: web, port: 80}]", "timeouts: {request: 1s, backendRequest: 2s}"))
	})
}

func TestVerdictsAreThoseOfAServer(t *testing.T) {
	const objects = 120
	cluster, checker, refused := testcluster.Shared(t), schema.GatewayAPI(), 0
	for seed := range uint64(objects) {
		w := writer{rand.New(rand.NewPCG(seed, 0))}
		kind, spec := "Gateway", w.gateway
		if seed%2 == 0 {
			kind, spec = "HTTPRoute", w.httpRoute
		}
		text := fmt.Sprintf("{apiVersion: gateway.networking.k8s.io/v1, kind: %s, metadata: {name: a, namespace: default}, spec: {%s}}", kind, spec())
		var obj unstructured.Unstructured
		require.NoError(t, utilyaml.Unmarshal([]byte(text), &obj.Object))
		findings := checker.Check(source.Kind{Group: "gateway.networking.k8s.io", Kind: kind}, "v1", func() map[string]any { return obj.DeepCopy().Object })
		err := cluster.Client.Create(t.Context(), &obj, testcluster.DryRun)
		if err == nil {
			assert.Empty(t, findings, text)
			continue
		}
		refused++
		require.True(t, apierrors.IsInvalid(err), "%s: %v", text, err)
		assert.NotEmpty(t, findings, "%s: %v", text, err)
		for _, f := range findings {
			assert.Contains(t, err.Error(), f.Field, text)
		}
	}
	assert.InDelta(t, objects/2, refused, objects/3, "both verdicts must be common")
}
