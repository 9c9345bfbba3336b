package manifest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSlipsAreReportedAndChangeNothing(t *testing.T) {
	edit := func(old, with string) string { return strings.Replace(ingress("a", "a.test"), old, with, 1) }
	route := func(spec string) string {
		return "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: a}\nspec:\n" + spec
	}
	header := func(value string) string {
		return route("  rules: [{matches: [{headers: [{name: a, value: '" + value + "'}]}]}]")
	}
	for name, c := range map[string]struct{ text, want string }{
		"blank host":         {edit("a.test", ""), "in:8 suspect warning spec.rules[0].host: nothing is written here"},
		"blank hostnames":    {route("  hostnames:\n"), "in:5 suspect warning spec.hostnames: nothing is written here"},
		"blank match":        {route("  rules:\n  - matches:\n    -\n"), "spec.rules[0].matches[0]: nothing is written here"},
		"dash before http":   {edit("    http:", "  - http:"), "in:9 suspect warning spec.rules[1]: this rule has no host"},
		"quoted template":    {edit("name: a", "name: '{{ .Release.Name }}'"), `metadata.name: "{{ .Release.Name }}" holds a placeholder`},
		"variable in a path": {edit("path: /", "path: /${STAGE}/"), "spec.rules[0].http.paths[0].path: \"/${STAGE}/"},
		"unseen in a path":   {edit("path: /", "path: /\u00a0"), `"/\u00a0" holds a line break or a character that cannot be seen`},
		"unseen in a header": {header("on\u200b"), "the value holds a line break"},
		"upper-case name":    {edit("name: a", "name: Web"), "metadata.name: an API server would refuse this"},

		"empty host in quotes": {edit("a.test", `""`), ""},
		"null host":            {edit("a.test", "null"), ""},
		"a gateway's variable": {header("${host}"), ""},
		"a pattern":            {header("^(a{2}){3}$"), ""},
		"other letters":        {header("größe 1"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := run(t, inText(c.text))
			assert.Len(t, r.objects(), 1)
			if assert.Contains(t, r.findings(), c.want); c.want == "" {
				assert.Empty(t, r.findings())
			}
		})
	}
}
