package convert_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/resolve/routepolicy"
	"github.com/routefeed/routefeed/sink/convert"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/openshift"
)

func namesOf(result *convert.Result) (names []string) {
	for _, o := range result.Objects {
		names = append(names, o.Kind+" "+o.Name)
	}
	return names
}

func TestOutputReplacesNothingOfOthers(t *testing.T) {
	present := func(gateway, host, rule string) string {
		return fmt.Sprintf(`
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: %s, namespace: a}, spec: {gatewayClassName: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web, namespace: a},
 spec: {parentRefs: [{name: %[1]s}], hostnames: [%s], rules: [{%s backendRefs: [{name: web, port: 80}]}]}}`, gateway, host, rule)
	}
	const guard = "filters: [{type: ExtensionRef, extensionRef: {group: routefeed.dev, kind: RoutePolicy, name: web}}],"
	web := ingress("a/web", nil, "", "a.test / Prefix web")
	guarded := ingress("a/web", map[string]string{"whitelist-source-range": "10.0.0.0/8"}, "tls: [{hosts: [a.test, b.test], secretName: key}]", "a.test / Prefix web")
	attach := convert.Options{Gateway: source.ListenerName{Namespace: "a", Gateway: "edge"}}

	result := converted(t, web+present("edge", "other.test", ""), attach)
	requireExact(t, result)
	assert.Equal(t, []string{"HTTPRoute web-converted"}, namesOf(result))
	assert.Equal(t, []string{"Gateway edge", "HTTPRoute web-converted"}, namesOf(converted(t, web+present("inside", "a.test", ""), edge)))
	assert.Equal(t, []string{"RoutePolicy web-converted", "Gateway edge-converted", "HTTPRoute web-converted", "HTTPRoute web-converted-redirect"},
		namesOf(converted(t, guarded+present("edge", "other.test", guard), edge, asNginx())))

	for rule, want := range map[string]string{"matches: [{path: {value: /x}}],": "lacks this match", guard: "lacks this rule's guard"} {
		assert.Contains(t, fmt.Sprint(converted(t, web+present("edge", "a.test", rule), attach).Proof.Doubts), want)
	}

	first := string(converted(t, guarded, edge, asNginx()).YAML())
	again := converted(t, guarded+"---\n"+first, edge, asNginx(), routefeed.Resolve(routepolicy.New()))
	requireExact(t, again)
	assert.Equal(t, first, string(again.YAML()), "an earlier output is replaced")
}

func TestCertificatesGoOnBeingIssued(t *testing.T) {
	issuer := map[string]string{"cert-manager.io/cluster-issuer": "acme"}
	// issuedFor returns the hosts of each annotated object.
	issuedFor := func(text string) (all [][]string) {
		result := converted(t, text, edge, asNginx())
		requireAccepted(t, result)
		for _, o := range result.Objects {
			if !strings.Contains(o.YAML, "cluster-issuer") {
				continue
			}
			var hosts []string
			for _, rest := range strings.Split(o.YAML, "port: 443\n      hostname: ")[1:] {
				hosts = append(hosts, strings.Trim(strings.Fields(rest)[0], `"`))
			}
			all = append(all, hosts)
		}
		return all
	}
	tls := func(secret, hosts string) string {
		return "tls: [{hosts: [" + hosts + "], secretName: " + secret + "}]"
	}

	assert.Equal(t, [][]string{{"a.test"}}, issuedFor(
		ingress("a/api", nil, tls("key", "a.test"), "a.test /api Prefix api")+ingress("a/web", issuer, tls("key", "a.test"), "a.test / Prefix web")), "the older has no issuer")
	assert.Equal(t, [][]string{{"*.a.test"}}, issuedFor(
		ingress("a/all", issuer, tls("key", "'*.a.test'"), "*.a.test / Prefix web")+ingress("a/one", nil, "", "b.a.test /api Prefix api")), "a host beside its wildcard")

	text := ingress("a/both", issuer, tls("both", "a.test, z.test"), "a.test / Prefix web")
	for i := range 70 {
		host := fmt.Sprintf("h%d.test", i)
		text += ingress(fmt.Sprint("a/web-", i), issuer, tls(host, host), host+" / Prefix web")
	}
	all := issuedFor(text)
	require.Len(t, all, 2)
	assert.Subset(t, all[0], []string{"a.test", "z.test"}, "one object has all hosts of a Secret")
}

