package convert_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/controllers"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/sink/convert"
	"github.com/routefeed/routefeed/source/openshift"
)

const (
	alb     = "alb.ingress.kubernetes.io/"
	traefik = "traefik.ingress.kubernetes.io/"
)

type annotations = map[string]string

func asItsController() routefeed.Option { return routefeed.Resolve(controllers.Ingresses()) }

func app(class string, with annotations) string {
	return ingress("a/app", with, "ingressClassName: "+class, "a.test / Prefix web")
}

func other(class string, with annotations) string {
	return ingress("a/other", with, "ingressClassName: "+class, "b.test / Prefix other")
}

func object(apiVersion, kind, name, spec string) string {
	return fmt.Sprintf("\n---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}\n", apiVersion, kind, name, spec)
}

func classWithParams(spec string) string {
	return object("networking.k8s.io/v1", "IngressClass", "lb", "controller: ingress.k8s.aws/alb, parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: p}") +
		object("elbv2.k8s.aws/v1beta1", "IngressClassParams", "p", spec)
}

func TestWhatIsInternalStaysClosed(t *testing.T) {
	public := annotations{alb + "scheme": "internet-facing"}
	for name, c := range map[string]struct {
		text   string
		closed bool
	}{
		"a scheme":                  {app("alb", annotations{alb + "scheme": "internal"}), true},
		"that of its group":         {app("alb", annotations{alb + "group.name": "g"}) + other("alb", annotations{alb + "group.name": "g", alb + "scheme": "internal"}), true},
		"that of its class":         {app("lb", public) + classWithParams("scheme: internal"), true},
		"none, beside a public one": {app("alb", nil) + other("alb", public), true},
		"a class that is bypassed":  {ingress("a/app", annotations{"kubernetes.io/ingress.class": "lb"}, "", "a.test / Prefix web") + classWithParams("scheme: internet-facing"), true},
		"none at all":               {app("alb", nil), true},
		"none, by a class's name":   {app("aws-alb", nil), true},
		"none, by annotations":      {app("edge", annotations{alb + "target-type": "ip"}), true},
		"a class's controller":      {app("edge", nil) + object("networking.k8s.io/v1", "IngressClass", "edge", "controller: k8s.io/internal-ingress-nginx"), true},
		"a private address":         {app("appgw", annotations{"appgw.ingress.kubernetes.io/use-private-ip": "true"}), true},
		"a Service's annotation":    {app("cilium", annotations{"service.beta.kubernetes.io/azure-load-balancer-internal": "true"}), true},
		"an unknown vendor's":       {app("edge", annotations{"edge.example.com/visibility": "internal"}), true},
		"an entry point":            {app("traefik", annotations{traefik + "router.entrypoints": "ops"}), true},
		"a class":                   {app("nginx-internal", nil), true},
		"a class on GKE":            {app("gce-internal", nil), true},

		"a public scheme":        {app("alb", public) + other("alb", annotations{alb + "scheme": "internal"}), false},
		"a public group":         {app("alb", annotations{alb + "group.name": "g"}) + other("alb", annotations{alb + "group.name": "g", alb + "scheme": "internet-facing"}), false},
		"a class's public group": {app("lb", nil) + other("lb", public) + classWithParams("group: {name: g}"), false},
		"a public class":         {app("lb", nil) + classWithParams("scheme: internet-facing"), false},
		"no private address":     {app("appgw", annotations{"appgw.ingress.kubernetes.io/use-private-ip": "false"}), false},
		"also a public one":      {app("traefik", annotations{traefik + "router.entrypoints": "ops, web"}), false},
		"a word within another":  {app("international", nil), false},
		"a note for people":      {app("edge", annotations{"backstage.io/visibility": "internal"}), false},
	} {
		t.Run(name, func(t *testing.T) {
			result := converted(t, c.text, edge, asItsController())
			requireAccepted(t, result)
			assert.Equal(t, c.closed, strings.Contains(outcome(t, tableOf(t, result), "http://a.test/"), "ReplaceMe"), string(result.YAML()))
			if c.closed {
				assert.False(t, result.Proof.Exact())
				assert.Contains(t, string(result.YAML()), "convert with --internal")
			}
			inside := converted(t, c.text, convert.Options{GatewayClass: "edge", Internal: true}, asItsController())
			assert.Equal(t, "a/web:80", outcome(t, tableOf(t, inside), "http://a.test/"))
		})
	}
	requireExact(t, converted(t, app("alb", annotations{alb + "scheme": "internal"}), convert.Options{GatewayClass: "edge", Internal: true}, asItsController()))
	requireExact(t, converted(t, app("alb", annotations{alb + "scheme": "internet-facing", alb + "target-type": "ip", alb + "listen-ports": `[{"HTTP": 80}]`,
		alb + "tags": "a=b", alb + "healthcheck-path": "/up", alb + "success-codes": "200"}), edge, asItsController()))
}

