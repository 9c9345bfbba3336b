package group_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/resolve/group"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// member returns an Ingress of the class alb with one Prefix path, which leads to
// a Service of its own name. Its annotations come as keys and values in turn.
func member(namespace, name, path string, annotations ...string) string {
	var pairs []string
	for i := 0; i < len(annotations); i += 2 {
		pairs = append(pairs, fmt.Sprintf("%s: %q", annotations[i], annotations[i+1]))
	}
	return fmt.Sprintf(`
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: %s, name: %s, annotations: {%s}}
spec:
  ingressClassName: alb
  rules:
    - host: shop.test
      http: {paths: [{path: %s, pathType: Prefix, backend: {service: {name: %[2]s, port: {number: 80}}}}]}
`, namespace, name, strings.Join(pairs, ", "), path)
}

const (
	name  = group.NameAnnotation
	order = group.OrderAnnotation

	plainClass = `
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: alb}, spec: {controller: ingress.k8s.aws/alb}}
`
	classWithParams = `
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: alb}
spec:
  controller: ingress.k8s.aws/alb
  parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: shared}
`
)

func params(spec string) string {
	return "\n---\n{apiVersion: elbv2.k8s.aws/v1beta1, kind: IngressClassParams, metadata: {name: shared}, spec: " + spec + "}\n"
}

func namespace(name, labels string) string {
	return "\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + name + ", labels: " + labels + "}}\n"
}

func start(t *testing.T, opts ...group.Option) *feedtest.Feed {
	return feedtest.Start(t, routefeed.Without("endpoints"), routefeed.Resolve(group.New(opts...)))
}

// winner returns "TARGET in GROUP" for a path of shop.test.
func winner(f *feedtest.Feed, path string) string {
	route := f.Match("http://shop.test" + path)
	if route == nil {
		return "none"
	}
	return route.Targets[0].Name + " in " + route.Entry.Group
}

func failedLoads(f *feedtest.Feed) (names []string) {
	for _, finding := range f.Findings() {
		if finding.Reason == group.ReasonFailedLoad {
			names = append(names, finding.Origin.Name)
		}
	}
	return names
}

func TestOrderOutranksPathLength(t *testing.T) {
	f := start(t)
	f.Apply(plainClass + member("a", "broad", "/", name, "g", order, "-1000") + member("b", "narrow", "/api", name, "g"))
	assert.Equal(t, "broad in g", winner(f, "/api"))

	before := f.Feed.Status().Resolved
	f.Apply(member("a", "broad", "/", name, "g", order, "1000"))
	assert.Equal(t, "narrow in g", winner(f, "/api"))
	assert.Equal(t, before+1, f.Feed.Status().Resolved, "the other member is not resolved again")
	membership, _ := group.Fact.Get(f.Report(kinds.Ingress, "a", "broad").Facts)
	assert.Equal(t, group.Membership{Group: "g", Order: 1000}, membership)
}

func TestEqualOrdersGoByName(t *testing.T) {
	f := start(t)
	f.Apply(plainClass + member("a", "x-y", "/api/v1", name, "g") + member("a", "x", "/api", name, "g"))
	assert.Equal(t, "x in g", winner(f, "/api/v1"))
	f.Apply(member("a-b", "z", "/", name, "g"))
	assert.Equal(t, "z in g", winner(f, "/api/v1"))
}

func TestOnlyMembersConflict(t *testing.T) {
	f := start(t)
	f.Apply(plainClass + member("a", "one", "/") + member("a", "two", "/") + member("a", "three", "/api", name, "g", order, "9"))
	assert.Equal(t, "one in a/one", winner(f, "/"))
	assert.Equal(t, "three in g", winner(f, "/api"), "orders do not count between groups")
	assert.Empty(t, f.Findings())

	f.Apply(member("a", "two", "/api", name, "g", order, "1"))
	assert.Equal(t, "two in g", winner(f, "/api"))
	require.Len(t, f.Findings(), 1)
	assert.Contains(t, f.Findings()[0].String(), "a/three: spec.rules[0].http.paths[0]: shop.test/api is also claimed by Ingress a/two, which wins by rank")
}