func TestTheDefaultCertificateIsKeptOrDoubted(t *testing.T) {
	with := func(name string) convert.Options {
		return edgeWith(func(o *convert.Options) { o.DefaultCertificate = name })
	}
	secure := ingress("a/secure", nil, "tls: [{hosts: ['*.a.test'], secretName: key}]", "b.a.test / Prefix web")
	requireExact(t, converted(t, secure+ingress("a/covered", nil, "", "c.a.test / Prefix web"), with(""), asNginx()))

	for host, url := range map[string]string{"b.test": "https://b.test/other", "c.b.a.test": "https://c.b.a.test/other", "-": "https://other.invalid/other"} {
		text := secure + ingress("a/bare", nil, "", host+" / Prefix bare")
		doubts := converted(t, text, with(""), asNginx()).Proof.Doubts
		require.Len(t, doubts, 1, host)
		assert.Contains(t, doubts[0].Message, "GET "+url+" gets the old controller's default certificate")
		requireExact(t, converted(t, text, with(convert.NoCertificate), asNginx()))

		result := converted(t, text, with("infra/default"), asNginx())
		requireExact(t, result)
		table := tableOf(t, result)
		assert.Equal(t, "a/bare:80", outcome(t, table, url))
		assert.Equal(t, "a/bare:80", outcome(t, table, strings.Replace(url, "https", "http", 1)), "nginx does not redirect there")
		assert.Equal(t, 1, strings.Count(string(result.YAML()), "certificateRefs: [{name: default, namespace: infra}]"), host)
		assert.Equal(t, 1, kindsOf(result)["ReferenceGrant"])
	}
	requireExact(t, converted(t, ingress("a/web", nil, "tls: [{hosts: [a.test]}]", "a.test / Prefix web"), with("a/default"), asNginx()))

	attach := convert.Options{Gateway: source.ListenerName{Namespace: "a", Gateway: "edge"}, DefaultCertificate: "a/default"}
	plainOnly := object("gateway.networking.k8s.io/v1", "Gateway", "edge, namespace: a", "gatewayClassName: c, listeners: [{name: http, port: 80, protocol: HTTP}]")
	differences := converted(t, app("edge", nil)+plainOnly, attach, asNginx()).Proof.Differences
	require.Len(t, differences, 1)
	assert.Equal(t, "https://a.test/", differences[0].Request.URL)

	for _, name := range []string{"default", "a/", "/b", "a/b/c", "A/b"} {
		_, err := convert.New(with(name))
		assert.ErrorContains(t, err, "default certificate", name)
	}
}

func TestOutputTakesNoNameThatSaysSomethingElse(t *testing.T) {
	const api = "gateway.networking.k8s.io/v1"
	text := twoPorts + object("route.openshift.io/v1", "Route", "app, namespace: a, annotations: {haproxy.router.openshift.io/ip_whitelist: 10.0.0.0/8}",
		fmt.Sprintf("host: a.test, to: {name: web}, port: {targetPort: secure}, tls: {termination: reencrypt, destinationCACertificate: %q}", testcert.New(t, "ca").Certificate))
	options := edgeWith(func(o *convert.Options) { o.DefaultCertificate = "infra/default" })
	beside := func(more string) *convert.Result {
		return converted(t, text+more, options, routefeed.Adapt(openshift.New(openshift.Config{})))
	}
	trust := func(name, target string) string {
		return object(api, "BackendTLSPolicy", name+", namespace: a",
			"targetRefs: [{group: '', kind: Service, name: "+target+"}], validation: {hostname: x.test, wellKnownCACertificates: System}")
	}
	first := beside("")
	assert.Equal(t, string(first.YAML()), string(beside("---\n"+string(first.YAML())).YAML()), "an earlier output is replaced")

	for name, present := range map[string]string{
		"ReferenceGrant gateways-of-a": object(api, "ReferenceGrant", "gateways-of-a, namespace: infra",
			"from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: a}], to: [{group: '', kind: Secret, name: another}]"),
		"ConfigMap web-backend-ca": "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: web-backend-ca, namespace: a}, data: {a: b}}",
		"BackendTLSPolicy web":     trust("web", "another"),
		"RoutePolicy app":          object("routefeed.dev/v1alpha1", "RoutePolicy", "app, namespace: a", "addresses: {allow: [192.0.2.0/24]}"),
		"Gateway openshift":        object(api, "Gateway", "openshift, namespace: a", "gatewayClassName: edge, addresses: [{value: 10.0.0.1}], listeners: [{name: http, port: 80, protocol: HTTP}]"),
	} {
		result := beside(present)
		requireAccepted(t, result)
		assert.Contains(t, namesOf(first), name)
		assert.NotContains(t, namesOf(result), name)
		assert.Contains(t, namesOf(result), name+"-converted")
		assert.Empty(t, result.Proof.Differences, name)
	}

	for _, name := range []string{"web", "ours"} {
		result := beside(trust(name, "web"))
		assert.Zero(t, kindsOf(result)["BackendTLSPolicy"]+kindsOf(result)["ConfigMap"], "the older of two would count")
		assert.Contains(t, fmt.Sprint(result.Proof.Doubts), "a/"+name+" covers its backend already")
	}
	assert.Contains(t, fmt.Sprint(converted(t, app("edge", nil)+trust("ours", "web"), edge).Proof.Doubts), "in the clear")
}

func TestAnUnusableBackendIsNotWrittenSilently(t *testing.T) {
	text := twoPorts + strings.Replace(ingress("a/app", nil, "", "a.test / Prefix absent"), "number: 80", "name: http", 1)
	assert.Contains(t, fmt.Sprint(converted(t, text, edge).Proof.Doubts), "written with the port 65535")
}