func TestGuardsOutsideTheRoutesCloseThem(t *testing.T) {
	policy := func(group, spec string) string { return object(group+"/v1", "EdgePolicy", "p, namespace: a", spec) }
	labelled := strings.Replace(app("edge", nil), "  namespace:", "  labels: {tier: admin}\n  namespace:", 1)
	office := `[{"field": "source-ip", "sourceIpConfig": {"values": ["10.0.0.0/8", "192.0.2.0/24"]}}]`
	for name, c := range map[string]struct{ text, why string }{
		"a policy on the Ingress":   {app("edge", nil) + policy("example.com", "targetRefs: [{kind: Ingress, name: app}], jwt: {}"), "EdgePolicy a/p restricts access to Ingress a/app"},
		"a policy on its Service":   {app("edge", nil) + policy("example.com", "targetRef: {kind: Service, name: web}, oidc: {}"), "restricts access to Service a/web"},
		"a policy on its class":     {app("edge", nil) + policy("example.com", "targetRefs: [{kind: IngressClass, name: edge}], jwt: {}"), "restricts access to IngressClass edge"},
		"a policy on its labels":    {labelled + policy("example.com", "targetSelectors: [{kind: Ingress, matchLabels: {tier: admin}}], jwt: {}"), "restricts access to Ingress a/app"},
		"the addresses of a class":  {app("lb", nil) + classWithParams("scheme: internet-facing, inboundCIDRs: [10.0.0.0/8]"), "by inboundCIDRs"},
		"those of EKS":              {app("lb", nil) + strings.ReplaceAll(strings.ReplaceAll(classWithParams("inboundCIDRs: [10.0.0.0/8]"), "elbv2.k8s.aws/v1beta1", "elbv2.k8s.aws/v1"), "elbv2.k8s.aws", "eks.amazonaws.com"), "by inboundCIDRs"},
		"its older field":           {app("lb", nil) + classWithParams("PrefixListsIDs: [pl-1]"), "by PrefixListsIDs"},
		"absent parameters":         {app("lb", nil) + strings.Replace(classWithParams(""), "name: p}}", "name: absent}}", 1), "are not in the input"},
		"an unknown vendor's login": {app("edge", annotations{"edge.example.com/oidc-issuer": "login"}), "seems to restrict access"},
		"a list of methods":         {app("edge", annotations{"konghq.com/methods": "GET"}), "keeps some requests from it"},
		"a condition on addresses":  {app("alb", annotations{alb + "conditions.web": office}), "source-ip condition"},
		"a condition not modelled":  {app("alb", annotations{alb + "conditions.web": `[{"field": "query-string", "queryStringConfig": {"values": [{"value": "a"}]}}]`}), "keeps some requests from it"},

		"parameters of no effect": {text: app("lb", nil) + classWithParams("wafv2AclArn: '', prefixListsIDs: [], inboundCIDRs: [0.0.0.0/0]")},
		"a policy that tunes":     {text: app("edge", nil) + policy("example.com", "targetRefs: [{kind: Ingress, name: app}], compression: {}")},
		"a policy on another":     {text: app("edge", nil) + policy("example.com", "targetRefs: [{kind: Ingress, name: else}], jwt: {}")},
		"a policy on other label": {text: labelled + policy("example.com", "targetSelectors: [{kind: Ingress, matchLabels: {tier: web}}], jwt: {}")},
		"a mesh's policy":         {text: app("edge", nil) + policy("security.istio.io", "targetRefs: [{kind: Service, name: web}], jwt: {}")},
	} {
		t.Run(name, func(t *testing.T) {
			options := convert.Options{GatewayClass: "edge", Internal: true}
			result := converted(t, c.text, options, asItsController())
			requireAccepted(t, result)
			got := outcome(t, tableOf(t, result), "http://a.test/", controllers.SourceIPHeader, "10.0.0.0/8")
			if c.why == "" {
				assert.Equal(t, "a/web:80", got)
				return
			}
			assert.Contains(t, got, "ReplaceMe")
			assert.Equal(t, 1, strings.Count(string(result.YAML()), "- path:"), string(result.YAML()))
			assert.Regexp(t, "# TODO: this rule answers 500, since .*"+c.why, string(result.YAML()))
			assert.False(t, result.Proof.Exact())
		})
	}

	result := converted(t, app("edge", nil)+other("edge", nil)+policy("example.com", "targetRefs: [{kind: Ingress, name: app}], jwt: {}"), edge)
	assert.Equal(t, "a/other:80", outcome(t, tableOf(t, result), "http://b.test/"))

	assert.Contains(t, string(result.YAML()), "convert with --waive EdgePolicy/a/p\n")
	result = converted(t, app("edge", nil)+policy("example.com", "targetRefs: [{kind: Ingress, name: app}], jwt: {}"), waiving("EdgePolicy/a/p", "Typo/p"))
	requireExact(t, result)
	assert.Equal(t, []string{"as asked, EdgePolicy/a/p is not converted, and closes no rule", `nothing that would close a rule goes by the waived name "Typo/p"`}, result.Proof.Notes)
}

