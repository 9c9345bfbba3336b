package openshift_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/source/openshift"
	"github.com/routefeed/routefeed/source/sourcetest"
)

// route is made on a day of January, and leads to a Service of its name. Its name
// may be followed by further metadata.
func route(day int, namespace, name, spec string) string {
	service, _, _ := strings.Cut(name, ",")
	return fmt.Sprintf(`
---
{apiVersion: route.openshift.io/v1, kind: Route, metadata: {creationTimestamp: '2026-01-%02dT00:00:00Z', namespace: %s, name: %s}, spec: {to: {name: %s}, %s}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: %[2]s, name: %[4]s}, spec: {ports: [{name: web, port: 80, targetPort: 8080}]}}`, day, namespace, name, service, spec)
}

func one(spec string) string { return route(1, "x", "a", "host: a.test, "+spec) }

func annotated(key, value, spec string) string {
	return route(1, "x", fmt.Sprintf("a, annotations: {haproxy.router.openshift.io/%s: %q}", key, value), "host: a.test, "+spec)
}

func start(t *testing.T, c openshift.Config, manifests string) *feedtest.Feed {
	f := feedtest.Start(t, routefeed.Adapt(openshift.New(c)))
	f.Apply(manifests)
	return f
}

func TestContract(t *testing.T) {
	sourcetest.RunAdapter(t, sourcetest.AdapterSubject{Adapter: openshift.New(openshift.Config{}), Manifests: writertest.File(t, "../../examples/openshift/shop.yaml")})
}

