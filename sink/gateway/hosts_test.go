package gateway_test

import (
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func hostRoute(name string, year int, host, service string) string {
	return fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: %s, creationTimestamp: "%d-01-01T00:00:00Z"}
spec: {parentRefs: [{name: edge}], hostnames: [%q], rules: [{backendRefs: [{name: %s, port: 80}]}]}`, name, year, host, service)
}

// conflicts returns the names of the objects that have one.
func (r *rig) conflicts() (names []string) {
	for _, f := range r.Findings() {
		require.NotEqual(r.t, source.CodePluginFailed, f.Code, f)
		if f.Code == source.CodeConflict {
			names = append(names, f.Origin.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestTheOlderClaimKeepsItsPortHostAndCertificate(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	const host = "shop.example.com"
	objects := []string{ingressClass, backend(t, "old"), backend(t, "new"),
		secret(t, "old", "*.example.com"), secret(t, "new", "example.org"), testcert.New(t, "forged", host).Secret("forged, namespace: guest")}
	both := func(hostname, secret string) string {
		return listeners(httpListener("web", plain, hostname), httpsListener("tls", secure, hostname, secret))
	}
	oldIngress := ingress("old", 2001, host, "old", "{hosts: ['*.example.com'], secretName: old}")
	exactIngress := ingress("old", 2001, host, "old", "{secretName: old}")
	newIngress := ingress("new", 2002, host, "new", "{secretName: new}")
	for name, c := range map[string]struct {
		older, newer []string
		loser        string
	}{
		"HTTP on the port of HTTPS": {[]string{oldIngress}, []string{gatewayOf("edge", 2002, listeners(httpListener("web", secure, "")))}, "edge"},
		"HTTPS on the port of HTTP": {[]string{oldIngress}, []string{gatewayOf("edge", 2002, listeners(httpsListener("web", plain, "", "new")))}, "edge"},
		"a wildcard without Secret": {[]string{exactIngress}, []string{gatewayOf("edge", 2002, both("*.example.com", "none"))}, "edge"},
		"an equal wildcard":         {[]string{oldIngress}, []string{gatewayOf("edge", 2002, both("*.example.com", "new")), route("all", "name: edge", "new")}, "edge"},
		"a listener for the host":   {[]string{oldIngress}, []string{gatewayOf("edge", 2002, both(host, "new")), route("all", "name: edge", "new")}, "edge"},
		"a route for the host":      {[]string{oldIngress, gatewayOf("edge", 2000, both("", "new"))}, []string{hostRoute("new", 2002, host, "new")}, "new"},
		"a listener for any host": {[]string{ingress("old", 2001, "", "old", "{secretName: old}")},
			[]string{gatewayOf("edge", 2002, both("", "new")), route("all", "name: edge", "new")}, "edge"},
		"a certificate for other names": {[]string{oldIngress}, []string{ingress("new", 2002, "example.org", "new", "{hosts: ["+host+"], secretName: new}")}, "new"},
		"another namespace's certificate": {[]string{oldIngress},
			[]string{ingress("new, namespace: guest", 2002, "example.org", "new", "{hosts: ["+host+"], secretName: forged}")}, "new"},
		"an Ingress for a route's host":    {[]string{gatewayOf("edge", 2001, both("", "old")), hostRoute("old", 2001, host, "old")}, []string{newIngress}, "new"},
		"an Ingress in a route's wildcard": {[]string{gatewayOf("edge", 2001, both("", "old")), hostRoute("old", 2001, "*.com", "old")}, []string{newIngress}, "new"},
		"an Ingress for a listener's host": {[]string{gatewayOf("edge", 2001, both("*.example.com", "old")), route("all", "name: edge", "old")}, []string{newIngress}, "new"},
		"a wildcard Ingress": {[]string{gatewayOf("edge", 2001, both("", "old")), hostRoute("old", 2001, host, "old")},
			[]string{ingress("new", 2002, "*.example.com", "new", "{secretName: new}")}, "new"},
	} {
		for order, steps := range map[string][][]string{"live": {c.older, c.newer}, "newer first": {c.newer, c.older}, "at once": {slices.Concat(c.newer, c.older)}} {
			t.Run(name+"/"+order, func(t *testing.T) {
				addresses := loopback(32)
				r := start(t, addresses)
				r.apply(objects...)
				for _, step := range steps {
					r.apply(step...)
				}
				assert.Equal(t, "old", certificateFor(addresses.Addr(), host))
				assert.Equal(t, "old", dial(t, addresses.Addr(), &tls.Config{}).get("https", host, secure))
				if name != "a listener for any host" { // two catch-alls compete by the usual precedence
					assert.Equal(t, "old", get(t, addresses.Addr(), host, plain))
				}
				assert.Equal(t, []string{c.loser}, r.conflicts())
			})
		}
	}
}

func TestANewcomerGetsWhatNobodyServes(t *testing.T) {
	addresses := loopback(32)
	r := start(t, addresses)
	r.apply(ingressClass, backend(t, "old"), backend(t, "new"), secret(t, "old", "*.example.com"),
		testcert.New(t, "own", "blog.example.com").Secret("own, namespace: guest"),
		ingress("old", 2001, "shop.example.com", "old", "{hosts: ['*.example.com'], secretName: old}"),
		ingress("blog, namespace: guest", 2002, "blog.example.com", "new", "{secretName: own}"),
		ingress("org", 2001, "shop.example.org", "old", ""))
	assert.Equal(t, "own", certificateFor(addresses.Addr(), "blog.example.com"))
	assert.Empty(t, r.conflicts())

	r.apply(gatewayOf("edge", 2003, listeners(httpListener("web", plain, "*.example.org"))), route("all", "name: edge", "new"))
	assert.Equal(t, "new", get(t, addresses.Addr(), "blog.example.org", plain))
	assert.Equal(t, "old", get(t, addresses.Addr(), "shop.example.org", plain))
	r.Delete(kinds.Ingress, "default", "org")
	assert.Equal(t, "new", get(t, addresses.Addr(), "shop.example.org", plain))
	assert.Empty(t, r.conflicts())
}

func TestAnOlderGatewayKeepsAPortOfIngresses(t *testing.T) {
	addresses := loopback(32)
	r := start(t, addresses)
	r.apply(ingressClass, backend(t, "old"), ingress("new", 2002, "example.com", "old", ""),
		gatewayOf("edge", 2001, listeners(httpListener("web", secure, ""))), route("all", "name: edge", "old"))
	assert.Equal(t, "old", get(t, addresses.Addr(), "example.org", secure))
	assert.Equal(t, []string{"test"}, r.conflicts())
}

func TestClaimsToHostsDependOnTheObjectsAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	random := rand.New(rand.NewPCG(3, 4))
	hosts := []string{"", "*.com", "*.example.com", "a.example.com", "b.example.com"}
	prefix := netip.MustParsePrefix("10.0.0.1/32").String()
	fixed := []string{ingressClass, secret(t, "wide", "*.example.com"), secret(t, "none")}
	live, current := plan(t, prefix), map[string]string{}
	live.apply(fixed...)
	findings := func(r *rig) (all []string) {
		for _, f := range r.Findings() {
			require.NotEqual(t, source.CodePluginFailed, f.Code, f)
			all = append(all, f.Origin.String()+f.Message)
		}
		slices.Sort(all)
		return all
	}
	for range 120 {
		name, year, host := fmt.Sprint(random.IntN(3)), 2000+random.IntN(6), hosts[random.IntN(len(hosts))]
		switch random.IntN(3) {
		case 0:
			name = "i" + name
			current[name] = ingress(name, year, host, "a", []string{"", "{secretName: wide}", "{secretName: none}"}[random.IntN(3)])
		case 1:
			name = strings.Replace("g"+name, "g0", "edge", 1)
			current[name] = gatewayOf(name, year, listeners(httpListener("a", []int{80, 443}[random.IntN(2)], host), httpListener("b", 80, hosts[random.IntN(len(hosts))])))
		default:
			name = "r" + name
			current[name] = hostRoute(name, year, hosts[1+random.IntN(len(hosts)-1)], "a")
		}
		live.apply(current[name])
		all := slices.Clone(fixed)
		for _, text := range current {
			all = append(all, text)
		}
		fresh := plan(t, prefix)
		fresh.apply(all...)
		require.Equal(t, findings(fresh), findings(live), strings.Join(all[len(fixed):], "\n"))
	}
}