func isClosed(t *testing.T, result *convert.Result, url string, headers ...string) bool {
	return strings.Contains(outcome(t, tableOf(t, result), url, headers...), "ReplaceMe")
}

// waiverIn returns the name that the first closed rule's comment offers.
func waiverIn(t *testing.T, result *convert.Result) string {
	_, rest, found := strings.Cut(string(result.YAML()), "--waive ")
	require.True(t, found, string(result.YAML()))
	return strings.Fields(rest)[0]
}

func TestAPolicyOnACanaryClosesTheRulesThatLeadThere(t *testing.T) {
	with := func(key, value, aim string) *convert.Result {
		return converted(t, app("edge", nil)+ingress("a/preview", nil, "ingressClassName: edge", "b.test / Prefix next")+
			strings.Replace(ingress("a/next", annotations{"canary": "true", key: value}, "ingressClassName: edge", "a.test / Prefix next"), "  namespace:", "  labels: {tier: next}\n  namespace:", 1)+
			object("example.com/v1", "EdgePolicy", "p, namespace: a", aim+", jwt: {}"), edge, asNginx())
	}
	for _, aim := range []string{"targetRefs: [{kind: Ingress, name: next}]", "targetSelectors: [{kind: Ingress, matchLabels: {tier: next}}]"} {
		result := with("canary-weight", "10", aim)
		assert.True(t, isClosed(t, result, "http://a.test/"), aim)
		assert.False(t, isClosed(t, result, "http://b.test/"), "another Ingress leads to the same Service")

		result = with("canary-by-header", "X-Next", aim)
		assert.True(t, isClosed(t, result, "http://a.test/", "X-Next", "always"), aim)
		assert.False(t, isClosed(t, result, "http://a.test/"), aim)
	}
}