func TestAnswers(t *testing.T) {
	const (
		served   = "a:80*100 /"
		wildcard = "host: any.test, wildcardPolicy: Subdomain"
		twoPorts = "\n---\n{apiVersion: v1, kind: Service, metadata: {namespace: x, name: b}, spec: {ports: [{name: one, port: 1}, {name: two, port: 2}]}}"
	)
	for name, c := range map[string]struct{ manifests, url, want, finding string }{
		"a pod's port":                  {one("port: {targetPort: 8080}"), "http://a.test/", served, ""},
		"is not the Service's":          {one("port: {targetPort: 80}"), "http://a.test/", "500", "pods' port 80"},
		"a named port":                  {one("port: {targetPort: web}"), "http://a.test/", served, ""},
		"no port is every port":         {one("alternateBackends: [{name: b, weight: 50}]") + twoPorts, "http://a.test/", "a:80*200 /, b:1*50 /, b:2*50 /", "all 2 ports"},
		"a missing alternate":           {one("alternateBackends: [{name: gone}]"), "http://a.test/", served, "does not exist"},
		"a weight out of range":         {one("alternateBackends: [{name: b, weight: 257}]"), "http://a.test/", "404", "from 0 to 256"},
		"whole segments":                {one("path: /a"), "http://a.test/ab", "404", ""},
		"a final slash counts":          {one("path: /a/"), "http://a.test/a", "404", ""},
		"and loses to a longer path":    {one("path: /a/") + route(2, "x", "b", "host: a.test, path: /a/b"), "http://a.test/a/b", "b:80*100 /a/b", ""},
		"and beats a shorter one":       {one("path: /a/") + route(2, "x", "b", "host: a.test, path: /a"), "http://a.test/a/b", served + "a/b", ""},
		"plain is not served by TLS":    {one(""), "https://a.test/", "404", ""},
		"edge is not served in clear":   {one("tls: {termination: edge}"), "http://a.test/", "404", ""},
		"unless it allows that":         {one("tls: {termination: edge, insecureEdgeTerminationPolicy: Allow}"), "http://a.test/", served, ""},
		"a redirect":                    {one("tls: {termination: passthrough, insecureEdgeTerminationPolicy: Redirect}"), "http://a.test/x", "302 https://a.test/x", ""},
		"passthrough is no HTTP route":  {one("tls: {termination: passthrough}"), "https://a.test/", "404", ""},
		"an unverifiable backend":       {one("tls: {termination: reencrypt}"), "https://a.test/", "500", "serviceCA"},
		"a wildcard":                    {route(1, "x", "a", wildcard), "http://b.test/", served, ""},
		"covers one label":              {route(1, "x", "a", wildcard), "http://c.b.test/", "404", ""},
		"and comes after a named host":  {route(1, "x", "b", wildcard+", path: /a/") + one(""), "http://a.test/a/", served + "a/", ""},
		"the older namespace owns":      {one("") + route(2, "y", "b", "host: a.test, path: /b"), "http://a.test/b", served + "b", "older Route x/a"},
		"also by a wildcard":            {route(1, "x", "a", wildcard) + route(2, "y", "b", "host: b.test"), "http://b.test/", served, "older Route x/a"},
		"also against a wildcard":       {one("") + route(2, "y", "b", wildcard), "http://b.test/", "404", "older Route x/a"},
		"a refused Route owns nothing":  {one("") + route(2, "y", "b", wildcard) + route(3, "z", "c", "host: c.test"), "http://c.test/", "c:80*100 /", "older Route x/a"},
		"one path for both schemes":     {one("") + route(2, "x", "b", "host: a.test, tls: {termination: edge}"), "https://a.test/", "404", "older Route x/a"},
		"passthrough has all TLS":       {one("tls: {termination: passthrough}") + route(2, "x", "b", "host: a.test, path: /b, tls: {termination: edge}"), "https://a.test/b", "404", "older Route x/a"},
		"no host":                       {route(1, "x", "a", "subdomain: a"), "http://a.test/", "404", "domain"},
		"an unknown field":              {one("login: yes"), "http://a.test/", "500", "spec.login"},
		"an allowed client":             {annotated("ip_whitelist", "10.0.0.0/8 192.0.2.1", ""), "http://a.test/", served, ""},
		"another client":                {annotated("ip_allowlist", "10.0.0.0/8", ""), "http://a.test/", "403", ""},
		"a list with commas":            {annotated("ip_allowlist", "10.0.0.0/8,192.0.2.1", ""), "http://a.test/", "500", "admits everybody"},
		"a rate limit":                  {annotated("rate-limit-connections", "true", ""), "http://a.test/", "500", "not modelled"},
		"other annotations":             {annotated("timeout", "5s", ""), "http://a.test/", served, "not modelled"},
		"a rewrite to the root":         {annotated("rewrite-target", "/", "path: /a"), "http://a.test/a/b", served + "b", ""},
		"a rewrite of the string":       {annotated("rewrite-target", "/z", "path: /a/"), "http://a.test/a/b", served + "zb", ""},
		"a rewrite of the root":         {annotated("rewrite-target", "/z", "path: /"), "http://a.test/b", served + "zb", ""},
		"a rewrite without a path":      {annotated("rewrite-target", "/z", ""), "http://a.test/b", served + "z/b", ""},
		"a header that is not modelled": {one("httpHeaders: {actions: {request: [{name: X-A, action: {type: Set, set: {value: '%[src]'}}}]}}"), "http://a.test/", served, "removed"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, openshift.Config{}, c.manifests)
			assert.Equal(t, c.want, f.Answer(c.url))
			assert.Contains(t, fmt.Sprint(f.Findings()), c.finding)
			assert.Equal(t, c.finding == "", len(f.Findings()) == 0, f.Findings())
		})
	}
}

func TestConfig(t *testing.T) {
	f := start(t, openshift.Config{Domain: "apps.test", NoWildcards: true, SharedHosts: true},
		route(1, "x", "a", "")+route(2, "y", "b", "subdomain: a-x, path: /b")+route(3, "z", "c", "host: c.test, wildcardPolicy: Subdomain"))
	assert.Equal(t, "a:80*100 /", f.Answer("http://a-x.apps.test/"))
	assert.Equal(t, "b:80*100 /b", f.Answer("http://a-x.apps.test/b"))
	assert.Equal(t, "404", f.Answer("http://c.test/"))
}

