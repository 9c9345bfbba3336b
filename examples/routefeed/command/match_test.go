package command_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMatchExplainsItsAnswer(t *testing.T) {
	assert.Equal(t, outcome{stdout: `GET http://shop.example.com/x/../cart/42 -> cart:80 90%, cart-canary:80 10%

Origin    HTTPRoute shop/cart, spec.rules[0].matches[0]
File      ../../manifests/httproutes.yaml:22
Entry     Gateway infra/edge/http (HTTP, port 80)
Match     host shop.example.com, path prefix /cart
Path      /cart/42 (the request's, normalised)
Filters   rewrite to prefix /v2/carts (gives /v2/carts/42)
Limits    5s for the request
Targets   shop/cart:80          90%   192.0.2.20:8080, 192.0.2.21:8080
          shop/cart-canary:80   10%   192.0.2.30:8080
`}, invoke(t, "match", "-f", shopManifests, "shop.example.com/x/../cart/42"))
}

func TestMatchBuildsTheRequest(t *testing.T) {
	for line, want := range map[string]string{
		"shop.example.com/basket/1?a=b":                      "-> redirect to http://shop.example.com/cart/1?a=b\n",
		"-H x-canary:always ws://shop.example.com/cart":      "-> cart-canary:80\n",
		"-X post -H Host:admin.example.com http://192.0.2.1": "POST http://admin.example.com -> admin:80\n",
		"http://ann:secret@admin.example.com/#top":           "GET http://admin.example.com/ -> admin:80\n",
	} {
		assert.Contains(t, invoke(t, strings.Fields("match -f "+shopManifests+" "+line)...).stdout, want)
	}
}

func TestAMissSaysWhatComesClosest(t *testing.T) {
	for line, want := range map[string]string{
		"shp.example.com":                        "the hosts are shop.example.com, ",
		"https://shop.example.com":               "but through Gateway infra/edge/http (HTTP, port 80)",
		"a.b.brands.example.com":                 "that wildcard covers only one label",
		"--gateway infra/edg shop.example.com":   "it has infra/edge, infra/edge/http",
		"--ingress-class nginx shop.example.com": "but through Gateway infra/edge/http",
		"-n other shop.example.com":              "there are no routes in ../../manifests (with -n other)",
	} {
		got := invoke(t, strings.Fields("match -f "+shopManifests+" "+line)...)
		assert.Equal(t, 1, got.code, line)
		assert.Regexp(t, "^No route matches GET ", got.stdout, line)
		assert.Contains(t, got.stderr, want, line)
	}
}

func TestMatchSaysWhatItAssumes(t *testing.T) {
	args := []string{"match", "-f", shopManifests + "/httproutes.yaml", "shop.example.com"}
	assumed, strict := invoke(t, args...), invoke(t, append(args, "--strict")...)
	assert.Zero(t, assumed.code)
	assert.Regexp(t, `note: .*\[assumed\]`, assumed.stderr)
	assert.Equal(t, 1, strict.code)
	assert.Contains(t, strict.stderr, "hint: HTTPRoute shop/storefront is not attached")
}

func TestMatchAsJSON(t *testing.T) {
	var all string
	for _, url := range []string{"https://shop.test/cart?v=2", "https://shop.test/old/1", "http://admin.test/", "http://none.test/"} {
		all += invoke(t, "match", "-f", frozenInput, "-o", "json", "-H", "X-Beta: on", url).stdout
	}
	assertFrozen(t, "match.json", all)
}
