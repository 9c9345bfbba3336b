package nginx_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/resolve/routepolicy"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/policy"
)

func TestAServiceKeepsItsPolicyAsADefaultBackend(t *testing.T) {
	const office = "addresses: {allow: [10.0.0.0/8]}"
	for name, c := range map[string]struct {
		options         []nginx.Option
		lines           []string
		spec, url, want string
	}{
		"by the annotation":       {nil, []string{"default-backend: spare", "Prefix h/ gone"}, office, "http://h/", "403"},
		"by the controller's":     {[]nginx.Option{nginx.WithDefaultBackend("shop", "spare")}, []string{"Prefix h/a spare"}, office, "http://other/", "403"},
		"for a client that may":   {nil, []string{"default-backend: spare", "Prefix h/ gone"}, "addresses: {allow: [192.0.2.0/24]}", "http://h/", "spare:80*1 /"},
		"with an unchecked login": {nil, []string{"default-backend: spare", "Prefix h/ gone"}, "basicLogin: {secret: {namespace: other, name: users}}", "http://h/", "503"},
	} {
		t.Run(name, func(t *testing.T) {
			f := withGuardedSpare(t, c.spec, c.options...)
			f.Put(ingress("a", c.lines...))
			assert.Equal(t, c.want, f.Answer(c.url))
			assert.Len(t, f.Match(c.url).Targets[0].Filters, 1)
		})
	}

	f := withGuardedSpare(t, office)
	f.Put(ingress("a", "Prefix h/ spare"))
	assert.Len(t, f.Match("http://h/").Targets[0].Filters, 1, "a target that was there gets it once")

	f.Put(ingress("a", "default-backend: spare", "custom-http-errors: 503", "Prefix h/ web"))
	hasPages := func() (found bool) {
		for filter := range f.Match("http://h/").AllFilters() {
			_, ok := policy.ErrorPages.Get(filter.Policy)
			found = found || ok
		}
		return found
	}
	assert.False(t, hasPages(), "nobody gets its pages past the guard")
	assert.Equal(t, "web:80*1 /", f.Answer("http://h/"))
	assert.Contains(t, problems(f), "a warning unsupported ")
	f.Delete(policy.Resource, "shop", "p")
	assert.True(t, hasPages())
}

func withGuardedSpare(t *testing.T, spec string, opts ...nginx.Option) *feedtest.Feed {
	f := feedtest.Start(t, routefeed.Resolve(nginx.New(opts...), routepolicy.New()))
	f.Assume(kinds.IngressClass, true)
	f.Apply(`{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: spare}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: web}, spec: {ports: [{port: 80}]}}
---
{apiVersion: routefeed.dev/v1alpha1, kind: RoutePolicy, metadata: {namespace: shop, name: p}, spec: {targetRefs: [{group: '', kind: Service, name: spare}], ` + spec + `}}`)
	return f
}

func TestAServerSnippetClosesItsWholeHost(t *testing.T) {
	for name, c := range map[string]struct {
		settings, snippet string
		closed            bool
	}{
		"unless the settings are known": {"", "deny all;", true},
		"if they allow snippets":        {"allow-snippet-annotations: 'true'", "deny all;", true},
		"but not if they do not":        {"hsts: 'true'", "deny all;", false},
		"nor if it only sets headers":   {"", "# why\nmore_set_headers 'A: b';\nadd_header C d;", false},
		"which may hide nothing":        {"", "add_header A b; if ($a) { return 403; }", true},
	} {
		t.Run(name, func(t *testing.T) {
			var options []nginx.Option
			if c.settings != "" {
				options = append(options, nginx.WithConfigMap("edge", "settings"))
			}
			f := start(t, options...)
			if c.settings != "" {
				f.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: edge, name: settings}, data: {" + c.settings + "}}")
			}
			// The oldest has a guard for the host too, which must not hide the snippet.
			f.Put(ingress("a", "auth-tls-secret: ca", "Prefix h/a a"), ingress("b", "server-snippet: "+c.snippet, "Prefix h/b b"),
				ingress("c", "Prefix h/c c", "Prefix other/c c"))
			bySnippet := func(url string) (found bool) {
				for filter := range f.Match(url).AllFilters() {
					found = found || filter.IsGuard() && filter.Extension.String() == "annotation "+prefix+"server-snippet"
				}
				return found
			}
			assert.Equal(t, c.closed, bySnippet("http://h/c"))
			assert.False(t, f.Match("http://other/c").Guarded())
			f.Delete(kinds.Ingress, "shop", "b")
			assert.False(t, bySnippet("http://h/c"))
		})
	}
}
