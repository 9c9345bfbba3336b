package convert_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/controllers"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/sink/convert"
)

func TestTheControllersLoadBalancerGuardsItsRules(t *testing.T) {
	balancer := func(name, selector, annotation, more string) string {
		return object("v1", "Service", name+", namespace: edge, annotations: {"+annotation+"}", "type: LoadBalancer, ports: [{port: 80}], selector: {"+selector+"}, "+more)
	}
	class := func(labels string) string {
		return object("networking.k8s.io/v1", "IngressClass", "nginx, labels: {"+labels+"}", "controller: k8s.io/ingress-nginx")
	}
	const (
		one, two               = "name: ingress-nginx, instance: one", "name: ingress-nginx, instance: two"
		office                 = "loadBalancerSourceRanges: [10.0.0.0/8]"
		inside                 = "networking.gke.io/load-balancer-type: Internal"
		aws                    = "service.beta.kubernetes.io/aws-load-balancer-"
		closed, doubted, exact = "closed", "doubted", "exact"
	)
	both := balancer("a", one, inside, "") + balancer("b", two, "", "")
	for name, c := range map[string]struct{ more, want string }{
		"source ranges":         {balancer("a", one, "", office), closed},
		"those of annotations":  {balancer("a", one, "service.beta.kubernetes.io/load-balancer-source-ranges: '10.0.0.0/8, 192.0.2.0/24'", ""), closed},
		"an internal one":       {balancer("a", one, inside, ""), closed},
		"one without a scheme":  {balancer("a", one, aws+"type: external", ""), closed},
		"a public scheme":       {balancer("a", one, aws+"type: external, "+aws+"scheme: internet-facing", ""), exact},
		"the one of its class":  {both + class(one), closed},
		"one of two":            {both, doubted},
		"that of another class": {both + class(two), exact},
		"a second way in":       {balancer("a", one, inside, "") + balancer("b", one, "", ""), exact},
		"all addresses":         {balancer("a", one, "", "loadBalancerSourceRanges: [0.0.0.0/0, '::/0']"), exact},
		"private nodes":         {balancer("a", one, "load-balancer.hetzner.cloud/use-private-ip: 'true'", ""), exact},
		"an application's":      {balancer("a", "app: nginx", "", office), exact},
		"another controller's":  {balancer("a", "app: traefik", "", office), exact},
	} {
		t.Run(name, func(t *testing.T) {
			text := app("nginx", nil) + object("v1", "Service", "web, namespace: a", "ports: [{port: 80}]") + c.more
			result := converted(t, text, edge, asNginx())
			assert.Equal(t, c.want == closed, isClosed(t, result, "http://a.test/"))
			assert.Equal(t, c.want == exact, result.Proof.Exact(), result.Proof.Doubts)
			requireExact(t, converted(t, text, waiving("Service/edge/a"), asNginx()))
		})
	}
	internal := edgeWith(func(o *convert.Options) { o.Internal = true })
	assert.False(t, isClosed(t, converted(t, app("traefik", nil)+balancer("a", "app: traefik", inside, ""), internal), "http://a.test/"))
	assert.True(t, isClosed(t, converted(t, app("traefik", nil)+balancer("a", "app: traefik", "", office), internal), "http://a.test/"))
}

func TestAServicesSettingsAreNotLostSilently(t *testing.T) {
	with := func(class, annotation string) string {
		return app(class, nil) + object("v1", "Service", "web, namespace: a, annotations: {"+annotation+"}", "ports: [{port: 80}]")
	}
	for _, annotation := range []string{"konghq.com/protocol: https", "konghq.com/path: /v1", traefik + "service.serversscheme: https", "cloud.google.com/app-protocols: x"} {
		doubts := converted(t, with("edge", annotation), edge).Proof.Doubts
		assert.Len(t, doubts, 1, annotation)
		assert.Contains(t, fmt.Sprint(doubts), "Service a/web: the old controller may read its annotation")
		requireExact(t, converted(t, with("nginx", annotation), edge, asNginx()))
	}
	for _, annotation := range []string{"prometheus.io/scheme: https", alb + "healthcheck-protocol: HTTPS", "networking.gke.io/load-balancer-type: Internal"} {
		requireExact(t, converted(t, with("edge", annotation), edge))
	}

	text, guards := with("kong", "konghq.com/plugins: login"), routefeed.Resolve(controllers.Services())
	requireExact(t, converted(t, text, waiving(waiverIn(t, converted(t, text, edge, guards))), guards))
}

func TestWhatARouteOnlyLacksForNowIsADoubt(t *testing.T) {
	service := func(name string) string { return object("v1", "Service", name+", namespace: a", "ports: [{port: 80}]") }
	canary := ingress("a/next", annotations{"canary": "true", "canary-weight": "5"}, "ingressClassName: edge", "a.test / Prefix next")
	for want, text := range map[string]string{
		"Service a/spare stands in":             app("edge", annotations{"default-backend": "spare"}),
		"while Service a/web is missing":        app("edge", annotations{"default-backend": "spare"}) + service("spare"),
		"the canary Ingress a/next is left out": app("edge", nil) + canary + service("web"),
		"the headers in ConfigMap h":            app("edge", annotations{"auth-url": "http://login.test/", "auth-proxy-set-headers": "h"}),
	} {
		assert.Contains(t, fmt.Sprint(converted(t, text, edge, asNginx()).Proof.Doubts), want)
	}
	result := converted(t, app("edge", nil), edge, routefeed.Resolve(nginx.New(nginx.WithDefaultBackend("edge", "pages"))))
	assert.Contains(t, fmt.Sprint(result.Proof.Doubts), "Service edge/pages, is left out")
}

func TestAnExternalNameIsAFeature(t *testing.T) {
	result := converted(t, app("edge", nil)+object("v1", "Service", "web, namespace: a", "type: ExternalName, externalName: b.test"), edge)
	assert.Equal(t, []string{"ExternalName Services"}, result.Proof.Features)
}