func TestRulesOfOneMember(t *testing.T) {
	path := func(path, pathType, service string) string {
		return fmt.Sprintf("\n        - {path: %q, pathType: %s, backend: {service: {name: %s, port: {number: 80}}}}", path, pathType, service)
	}
	const specific = "ImplementationSpecific"
	f := start(t)
	f.Apply(plainClass + `
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: a, name: x}
spec:
  ingressClassName: alb
  defaultBackend: {service: {name: fallback, port: {number: 80}}}
  rules:
    - http:
        paths:` + path("/img/*.p?g", specific, "picture") + path("/img/*", specific, "files") + path("/img/logo.svg", specific, "late") +
		path("/img/own", "Prefix", "short") + path("/img/own/x", "Prefix", "long") + path("/img/own/x", "Exact", "exact") + `
    - host: shop.test
      http:
        paths:` + path("/img/own/x/y", "Exact", "second") + path("/*", specific, "rest"))
	for path, want := range map[string]string{
		"/img/a/b.png": "picture", "/img/a/bxpng": "files", "/img/logo.svg": "files", "/img": "rest",
		"/img/own/a.png": "short", "/img/own/x": "exact", "/img/own/x/y": "long",
	} {
		assert.Equal(t, want+" in a/x", winner(f, path), path)
	}
	assert.Equal(t, "fallback", f.Match("http://other.test/").Targets[0].Name)
	assert.Empty(t, f.Findings())
}

func TestABadAnnotationAffectsItsIngressAlone(t *testing.T) {
	f := start(t)
	f.Apply(plainClass + member("a", "good", "/", name, "g", order, "5"))
	for _, bad := range [][2]string{
		{name, ""}, {name, "G"}, {name, "-g"}, {name, "g."}, {name, "a/good"}, {name, "g\n"}, {name, strings.Repeat("g", 64)},
		{order, ""}, {order, "first"}, {order, "1.5"}, {order, "1001"}, {order, "-1001"}, {order, "99999999999999999999"},
	} {
		annotations := bad[:]
		if bad[0] == order {
			annotations = append(annotations, name, "g")
		}
		f.Apply(member("a", "bad", "/api", annotations...))
		assert.Equal(t, "good in g", winner(f, "/api"), bad)
		require.Equal(t, []string{"bad"}, failedLoads(f), bad)
		assert.Equal(t, "metadata.annotations["+bad[0]+"]", f.Findings()[0].Field)
	}
	longest := "0." + strings.Repeat("g", 59) + "-9"
	f.Apply(member("a", "bad", "/api", name, longest))
	assert.Equal(t, "bad in "+longest, winner(f, "/api"))
	assert.Empty(t, f.Findings())
}

func TestParams(t *testing.T) {
	f := start(t)
	f.Apply(classWithParams + namespace("a", "{team: shop}") + namespace("b", "{}") + member("a", "in", "/in", name, "IGNORED") + member("b", "out", "/out"))
	assert.Equal(t, []string{"in", "out"}, failedLoads(f), "they are missing")

	f.Apply(params("{group: {name: all}, namespaceSelector: {matchLabels: {team: shop}}}"))
	assert.Equal(t, "in in all", winner(f, "/in"))
	assert.Equal(t, "none", winner(f, "/out"))
	assert.Equal(t, []string{"out"}, failedLoads(f))

	f.Apply(namespace("b", "{team: shop}"))
	assert.Equal(t, "out in all", winner(f, "/out"))

	for _, spec := range []string{"{group: {name: ALL}}", "{group: all}", "{namespaceSelector: {matchExpressions: [{key: a, operator: Near}]}}"} {
		f.Apply(params(spec))
		assert.Equal(t, []string{"in", "out"}, failedLoads(f), spec)
	}
	f.Apply(params("{namespaceSelector: {}}"))
	assert.Equal(t, "out in b/out", winner(f, "/out"))
}