func TestGuardsOfAWholeControllerCloseItsRules(t *testing.T) {
	istio := func(kind, namespace, spec string) string {
		return object("security.istio.io/v1", kind, "p, namespace: "+namespace, spec)
	}
	kong := func(labels, fields string) string {
		return "\n---\n{apiVersion: configuration.konghq.com/v1, kind: KongClusterPlugin, metadata: {name: p, labels: {" + labels + "}}, " + fields + "}\n"
	}
	apisix := func(plugins string) string {
		return object("apisix.apache.org/v2", "ApisixGlobalRule", "p", "plugins: ["+plugins+"]")
	}
	apisixProxy := func(plugins string) string {
		return object("apisix.apache.org/v1alpha1", "GatewayProxy", "p", "plugins: ["+plugins+"]")
	}
	const global, onGateway, closed, doubted, exact = "global: 'true'", "selector: {matchLabels: {istio: ingressgateway}}", "closed", "doubted", "exact"
	for name, c := range map[string]struct{ class, more, want string }{
		"on Istio's gateway":         {"istio", istio("AuthorizationPolicy", "a", onGateway), closed},
		"on the whole mesh":          {"istio", istio("RequestAuthentication", "istio-system", ""), closed},
		"in an unknown namespace":    {"istio", istio("AuthorizationPolicy", "mesh", ""), closed},
		"beside a gateway's Service": {"istio", istio("AuthorizationPolicy", "dmz", "selector: {matchLabels: {app: x}}") + object("v1", "Service", "x, namespace: dmz", "selector: {istio: x}, ports: [{port: 80}]") + object("v1", "Service", "web, namespace: a", "ports: [{port: 80}]"), closed},
		"an Envoy filter": {"istio", object("networking.istio.io/v1alpha3", "EnvoyFilter", "p, namespace: istio-system",
			"configPatches: [{patch: {value: {name: envoy.filters.http.ext_authz}}}]"), closed},
		"of an unknown controller": {"edge", istio("AuthorizationPolicy", "a", onGateway), closed},
		"a login of Kong":          {"kong", kong(global, "plugin: openid-connect"), closed},
		"an unknown plugin":        {"kong", kong(global, "plugin: ours"), closed},
		"a login of its proxy":     {"apisix", apisixProxy("{name: key-auth, enabled: true}"), closed},
		"a list of APISIX":         {"apisix", apisix("{name: prometheus, enable: true}, {name: ip-restriction, enable: true}"), closed},

		"on unknown pods": {"istio", istio("AuthorizationPolicy", "db", "selector: {matchLabels: {app: db}}"), doubted},
		"a filter that logs": {"istio", object("networking.istio.io/v1alpha3", "EnvoyFilter", "p, namespace: istio-system",
			"configPatches: [{patch: {value: {format: '%REQ(:AUTHORITY)%'}}}]"), doubted},
		"a plugin that tunes": {"kong", kong(global, "plugin: cors"), doubted},

		"on the sidecars":          {"istio", istio("AuthorizationPolicy", "a", "selector: {matchLabels: {app: web}}"), exact},
		"on an application's pods": {"istio", istio("AuthorizationPolicy", "a", "selector: {matchLabels: {app: ledger}}"), exact},
		"that only audits":         {"istio", istio("AuthorizationPolicy", "istio-system", "action: AUDIT"), exact},
		"that a proxy only lists":  {"apisix", apisixProxy("{name: key-auth}"), exact},
		"of another controller":    {"traefik", istio("AuthorizationPolicy", "a", onGateway), exact},
		"that no route names":      {"kong", kong("", "plugin: key-auth"), exact},
		"that is disabled":         {"kong", kong(global, "plugin: key-auth, disabled: true"), exact},
		"that only counts":         {"kong", kong(global, "plugin: prometheus"), exact},
		"that is not enabled":      {"apisix", apisix("{name: key-auth, enable: false}"), exact},
	} {
		t.Run(name, func(t *testing.T) {
			text := app(c.class, nil) + c.more
			result := converted(t, text, edge)
			assert.Equal(t, c.want == closed, isClosed(t, result, "http://a.test/"))
			assert.Equal(t, c.want == exact, result.Proof.Exact(), result.Proof.Doubts)
			if c.want == closed {
				requireExact(t, converted(t, text, waiving(waiverIn(t, result))))
			}
		})
	}
}

