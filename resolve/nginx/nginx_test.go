package nginx_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func TestFactListsWhatIsModelled(t *testing.T) {
	f := start(t, nginx.WithClasses("nginx"))
	f.Put(ingress("a", "class nginx", "use-regex: true", "server-snippet: x", "auth-url: http://auth", "Prefix h/a a"),
		ingress("b", "class other", "use-regex: true", "Prefix i/b b"))

	reading, _ := nginx.Fact.Get(f.Report(kinds.Ingress, "shop", "a").Facts)
	assert.Equal(t, []string{prefix + "auth-url", prefix + "use-regex"}, reading.Modelled)
	_, read := nginx.Fact.Get(f.Report(kinds.Ingress, "shop", "b").Facts)
	assert.False(t, read)
	assert.Equal(t, "404", answer(t, f, "http://i/B"))
}

func TestTheDefaultClassSharesHostsWithItsName(t *testing.T) {
	f := start(t, nginx.WithControllers("k8s.io/ingress-nginx"))
	f.Put(ingress("a", "class nginx", "Exact h/a a"), ingress("b", "use-regex: true", "Prefix h/b b"))
	assert.Equal(t, "404", answer(t, f, "http://h/ax"))
	f.Apply(`
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: nginx, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}
spec: {controller: k8s.io/ingress-nginx}`)
	assert.Equal(t, "a", answer(t, f, "http://h/ax"))
}

func TestWithoutSSLRedirect(t *testing.T) {
	f := start(t, nginx.WithoutSSLRedirect())
	f.Put(ingress("a", "tls h", "Prefix h/a a"), ingress("b", "ssl-redirect: true", "Prefix h/b b"))
	assert.Equal(t, "a", answer(t, f, "http://h/a"))
	assert.Equal(t, "308 https://h/b", answer(t, f, "http://h/b"))
}

func TestMissingServices(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: shop}, spec: {ports: [{port: 80}]}}"
	f := feedtest.Start(t, routefeed.Resolve(nginx.New()))
	f.Apply(fmt.Sprintf(service, "main"))
	f.Put(ingress("main", "Prefix h/ main"), ingress("new", "canary: true", "canary-weight: 30", "Prefix h/ new"),
		ingress("moved", "permanent-redirect: https://new.test", "Prefix i/ unused"))
	assert.Equal(t, "main", answer(t, f, "http://h/"))
	assert.Equal(t, []string{"new error missing-backend 0.backend"}, problems(f), "a redirect needs no Service")

	f.Apply(fmt.Sprintf(service, "new"))
	assert.Equal(t, "main=70 new=30", answer(t, f, "http://h/"))
	assert.Empty(t, problems(f))
}

func TestAChangeCostsOnlyItsHost(t *testing.T) {
	const hosts, perHost = 20, 10
	f := start(t)
	var all objects
	for i := range hosts * perHost {
		all = append(all, ingress(fmt.Sprint("i", i), fmt.Sprintf("Prefix h%d/p%d s%[2]d", i%hosts, i)))
	}
	f.Put(all...)
	cost := func(lines ...string) int {
		before := f.Feed.Status().Resolved
		f.Put(ingress("changing", lines...))
		return int(f.Feed.Status().Resolved - before)
	}
	const own = 2 // an Ingress reads what it has claimed
	assert.Equal(t, own, cost("Prefix h0/new s"), "a new path")
	assert.Equal(t, own+perHost, cost("use-regex: true", "Prefix h0/new s"), "the first pattern of the host")
	assert.Equal(t, own, cost("use-regex: true", "Prefix h0/newer s"), "another pattern")
	cost("canary: true", "canary-weight: 1", "Prefix h0/p0 s")
	assert.LessOrEqual(t, cost("canary: true", "canary-weight: 2", "Prefix h0/p0 s"), 3, "a canary's weight")
}

func randomIngress(r *rand.Rand, name string) source.Object {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	lines := []string{"created " + strconv.Itoa(r.IntN(3))}
	for range 1 + r.IntN(2) {
		lines = append(lines, pick("Prefix ", "Prefix ", "Exact ", "Specific ")+pick("h", "h", "www.h", "*.h", "")+pick("/", "/", "/a", "/a(.*)")+" "+name)
	}
	for _, line := range []string{
		"use-regex: true", "rewrite-target: /$1", "canary: true", "canary: true", "canary-weight: " + pick("10", "20"), "canary-by-header: C", "tls h",
		"app-root: " + pick("/x", "/y"), "from-to-www-redirect: true", "permanent-redirect: https://new.test", "class other", "default fallback",
		"server-alias: " + pick("x", "www.h"), "auth-tls-secret: " + pick("a", "b"), "rewrite-target: /a",
	} {
		if r.IntN(6) == 0 {
			lines = append(lines, line)
		}
	}
	return ingress(name, lines...)
}

func TestChangesEqualARebuild(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for seed := range uint64(4) {
		r, live, current := rand.New(rand.NewPCG(seed, 0)), start(t), map[string]source.Object{}
		for step := range 60 {
			name := fmt.Sprint("i", r.IntN(7))
			if r.IntN(4) == 0 {
				delete(current, name)
				live.Delete(kinds.Ingress, "shop", name)
			} else {
				current[name] = randomIngress(r, name)
				live.Put(current[name])
			}
			t.Run(fmt.Sprintf("seed %d step %d", seed, step), func(t *testing.T) {
				var all objects
				for _, obj := range current {
					all = append(all, obj)
				}
				rebuilt := start(t)
				rebuilt.Put(all...)
				require.Equal(t, rebuilt.Claims(), live.Claims())
				require.Equal(t, rebuilt.Findings(), live.Findings())
				for _, finding := range live.Findings() {
					require.NotEqual(t, source.CodePluginFailed, finding.Code, finding.Message)
				}
			})
		}
	}
}

func FuzzAnnotations(f *testing.F) {
	names := []string{"rewrite-target", "permanent-redirect", "app-root", "canary-by-header-pattern", "canary-by-cookie", "canary-weight"}
	for i, value := range []string{"https://h$1/${2}", "http://[::1]:1$request_uri", "/a?b", `\Qa`, "a.b", "-1"} {
		f.Add(uint8(i), value, "(a)|(b")
		f.Add(uint8(i), value, `(.*)\Q`)
	}
	f.Fuzz(func(t *testing.T, which uint8, value, path string) {
		annotation := names[int(which)%len(names)] + ": " + value
		feed := start(t)
		feed.Put(ingress("a", annotation, "use-regex: true", "Specific h/"+path+" a", "Prefix h/ a"), ingress("bystander", "Prefix i/ b"),
			ingress("c", annotation, "canary: true", "canary-by-header: C", "Prefix h/ c"))
		for _, finding := range feed.Findings() {
			require.NotEqual(t, source.CodePluginFailed, finding.Code, finding.Message)
		}
		assert.Equal(t, "b", answer(t, feed, "http://i/"))
	})
}
