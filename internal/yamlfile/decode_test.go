package yamlfile_test

import (
	"encoding/json"
	"log/slog"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/routefeed/routefeed/internal/yamlfile"
)

type Inline struct {
	Kind string `json:"kind"`
}

type rule struct {
	Host string `json:"host"`
	Port *int32 `json:"port"`
}

type sample struct {
	*Inline `json:",inline"`
	Name    string            `json:"name,omitempty"`
	On      bool              `json:"on"`
	Count   uint8             `json:"count"`
	Mode    int32             `json:"defaultMode"`
	Share   float64           `json:"share"`
	Wait    time.Duration     `json:"wait"`
	Address netip.Addr        `json:"address"`
	Level   slog.Level        `json:"level"`
	JSON    json.RawMessage   `json:"json"`
	Data    []byte            `json:"data"`
	Labels  map[string]string `json:"labels"`
	Rules   []rule            `json:"rules"`
	Any     any               `json:"any"`
	Raw     yaml.Node         `json:"raw"`
	Hidden  string            `json:"-"`
}

func decode(t *testing.T, text string, into any) []yamlfile.Problem {
	t.Helper()
	nodes, err := yamlfile.Documents("f", []byte(text))
	require.NoError(t, err)
	return yamlfile.Decode(nodes[0], into)
}

func TestTheTypeDirectsDecoding(t *testing.T) {
	got := sample{Name: "kept"}
	require.Empty(t, decode(t, `
kind: 1.10
name: null
on: "Yes"
count: 2.0
defaultMode: 0644
share: "0.5"
wait: 1m30s
address: 127.0.0.1
level: warn
json: {a: [1, b]}
data: aGk=
labels: {a: no, b: on, c: 010, d: 2024-01-02, 1: 1e3, null: true}
rules: [&r {host: a, port: "80"}, {<<: *r, port: 0x51}]
any: [yes, "yes", 1, 1.5, ~]
raw: {a: 1}
`, &got))
	assert.Equal(t, 16, yamlfile.Field(&got.Raw, "a").Line)
	got.Raw = yaml.Node{}
	assert.Equal(t, sample{
		Inline: &Inline{"1.10"}, Name: "kept", On: true, Count: 2, Mode: 0o644, Share: 0.5, Wait: 90 * time.Second,
		Address: netip.MustParseAddr("127.0.0.1"), Level: slog.LevelWarn, JSON: []byte(`{"a":[1,"b"]}`), Data: []byte("hi"),
		Labels: map[string]string{"a": "no", "b": "on", "c": "010", "d": "2024-01-02", "1": "1e3", "null": "true"},
		Rules:  []rule{{"a", new(int32(80))}, {"a", new(int32(81))}},
		Any:    []any{true, "yes", int64(1), 1.5, nil},
	}, got)
}

func TestAllProblemsAtOnce(t *testing.T) {
	var got sample
	problems := decode(t, `name: a
name: b
on: maybe
count: 256
wait: 30
data: s3cr3t!
labels: {a/b: [x]}
rules:
- hots: a
  port: 0443
- {host: !x a, port: http, elsewhere: 1}
- text
Kind: k
share: .inf
`, &got)
	assert.Equal(t, []yamlfile.Problem{
		{"name", 2, "is also set on line 1, to another value; remove one of the two", false},
		{"on", 3, `must be true or false, not "maybe"`, false},
		{"count", 4, `"256" is out of range for uint8`, false},
		{"wait", 5, `must be a duration with a unit, such as 30s or 1h30m, not "30"`, false},
		{"data", 6, "must be a string in base64", false},
		{`labels["a/b"]`, 7, "must be a string, not a list", false},
		{"rules[0].hots", 9, `unknown field; did you mean "host"?`, true},
		{"rules[0].port", 10, `"0443" is 291 to kubectl, which reads a leading zero as octal; write 291 or 443`, false},
		{"rules[1].host", 11, `this is read as a YAML tag; put quotes round a value that starts with !`, false},
		{"rules[1].port", 11, `must be a whole number, not "http"`, false},
		{"rules[1].elsewhere", 11, "unknown field; the fields here are host, port", true},
		{"rules[2]", 12, `must be a mapping of keys to values, not "text"`, false},
		{"Kind", 13, `unknown field; did you mean "kind"?`, true},
		{"share", 14, `must be a number, not ".inf"`, false},
	}, problems)
	assert.Equal(t, "a", got.Name)
}

func TestUnmarshalersReportTheirOwnErrors(t *testing.T) {
	problems := decode(t, "address: nowhere\nlevel: loud\n", new(sample))
	require.Len(t, problems, 2)
	assert.ErrorContains(t, problems[0], `line 1: address: ParseAddr("nowhere")`)
	assert.ErrorContains(t, problems[1], `line 2: level: slog: level string "loud"`)
}

func TestColonWithoutASpaceInAMap(t *testing.T) {
	nodes, err := yamlfile.Documents("f", []byte("{app:web, 'a:b': , c:d: e}"))
	require.NoError(t, err)
	var labels map[string]string
	problems := yamlfile.Decode(nodes[0], &labels)
	require.Len(t, problems, 1)
	assert.EqualError(t, problems[0], `line 1: ["app:..."]: is read as a key without a value; put a space after the colon`)
	assert.Equal(t, map[string]string{"a:b": "", "c:d": "e"}, labels)
}