func TestAWaiverIsForOneValue(t *testing.T) {
	text := app("edge", annotations{"configuration-snippet": `more_set_headers "X-A: b";`}) + other("edge", annotations{"configuration-snippet": "deny all;"})
	result := converted(t, text, waiving(waiverIn(t, converted(t, text, edge, asNginx()))), asNginx())
	assert.False(t, isClosed(t, result, "http://a.test/"))
	assert.True(t, isClosed(t, result, "http://b.test/"))

	for _, text := range []string{
		app("alb", nil), app("private-label", nil), app("traefik", annotations{traefik + "router.entrypoints": "main"}), app("edge", annotations{"edge.example.com/oidc-issuer": "x"}),
		app("traefik", annotations{traefik + "router.middlewares": "a-compress@kubernetescrd"}),
	} {
		requireExact(t, converted(t, text, waiving(waiverIn(t, converted(t, text, edge, asItsController()))), asItsController()))
	}
	assert.True(t, isClosed(t, converted(t, app("alb", annotations{alb + "scheme": "internal"}), waiving("alb-default-scheme")), "http://a.test/"))
}

func TestAnAddressListOfEverybodyIsLeftOut(t *testing.T) {
	for ranges, policies := range map[string]int{"0.0.0.0/0,::/0": 0, "0.0.0.0/0": 1, "10.0.0.0/8,::/0": 1} {
		result := converted(t, app("edge", annotations{"whitelist-source-range": ranges}), edge, asNginx())
		requireExact(t, result)
		assert.Equal(t, policies, kindsOf(result)["RoutePolicy"], ranges)
	}
}

func TestARouteOfAnInternalShardStaysClosed(t *testing.T) {
	for label, closed := range map[string]bool{"router: internal": true, "type: private": true, "router: public": false, "app: internal-docs": false} {
		text := twoPorts + object("route.openshift.io/v1", "Route", "app, namespace: a, labels: {"+label+"}", "host: a.test, to: {name: web}, port: {targetPort: plain}")
		assert.Equal(t, closed, isClosed(t, converted(t, text, edge, routefeed.Adapt(openshift.New(openshift.Config{}))), "http://a.test/"), label)

		text = strings.Replace(app("openshift-default", nil), "  namespace:", "  labels: {"+label+"}\n  namespace:", 1)
		assert.Equal(t, closed, isClosed(t, converted(t, text, edge), "http://a.test/"), "an Ingress's %s", label)

		text = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {" + label + "}}}"
		assert.Equal(t, closed, isClosed(t, converted(t, text+app("openshift-default", nil), edge), "http://a.test/"), "a namespace's %s", label)
		assert.False(t, isClosed(t, converted(t, text+app("traefik", nil), edge), "http://a.test/"), label)
	}
}

