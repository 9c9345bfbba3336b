package convert_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/source"
)

const (
	traefikGateways = "traefik.io/gateway-controller"
	envoyGateways   = "gateway.envoyproxy.io/gatewayclass-controller"
	nginxGateways   = "gateway.nginx.org/nginx-gateway-controller"
)

func gatewayClass(controller, features string) string {
	if controller == "" {
		return ""
	}
	return "\n---\n{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: " + controller +
		"}, status: {supportedFeatures: [" + features + "]}}"
}

var writtenPattern = regexp.MustCompile(`RegularExpression, value: (.*)}`)

func TestPatternsMeanTheSameIfTheyAreSearchedFor(t *testing.T) {
	paths := strings.Fields("/ /a /A /a/ /a/1 /a/1x /b /bx /x/a /x/a/1 /x/b //a/1 /a$")
	for _, expr := range []string{"(?i)/a/.*", "/a/[0-9]", "/a|/b", "/a.*|/b", "(?i)^/a/?$", "/?[ab]", "(?i).*?(?:^/a|/b).*", `/a/\.*`, `/[ab]\$`} {
		for _, controller := range []string{"", traefikGateways, nginxGateways} {
			for _, guards := range [][]source.Filter{nil, {{Extension: &source.Extension{Kind: "Login"}}}} {
				result := converted(t, at("web", "/a", "web", nil)+gatewayClass(controller, ""), edge, shaping("web", func(route *source.IngressValues) {
					route.Path, route.PathType, route.Filters = expr, source.PathRegexp, guards
				}))
				var written string
				require.NoError(t, yaml.Unmarshal([]byte(writtenPattern.FindStringSubmatch(string(result.YAML()))[1]), &written))
				if controller == nginxGateways || controller == "" && guards != nil {
					assert.Equal(t, "/", written[:1], written)
				}
				readings := []string{"^" + written, "^(?:" + written + ")$"}
				if controller != nginxGateways {
					readings = append(readings, written)
				}
				for _, reading := range readings {
					was, is := regexp.MustCompile("^(?:"+expr+")$"), regexp.MustCompile(reading)
					for _, path := range paths {
						assert.Equal(t, was.MatchString(path), is.MatchString(path), "%s as %s on %s", expr, reading, path)
					}
				}
			}
		}
	}
}

func TestACookiesPatternIsAnchored(t *testing.T) {
	text := at("web", "/", "web", nil) + at("next", "/", "next", annotations{"canary": "true", "canary-by-cookie": "beta"})
	assert.Regexp(t, `value: "\^.*=always.*\$"`, string(converted(t, text, edge, asNginx()).YAML()))
	assert.NotContains(t, string(converted(t, text+gatewayClass(nginxGateways, ""), edge, asNginx()).YAML()), "$")
}

func TestWhatAKnownControllerLacksIsADoubt(t *testing.T) {
	secure := ingress("a/web", nil, "tls: [{hosts: [a.test], secretName: key}]", "a.test / Prefix web")
	for _, c := range []struct{ text, controller, features, want string }{
		{at("web", "/", "web", guarded(nil)), envoyGateways, "", "only routefeed's Gateway applies a RoutePolicy"},
		{at("web", "/", "web", guarded(nil)), "routefeed.dev/gateway", "{name: HTTPRoute}", ""},
		{secure, traefikGateways, "", "does not support HTTPRoute308RedirectStatusCode"},
		{secure, envoyGateways, "", ""},
		{secure, envoyGateways, "{name: HTTPRoute308RedirectStatusCode}", "does not support HTTPRouteSchemeRedirect,"},
		{secure, traefikGateways, "{name: HTTPRoute308RedirectStatusCode}, {name: HTTPRouteSchemeRedirect}", ""},
	} {
		result := converted(t, c.text+gatewayClass(c.controller, c.features), edge, asNginx())
		assert.Equal(t, c.want == "", result.Proof.Exact(), "%s: %v", c.controller, result.Proof.Doubts)
		assert.Contains(t, fmt.Sprint(result.Proof.Doubts), c.want)
	}
}
