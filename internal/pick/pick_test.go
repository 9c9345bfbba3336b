package pick_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/internal/pick"
)

func object(t testing.TB) pick.Node {
	var content map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(`
name: cart
port: 80
zero: 0
empty: ""
none: null
ratio: 1.5
hosts: [a, null, b]
odd: {"a-b": 1, "}": 2, "??": 3}
certs: {z: [z1, z2], a: [a1]}
rules: [{hosts: []}, {hosts: [c], open: true}]
`), &content))
	return pick.Root(content)
}

func parse(t *testing.T, text string) pick.Expr {
	e, err := pick.Parse(text)
	require.NoError(t, err, text)
	return e
}

func at(value, field string) pick.Text { return pick.Text{Value: value, Field: field} }

func TestTexts(t *testing.T) {
	type texts = []pick.Text
	for text, want := range map[string]texts{
		"":                               nil,
		"plain":                          {at("plain", "")},
		"{.name}-{ $.port }":             {at("cart-80", "name")},
		"{@.name}":                       {at("cart", "name")},
		"{.hosts}":                       {at("a", "hosts[0]"), at("b", "hosts[2]")},
		"{.hosts[*]}.{.name}":            {at("a.cart", "hosts[0]"), at("b.cart", "hosts[2]")},
		"{.rules[*].hosts[*]}":           {at("c", "rules[1].hosts[0]")},
		"{.rules[?@.open==true].hosts}":  {at("c", "rules[1].hosts[0]")},
		"{.certs.*[0]}":                  {at("a1", "certs.a[0]"), at("z1", "certs.z[0]")},
		`{.odd['a-b']}{.odd["}"]}`:       {at("12", "odd.a-b")},
		"{.odd['??']} ?? 4":              {at("3", "odd.??")},
		"{.absent}.example.com":          nil,
		"{.hosts[9]}":                    nil,
		"{key}":                          nil,
		"{.absent}??{.none} ?? {.port}":  {at("80", "port")},
		"{.zero} ?? {.empty} ?? a ?? b ": {at("a", "")},
		"{.zero}":                        {at("0", "zero")},
	} {
		got, err := parse(t, text).Texts(object(t))
		assert.Nil(t, err, text)
		assert.Equal(t, want, append(texts(nil), got...), text)
	}
}

func TestValuesThatDoNotFit(t *testing.T) {
	for text, want := range map[string]string{
		"{.odd} ?? a":      "odd: a single value is expected",
		"{.ratio}":         "ratio: 1.5 is neither text nor a whole number",
		"{.hosts}":         "hosts[2]: there are 2 values",
		"{.hosts}{.hosts}": "only one query",
	} {
		_, err := parse(t, text).Text(object(t))
		require.NotNil(t, err, text)
		assert.ErrorContains(t, err, want)
	}
	for text, field := range map[string]string{"{.name}": "name", "{.certs}": "certs.a"} {
		_, _, err := parse(t, text).Map(object(t))
		require.NotNil(t, err, text)
		assert.Equal(t, field, err.Field)
	}
}

func TestQueriesStartAtAnElement(t *testing.T) {
	nodes := parse(t, "{.certs.*}").Nodes(object(t))
	require.Len(t, nodes, 2)
	got, err := parse(t, "{$.name}/{key}/{@}").Texts(nodes[1])
	require.Nil(t, err)
	assert.Equal(t, []pick.Text{at("cart/z/z1", "name"), at("cart/z/z2", "name")}, got)
}

var mistakes = map[string]string{
	".spec.a": "put it in braces", "a ?? $.b": "put it in braces", "{.a": "closing brace", "a}": "not open",
	"{}": "no JSONPath", "{spec.a}": "no JSONPath", "{.a-b}": "no JSONPath", "a ??": "both sides", "?? a": "both sides",
}

func TestMistakes(t *testing.T) {
	for text, want := range mistakes {
		_, err := pick.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
	for _, text := range []string{"spec.items", "{.a}{.b}", "{.a} ?? b", "{key}"} {
		_, err := pick.ParseQuery(text)
		assert.ErrorContains(t, err, "must be a query", text)
	}
}

func FuzzExpressionsAreRepeatable(f *testing.F) {
	for text := range mistakes {
		f.Add(text)
	}
	f.Add(`{$..*}-{key} ?? {.odd["\"}"]} ?? {.rules[?@.open].hosts[-1:]}`)
	root := object(f)
	f.Fuzz(func(t *testing.T, text string) {
		e, err := pick.Parse(text)
		if err != nil || len(text) > 100 {
			return
		}
		first, firstErr := e.Texts(root)
		again, againErr := e.Texts(root)
		require.Equal(t, first, again)
		require.Equal(t, firstErr, againErr)
	})
}