func TestWhatTakesOnlyHTTPSIsNotServedInTheClear(t *testing.T) {
	for _, with := range []annotations{
		{alb + "ssl-redirect": "443"}, {alb + "certificate-arn": "arn"}, {alb + "listen-ports": `[{"HTTPS": 443}]`}, {"kubernetes.io/ingress.allow-http": "false"},
		{traefik + "router.entrypoints": "websecure"}, {traefik + "router.tls": "true"}, {"konghq.com/protocols": "https"}, {"force-ssl-redirect": "true"},
	} {
		result := converted(t, app("edge", with), waiving("alb-default-scheme"))
		requireAccepted(t, result)
		table := tableOf(t, result)
		assert.Equal(t, "redirect 301 to https://a.test/x", outcome(t, table, "http://a.test/x"), with)
		assert.Equal(t, "a/web:80", outcome(t, table, "https://a.test/x"), with)
		assert.Empty(t, result.Proof.Differences, with)
		tests, err := result.Tests(t.Context())
		assert.NoError(t, err)
		assert.NotContains(t, string(tests), "redirect:", "the tools would fail that test on the input")
	}
	for _, with := range []annotations{{alb + "listen-ports": `[{"HTTP": 80}, {"HTTPS": 443}]`}, {traefik + "router.entrypoints": "web,websecure"}, {"networking.gke.io/managed-certificates": "c"}} {
		table := tableOf(t, converted(t, app("edge", with), waiving("alb-default-scheme")))
		assert.Equal(t, []string{"a/web:80", "a/web:80"}, []string{outcome(t, table, "http://a.test/"), outcome(t, table, "https://a.test/")}, with)
	}
}

func TestAnALBsListenersAreItsGroups(t *testing.T) {
	inside := edgeWith(func(o *convert.Options) { o.Internal = true })
	for _, text := range []string{
		app("alb", annotations{alb + "group.name": "g"}) + other("alb", annotations{alb + "group.name": "g", alb + "ssl-redirect": "443"}),
		app("lb", nil) + classWithParams("sslRedirectPort: '443'"),
		app("lb", nil) + other("lb", annotations{alb + "ssl-redirect": "443"}) + classWithParams("group: {name: g}"),
		app("lb", nil) + classWithParams("certificateArn: [arn]"),
	} {
		assert.Equal(t, "redirect 301 to https://a.test/", outcome(t, tableOf(t, converted(t, text, inside)), "http://a.test/"))
	}
	assert.Contains(t, fmt.Sprint(converted(t, app("alb", annotations{alb + "listen-ports": `[{"HTTP": 8080}]`}), inside).Proof.Doubts), "only on the ports 80 and 443")
}

func TestAnALBsGuardsAreItsGroups(t *testing.T) {
	const public = "scheme: internet-facing"
	members := app("lb", nil) + other("lb", annotations{alb + "inbound-cidrs": "10.0.0.0/8"})
	assert.False(t, isClosed(t, converted(t, members+classWithParams(public), edge), "http://a.test/"))

	text := members + classWithParams(public+", group: {name: g}")
	result := converted(t, text, edge)
	assert.True(t, isClosed(t, result, "http://a.test/"))
	requireExact(t, converted(t, text, waiving(waiverIn(t, result))))
}

func TestTheProofFollowsTheNewControllersOrder(t *testing.T) {
	text := ingress("a/open", nil, "ingressClassName: gce", "a.test /* Specific web") +
		ingress("a/admin", annotations{"auth-url": "http://login"}, "ingressClassName: gce", "a.test /admin/* Specific web")
	served := func(controller string) string {
		class := object("gateway.networking.k8s.io/v1", "GatewayClass", "edge", "controllerName: "+controller)
		return outcome(t, tableOf(t, converted(t, text+class, edge, asItsController())), "http://a.test/")
	}
	assert.Equal(t, "a/web:80", served("gateway.envoyproxy.io/gatewayclass-controller"))
	assert.Contains(t, served("istio.io/gateway-controller"), "ReplaceMe", "there the open prefix would come before the guarded pattern")
}

