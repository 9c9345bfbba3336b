package attach_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/resolve/attach"
	st "github.com/routefeed/routefeed/resolve/internal/scenetest"
	"github.com/routefeed/routefeed/source/kinds"
)

func each(n int, text func(int) string) string {
	all := make([]string, n)
	for i := range all {
		all[i] = text(i)
	}
	return strings.Join(all, ", ")
}

func TestOneObjectGivesALimitedNumberOfRoutes(t *testing.T) {
	rule := func(r int) string {
		return "{matches: [" + each(64, func(m int) string { return fmt.Sprintf("{path: {value: /%d/%d}}", r, m) }) + "]}"
	}
	f := start(t, st.Gateway("infra/edge", each(64, func(i int) string { return listener(fmt.Sprint("l", i), 8000+i, "") }))+`
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: wide, namespace: shop}
spec:
  parentRefs: [`+edge+`, {namespace: infra, name: edge, sectionName: l0}]
  hostnames: [`+each(16, func(i int) string { return fmt.Sprintf("h%d.test", i) })+`]
  rules: [`+each(2, rule)+`]`)
	parents := parentsOf(t, f, kinds.HTTPRoute, "wide")
	assert.Contains(t, parents[0].Accepted.Message, "make 131072 routes, and the limit is 32768")
	assert.True(t, parents[1].Accepted.Status)
	assert.Equal(t, 2048, f.Report(kinds.HTTPRoute, "shop", "wide").Routes)
}

func TestAnImplementationRefusesTheSettingsThatItCannotFollow(t *testing.T) {
	const options = "{name: tls, port: 443, protocol: HTTPS, tls: {options: {example.com/min-version: '1.3'}}}"
	f := start(t, st.Gateway("infra/edge", open+", "+options))
	assert.Equal(t, []string{"edge: note unsupported spec.listeners[1].tls.options"}, st.Findings(f))

	f = start(t, st.Gateway("infra/edge", open+", "+options), attach.WithParameterKinds())
	g, _ := attach.GatewayFact.Get(f.Report(kinds.Gateway, "infra", "edge").Facts)
	assert.True(t, g.Listeners[0].Accepted.Status)
	assert.Equal(t, "UnsupportedValue", g.Listeners[1].Accepted.Reason)

	f.Apply(strings.Replace(st.EdgeClass, "controllerName:", "parametersRef: {group: example.com, kind: Settings, name: a}, controllerName:", 1))
	class, _ := attach.ClassFact.Get(f.Report(kinds.GatewayClass, "", g.Class).Facts)
	assert.Contains(t, class.Refusal, "Settings.example.com")
	g, _ = attach.GatewayFact.Get(f.Report(kinds.Gateway, "infra", "edge").Facts)
	assert.Equal(t, "InvalidParameters", g.Accepted.Reason)
}
