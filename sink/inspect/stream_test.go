package inspect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/sink/inspect"
)

const streamListeners = "{name: tls, protocol: TLS, port: 443, tls: {mode: Passthrough}}, {name: tcp, protocol: TCP, port: 5432}, {name: udp, protocol: UDP, port: 53}"

// streamRoute is attached to the Gateway edge.
func streamRoute(kind, name, host string, backends ...string) string {
	if host != "" {
		host = fmt.Sprintf("hostnames: [%q], ", host)
	}
	return fmt.Sprintf("apiVersion: gateway.networking.k8s.io/v1\nkind: %s\nmetadata: {name: %s}\nspec: {parentRefs: [{name: edge}], %srules: [{backendRefs: [{port: 80, name: %s}]}]}",
		kind, name, host, strings.Join(backends, "}, {port: 80, name: "))
}

func TestDiffOfStreams(t *testing.T) {
	objects := []string{
		gateway("edge", streamListeners), streamRoute("TLSRoute", "vault", "vault.test", "vault"), streamRoute("TLSRoute", "any", "*.test", "any"),
		streamRoute("TCPRoute", "db", "", "db", "spare"), streamRoute("UDPRoute", "dns", "", "dns"),
	}
	old := strings.Join(objects, "\n---\n")
	for name, test := range map[string]struct {
		from, to string
		want     []string
	}{
		"renamed":               {"{name: vault}", "{name: safe}", nil},
		"a route goes":          {objects[4], "", []string{"removed udp://*:53"}},
		"a wildcard takes over": {objects[1], "", []string{"backend tls://vault.test:443"}},
		"a wildcard narrows":    {`"*.test"`, `"*.eu.test"`, []string{"removed tls://other.test:443"}},
		"another port":          {"5432", "5433", []string{"removed tcp://*:5432", "added tcp://*:5433"}},
		"other weights":         {"name: spare", "name: spare, weight: 3", []string{"weight tcp://*:5432"}},
		"TLS ends at the edge":  {"mode: Passthrough", "certificateRefs: [{name: cert}]", []string{"filter tls://other.test:443", "filter tls://vault.test:443"}},
		"a listener hides one": {"{name: tcp,", "{name: web, protocol: HTTPS, port: 443, hostname: web.test, tls: {certificateRefs: [{name: cert}]}}, {name: tcp,",
			[]string{"removed tls://web.test:443"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := diff(t, load(t, old), load(t, strings.Replace(old, test.from, test.to, 1)), inspect.DiffOptions{})
			var got []string
			for _, d := range c.Differences {
				got = append(got, fmt.Sprint(d.Change, " ", d.Request))
			}
			assert.Equal(t, test.want, got)
			assert.Empty(t, c.Doubts)
		})
	}
}

func TestSuitesOfStreams(t *testing.T) {
	in := load(t, gateway("edge", streamListeners), streamRoute("TLSRoute", "vault", "vault.test", "vault"),
		streamRoute("TCPRoute", "db", "", "db", "spare"), streamRoute("UDPRoute", "dns", "", "dns"))
	for test, passes := range map[string]bool{
		"'tls://vault.test:443', backend: vault":      true,
		"'tls://vault.test:443', backend: db":         false,
		"'tls://other.test:443', noRoute: true":       true,
		"'tcp://db.test:5432', backends: [db, spare]": true,
		"'tcp://db.test:5432', backend: db":           false,
		"'tcp://db.test:5432', noRoute: true":         false,
		"'udp://dns.test:53', backend: dns":           true,
		"'tcp://dns.test:53', backend: dns":           false,
	} {
		result := run(t, in, "version: 1\ntests: [{url: "+test+"}]")[0]
		assert.Equal(t, passes, result.Passed, "%s: %s", test, result.Message)
	}
}