func TestAnALBsActionsAreKeptOrClosed(t *testing.T) {
	with := func(action, more string, paths ...string) *convert.Result {
		text := ingress("a/app", annotations{alb + "actions.act": action}, "ingressClassName: alb\n  "+more, paths...)
		text = strings.ReplaceAll(text, "name: act, port: {number: 80}", "name: act, port: {name: use-annotation}")
		return converted(t, text, convert.Options{GatewayClass: "edge", Internal: true}, asItsController())
	}
	redirect := func(config string) string {
		return `{"type": "redirect", "redirectConfig": {"statusCode": "HTTP_301", ` + config + `}}`
	}

	result := with(redirect(`"host": "b.test", "path": "/new", "query": "#{query}"`), "", "a.test /old Specific act", "a.test /* Specific web")
	requireExact(t, result)
	assert.Equal(t, "redirect 301 to http://b.test/new?q", outcome(t, tableOf(t, result), "http://a.test/old?q"))

	result = with(redirect(`"Protocol": "HTTPS", "Port": "443"`), "tls: [{hosts: [a.test], secretName: key}]", "a.test /* Specific act", "a.test /shop Prefix web")
	requireExact(t, result)
	table := tableOf(t, result)
	for url, want := range map[string]string{
		"http://a.test/shop": "redirect 301 to https://a.test/shop", "http://a.test/x": "redirect 301 to https://a.test/x",
		"https://a.test/shop": "a/web:80", "https://a.test/x": "no route",
	} {
		assert.Equal(t, want, outcome(t, table, url), url)
	}

	for _, action := range []string{`{"type": "fixed-response", "fixedResponseConfig": {"statusCode": "403"}}`, redirect(`"path": "/new/#{path}"`)} {
		result = with(action, "", "a.test /admin Prefix act", "a.test /* Specific web")
		requireAccepted(t, result)
		assert.Contains(t, outcome(t, tableOf(t, result), "http://a.test/admin"), "ReplaceMe")
		assert.NotContains(t, string(result.YAML()), "kind: Action")
	}
}

func TestAnIngressAtAnotherAddressIsNotDroppedSilently(t *testing.T) {
	inside := ingress("a/inside", annotations{traefik + "router.entrypoints": "ops"}, "ingressClassName: traefik", "a.test / Prefix admin")
	result := converted(t, app("traefik", nil)+inside, edge)
	assert.Equal(t, "a/web:80", outcome(t, tableOf(t, result), "http://a.test/"))
	assert.Contains(t, fmt.Sprint(result.Proof.Doubts), "Ingress a/app has the same host and path")
}

func TestAServerSnippetIsWaivedForItsWholeHost(t *testing.T) {
	sibling := func(with annotations) string {
		return ingress("a/sibling", with, "ingressClassName: edge", "a.test /s Prefix other")
	}
	text := app("edge", annotations{"server-snippet": "deny all;"}) + sibling(nil)
	requireExact(t, converted(t, text, waiving(waiverIn(t, converted(t, text, edge, asNginx()))), asNginx()))

	harmless := sibling(annotations{"server-snippet": "add_header A b;"})
	waiver := waiverIn(t, converted(t, harmless, edge, asNginx()))
	assert.True(t, isClosed(t, converted(t, app("edge", annotations{"server-snippet": "deny all;"})+harmless, waiving(waiver), asNginx()), "http://a.test/s"))
}

func TestAnAddressListBehindAProxyStaysClosed(t *testing.T) {
	const settings = "\n--- {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: edge}, data: {use-forwarded-headers: 'true', proxy-real-ip-cidr: 10.0.0.0/8}}"
	dialect := routefeed.Resolve(nginx.New(nginx.WithConfigMap("edge", "c")))
	for _, guard := range []annotations{
		{"whitelist-source-range": "10.0.0.0/8"},
		{"whitelist-source-range": "10.0.0.0/8", "auth-url": "http://login.test/", "satisfy": "any"},
	} {
		text := app("edge", guard) + other("edge", nil) + settings
		result := converted(t, text, edge, dialect)
		assert.Contains(t, string(result.YAML()), "kind: ReplaceMe, name: trusted-proxies")
		assert.False(t, isClosed(t, result, "http://b.test/"))
		requireExact(t, converted(t, text, waiving("trusted-proxies"), dialect))
	}
}