func TestOwnershipDoesNotDependOnHistory(t *testing.T) {
	random, f := rand.New(rand.NewPCG(1, 2)), start(t, openshift.Config{}, "")
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	all := make([]string, 8)
	for range 60 {
		i := random.IntN(len(all))
		all[i] = route(i+1, []string{"x", "y", "z"}[i%3], fmt.Sprint("r", i), fmt.Sprintf("host: %s.%s, path: %s, wildcardPolicy: %s",
			pick("a", "b"), pick("one.test", "two.test"), pick("/", "/a", "/a/"), pick("None", "None", "Subdomain")))
		f.Apply(all[i])
		fresh := start(t, openshift.Config{}, strings.Join(all, ""))
		for _, url := range []string{"a.one.test/a/", "b.one.test/", "c.one.test/a", "a.two.test/a", "b.two.test/a/", "c.two.test/"} {
			require.Equal(t, fresh.Answer("http://"+url), f.Answer("http://"+url), url)
		}
	}
}

func TestAnInlineKeyStaysSecret(t *testing.T) {
	id, other := testcert.New(t, "a.test", "a.test"), testcert.New(t, "other")
	for name, c := range map[string]struct {
		tls    string
		routes int
	}{
		"in its field":           {fmt.Sprintf("termination: edge, certificate: %q, key: %q", id.Certificate, id.Key), 1},
		"beside the certificate": {fmt.Sprintf("termination: edge, certificate: %q", id.Certificate+id.Key), 1},
		"beside a CA":            {fmt.Sprintf("termination: reencrypt, destinationCACertificate: %q", id.Certificate+id.Key), 1},
		"of another certificate": {fmt.Sprintf("termination: edge, certificate: %q, key: %q", other.Certificate, id.Key), 0},
		"in a list":              {fmt.Sprintf("termination: edge, key: [%q]", id.Key), 2}, // which refuse
		"as the termination":     {fmt.Sprintf("termination: %q", id.Key), 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, openshift.Config{}, one("tls: {"+c.tls+"}"))
			require.Len(t, f.Claims(), c.routes)
			shown, err := json.Marshal([]any{f.Claims(), f.Findings()})
			require.NoError(t, err)
			for _, r := range f.Claims() {
				shown = fmt.Appendf(shown, "%+v %#v", *r, *r)
			}
			assert.NotContains(t, string(shown), strings.Split(id.Key, "\n")[1])
		})
	}
}

func TestABadRouteDoesNotFallThroughToAnOpenOne(t *testing.T) {
	open := route(2, "x", "open", "host: a.test")
	guarded := func(spec string) string { return annotated("ip_allowlist", "10.0.0.0/8", "path: /admin, "+spec) }
	for name, c := range map[string]struct{ manifests, want, finding string }{
		"a weight that is text":     {guarded("alternateBackends: [{name: b, weight: heavy}]"), "500", "weight"},
		"a port that is a list":     {guarded("port: {targetPort: [80]}"), "500", "port"},
		"a section that is text":    {guarded("tls: edge"), "500", "tls"},
		"a weight out of range":     {guarded("alternateBackends: [{name: b, weight: 257}]"), "500", "from 0 to 256"},
		"which without a guard may": {one("path: /admin, alternateBackends: [{name: b, weight: 257}]"), "open:80*100 /admin", "from 0 to 256"},
	} {
		f := start(t, openshift.Config{}, open+c.manifests)
		assert.Equal(t, c.want, f.Answer("http://a.test/admin"), name)
		assert.Equal(t, "open:80*100 /", f.Answer("http://a.test/"), name)
		assert.Contains(t, fmt.Sprint(f.Findings()), c.finding, name)
	}
}