func TestPartialFilesAssumeParamsAndNamespaces(t *testing.T) {
	f := start(t)
	f.Assume(group.ClassParams, true)
	f.Assume(kinds.Namespace, true)
	for _, manifests := range []string{classWithParams + member("a", "x", "/", name, "g"), params("{namespaceSelector: {matchLabels: {team: shop}}}")} {
		f.Apply(manifests)
		assert.Equal(t, "x in g", winner(f, "/"))
		require.Len(t, f.Findings(), 1)
		assert.Equal(t, source.CodeAssumed, f.Findings()[0].Code)
	}
}

func TestOptions(t *testing.T) {
	for want, opts := range map[string][]group.Option{
		"x in own": {group.WithControllers("ingress.k8s.aws/alb")},
		"x in all": {group.WithEnforcedParams()},
		"x in ":    {group.WithClasses("other")},
	} {
		f := start(t, opts...)
		f.Apply(classWithParams + params("{group: {name: all}}") + member("a", "x", "/", name, "own", "kubernetes.io/ingress.class", "alb"))
		assert.Equal(t, want, winner(f, "/"))
	}
	f := start(t, group.WithoutParams())
	f.Apply(classWithParams + member("a", "x", "/", name, "own"))
	assert.Equal(t, "x in own", winner(f, "/"))
	for _, watch := range f.Feed.Watches() {
		assert.NotEqual(t, group.ClassParams.Kind, watch.Kind)
	}
}

func TestRemoteSinksKeepAMemberThatHasNotLeft(t *testing.T) {
	for what, c := range map[string]struct {
		change func(*feedtest.Feed)
		kept   bool
	}{
		"bad order":      {func(f *feedtest.Feed) { f.Apply(member("a", "x", "/", name, "g", order, "?")) }, true},
		"missing params": {func(f *feedtest.Feed) { f.Apply(classWithParams) }, true},
		"missing class":  {func(f *feedtest.Feed) { f.Delete(kinds.IngressClass, "", "alb") }, true},
		"bad name":       {func(f *feedtest.Feed) { f.Apply(member("a", "x", "/", name, "?")) }, false},
	} {
		t.Run(what, func(t *testing.T) {
			remote := feedtest.NewRecorder(sink.Needs{Remote: true})
			f := feedtest.Start(t, routefeed.Without("endpoints"), routefeed.Resolve(group.New()), routefeed.To(remote))
			await := func(want ...string) {
				writertest.Eventually(t, func(c *assert.CollectT) {
					var got []string
					for _, route := range feedtest.Items[*source.IngressValues](remote) {
						got = append(got, route.Origin.Name)
					}
					assert.ElementsMatch(c, want, got)
				})
			}
			f.Apply(plainClass + member("a", "x", "/", name, "g"))
			await("x")

			c.change(f)
			assert.Equal(t, "none", winner(f, "/"))
			f.Apply(strings.Replace(member("a", "later", "/later"), "ingressClassName: alb", "", 1))
			if c.kept {
				await("x", "later")
				f.Delete(kinds.Ingress, "a", "x")
			}
			await("later")
		})
	}
}

func TestASlipInTheParametersKeepsIngressesOut(t *testing.T) {
	const selector = "{namespaceSelector: {matchLabels: {team: a}}}"
	whole := classWithParams + params(selector)
	for slip, with := range map[string]string{
		"apiGroup: elbv2.k8s.aws, ": "", "apiGroup: elbv2.k8s.aws": "apiGroup: elbv2.k8s.aws/v1beta1", "IngressClassParams, name": "IngressClassParam, name",
		"namespaceSelector": "namespacesSelector", "matchLabels": "matchLabel", selector: "{namespaceSelector: null, matchLabels: {team: a}}",
	} {
		f := start(t)
		f.Apply(strings.Replace(whole, slip, with, 1) + namespace("b", "{team: b}") + member("b", "guest", "/", name, "g"))
		assert.Equal(t, "none", winner(f, "/"), slip)
		assert.Equal(t, []string{"guest"}, failedLoads(f), slip)
	}
}
