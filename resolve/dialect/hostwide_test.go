package dialect_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/source/kinds"
)

func TestSomeGuardsHoldBeyondTheirIngress(t *testing.T) {
	object := func(name, annotations, class, rule string) string {
		return "\n---\n{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: " + name + ", annotations: {" + annotations +
			"}}, spec: {ingressClassName: " + class + ", rules: [{" + rule + "}]}}"
	}
	rule := func(host, path string) string {
		return "host: " + host + ", http: {paths: [{path: " + path + ", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}"
	}
	const (
		nginx, alb = "nginx.ingress.kubernetes.io/", "alb.ingress.kubernetes.io/"
		login      = "nginx.org/basic-auth-secret: users"
	)
	for name, c := range map[string]struct {
		annotations, class, rule string
		closed                   bool
	}{
		"a snippet":               {nginx + "server-snippet: 'deny all;'", "a", rule("a.test", "/x"), true},
		"a client certificate":    {nginx + "auth-tls-secret: ca", "a", rule("a.test", "/x"), true},
		"one without paths":       {nginx + "auth-tls-secret: ca", "a", "host: a.test", true},
		"a master's login":        {login + ", nginx.org/mergeable-ingress-type: master", "a", "host: a.test", true},
		"a group's address list":  {alb + "inbound-cidrs: 10.0.0.0/8, " + alb + "group.name: shop", "a", rule("b.test", "/x"), true},
		"another group's":         {alb + "inbound-cidrs: 10.0.0.0/8, " + alb + "group.name: blog", "a", rule("a.test", "/x"), false},
		"a login for its paths":   {login, "a", rule("a.test", "/x"), false},
		"a snippet with a header": {nginx + "server-snippet: 'add_header A b;'", "a", rule("a.test", "/x"), false},
		"another host":            {nginx + "auth-tls-secret: ca", "a", rule("b.test", "/x"), false},
		"another class":           {nginx + "auth-tls-secret: ca", "b", rule("a.test", "/x"), false},
	} {
		t.Run(name, func(t *testing.T) {
			f := feedtest.Start(t)
			f.Assume(kinds.Service, true)
			f.Assume(kinds.IngressClass, true)
			f.Apply(object("open", alb+"group.name: shop", "a", rule("a.test", "/")) + object("guard", c.annotations, c.class, c.rule))
			assert.Equal(t, c.closed, f.Match("http://a.test/").Guarded())
			f.Delete(kinds.Ingress, "default", "guard")
			assert.False(t, f.Match("http://a.test/").Guarded())
		})
	}
}
