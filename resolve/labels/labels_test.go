package labels_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/labels"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/httproute"
	"github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/kinds"
)

const (
	url  = "http://fn.example/run"
	pair = "nuclio.io/function-name: old, nuclio.io/canary-function-name: new"
)

func start(t *testing.T, r resolve.Resolver) *feedtest.Feed {
	return feedtest.Start(t, routefeed.Bare(), routefeed.Adapt(ingress.New(), httproute.New()), routefeed.Resolve(r))
}

func object(name, labels, annotations string) string {
	return fmt.Sprintf(`---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: default, name: %s, labels: {%s}, annotations: {%s}}
spec:
  rules:
  - host: fn.example
    http: {paths: [{path: /run, pathType: Prefix, backend: {service: {name: own, port: {number: 80}}}}]}
`, name, labels, annotations)
}

func canary(name, labels, weight string) string {
	return object(name, labels, "nginx.ingress.kubernetes.io/canary: 'true', nginx.ingress.kubernetes.io/canary-weight: "+weight)
}

func weights(f *feedtest.Feed) string {
	route := f.Match(url)
	if route == nil {
		return "no route"
	}
	var parts []string
	for _, t := range route.Targets {
		parts = append(parts, fmt.Sprintf("%s=%d", t.Name, t.Weight))
	}
	return strings.Join(parts, " ")
}

func findings(f *feedtest.Feed) (lines []string) {
	for _, finding := range f.Findings() {
		lines = append(lines, fmt.Sprint(finding.Origin.Name, " ", finding.Severity, " ", finding.Code))
	}
	return lines
}

func TestTargetsFollowLabels(t *testing.T) {
	f := start(t, labels.New([]string{"a", "b", "c"}))
	for _, step := range [][2]string{
		{"a: one", "one=1"},
		{"c: three, b: two, a: one", "one=1 two=1 three=1"},
		{"a: one, b: '', c: three", "one=1 three=1"},
		{"a: one, b: one", "one=1"},
		{"b: two", "no route"},
		{"a: one", "one=1"},
		{"a: ''", "no route"},
	} {
		f.Apply(object("fn", step[0], ""))
		assert.Equal(t, step[1], weights(f), step[0])
		if step[1] == "no route" {
			assert.Equal(t, []string{"fn note unlabeled"}, findings(f))
			continue
		}
		assert.Empty(t, findings(f))
		assert.Equal(t, source.TargetName, f.Match(url).Targets[0].Type)
	}
}

func TestKeepUnlabeled(t *testing.T) {
	f := start(t, labels.New([]string{"a"}, labels.WithUnlabeled()))
	f.Apply(object("fn", "", ""))
	assert.Equal(t, "own=1", weights(f))
	assert.Empty(t, findings(f))
}

func TestNoKeysIsAFailure(t *testing.T) {
	f := start(t, labels.New(nil))
	f.Apply(object("fn", "", ""))
	assert.Equal(t, []string{"fn error plugin-failed"}, findings(f))
}

func TestRedirectsAndGuardsStay(t *testing.T) {
	f := start(t, labels.New([]string{"a"}))
	f.Apply(`
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: default, name: fn, labels: {a: one}}
spec:
  rules:
  - filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]
  - matches: [{path: {value: /run}}]
    backendRefs: [{name: own, port: 80, filters: [{type: ExtensionRef, extensionRef: {group: g, kind: Auth, name: staff}}]}]
`)
	assert.Empty(t, f.Match("http://fn.example/").Targets)
	assert.Equal(t, "one=1", weights(f))
	assert.Equal(t, []source.Filter{{Extension: &source.Extension{Group: "g", Kind: "Auth", Name: "staff"}}}, f.Match(url).Filters)
}

func TestCanarySetsThePrimarysWeights(t *testing.T) {
	for name, canaryLabels := range map[string]string{"labeled": pair, "unlabeled": ""} {
		t.Run(name, func(t *testing.T) {
			f := start(t, labels.Nuclio())
			f.Apply(object("gw", pair, ""))
			assert.Equal(t, "old=1 new=1", weights(f))
			for _, step := range [][2]string{
				{"'20'", "old=80 new=20"},
				{"'100'", "old=0 new=100"},
				{"'5', nginx.ingress.kubernetes.io/canary-weight-total: '1000'", "old=995 new=5"},
			} {
				f.Apply(canary("gw-canary", canaryLabels, step[0]))
				assert.Equal(t, step[1], weights(f))
				assert.Equal(t, []string{"gw-canary note canary"}, findings(f))
				assert.Len(t, f.Claims(), 1)
			}
			for _, bad := range []string{"'101'", "'-1'", "half", "'1', nginx.ingress.kubernetes.io/canary-weight-total: '0'"} {
				f.Apply(canary("gw-canary", canaryLabels, bad))
				assert.Equal(t, "old=1 new=1", weights(f))
				assert.Contains(t, findings(f), "gw-canary warning invalid")
			}
			f.Apply(canary("gw-canary", canaryLabels, "'20'"))
			f.Delete(kinds.Ingress, "default", "gw-canary")
			assert.Equal(t, "old=1 new=1", weights(f))
		})
	}
}

func TestCanaryWithoutPrimary(t *testing.T) {
	f := start(t, labels.Nuclio())
	f.Apply(canary("a-canary", pair, "'30'"))
	require.Equal(t, "old=70 new=30", weights(f))
	f.Apply(object("gw", pair, ""))
	assert.Equal(t, "gw", f.Match(url).Origin.Name)
	f.Delete(kinds.Ingress, "default", "gw")
	assert.Equal(t, "old=70 new=30", weights(f))
	assert.Empty(t, findings(f))
}

func TestCanaryOfSomethingElse(t *testing.T) {
	for _, edit := range [][2]string{
		{"namespace: default", "namespace: other"},
		{"fn.example", "other.example"},
		{"/run", "/other"},
		{"spec:", "spec:\n  ingressClassName: other"},
		{"canary: 'true'", "canary: 'false'"},
	} {
		f := start(t, labels.Nuclio())
		f.Apply(object("gw", pair, "") + strings.Replace(canary("gw-canary", "", "'20'"), edit[0], edit[1], 1))
		assert.Equal(t, "old=1 new=1", weights(f), edit[1])
		assert.Equal(t, []string{"gw-canary note unlabeled"}, findings(f), edit[1])
	}
}

func TestTwoCanaries(t *testing.T) {
	f := start(t, labels.Nuclio())
	f.Apply(object("gw", pair, "") + canary("b", "", "'20'") + canary("a", "", "'10'"))
	assert.Equal(t, "old=90 new=10", weights(f))
	assert.Contains(t, findings(f), "gw warning ambiguous")
}
