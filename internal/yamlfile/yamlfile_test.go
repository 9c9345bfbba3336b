package yamlfile_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/routefeed/routefeed/internal/yamlfile"
)

func values(t testing.TB, nodes ...*yaml.Node) []any {
	t.Helper()
	all := make([]any, len(nodes))
	for i, node := range nodes {
		require.Empty(t, yamlfile.Decode(node, &all[i]))
	}
	return all
}

const clean = "name: café 😀\nports:\n- 80\n---\ntext: |\n  a\n  ---\n"

func savedForms() map[string]string {
	encode := func(e encoding.Encoding) string {
		text, _ := e.NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		return text
	}
	return map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":              "\ufeff" + clean,
		"joined with BOMs": "\ufeff" + strings.Replace(clean, "\n---", "\n\ufeff---", 1),
		"UTF-16LE":         encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE":         encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"markers":          "%YAML 1.2\n--- # one\n# nothing\n---\nnull\n---\n" + clean + "...\n# end\n",
		"flow":             "--- {name: café 😀, ports: [80,]}\n--- {text: \"a\\n---\\n\"}",
		"JSON stream":      "{\n\t\"name\": \"caf\\u00e9 \\ud83d\\ude00\",\n\t\"ports\": [80]\n}{\"text\":\"a\\n---\\n\"}\n",
		"JSON documents":   "# one\n{\"name\":\"café 😀\",\"ports\":[80]} # end\n---\n{\"text\":\"a\\n---\\n\",}",
		"merges":           "<<: [&a {name: café 😀, ports: [1]}, {name: b}, *a]\nports: [80]\n---\ntext: \"a\\n---\\n\"",
		"equal duplicates": "ports: [80]\n" + clean,
	}
}

func TestSavedFormsReadAlike(t *testing.T) {
	want := []any{map[string]any{"name": "café 😀", "ports": []any{int64(80)}}, map[string]any{"text": "a\n---\n"}}
	for name, text := range savedForms() {
		t.Run(name, func(t *testing.T) {
			nodes, err := yamlfile.Documents("f", []byte(text))
			require.NoError(t, err)
			assert.Equal(t, want, values(t, nodes...))
		})
	}
}

func TestLinesCountFromTheStartOfTheFile(t *testing.T) {
	nodes, err := yamlfile.Documents("f", []byte("a: 1\r\n---\r\n\r\n# c\r\nb: 1\r\na: 1\r\n---\n{\n\"a\":\n 1}\n\n{\"a\": 1}"))
	require.NoError(t, err)
	var lines [][2]int
	for _, node := range nodes {
		lines = append(lines, [2]int{node.Line, yamlfile.Field(node, "a").Line})
	}
	assert.Equal(t, [][2]int{{1, 1}, {5, 6}, {8, 10}, {12, 12}}, lines)
}

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return text
}

var broken = []struct {
	name, text string
	line       int
	want       string
}{
	{"bad indentation", "a:\n  b: 1\n  c:\n    d: 1\n   e: 2\n  f: 3\n", 5, "expected key"},
	{"less indented than the start", "  a: 1\n  b: 1\nc: 2\n", 3, "does not belong"},
	{"tab", "a:\n  b: 1\n\tc: 2\n", 3, "not tabs"},
	{"open quote", "a: 1\nb: \"x\nc: 1\n", 2, "end of stream"},
	{"open bracket", "a: 1\nb: {c: d\ne: {}\n", 3, "for the bracket on line 4"},
	{"bracket never closed", "a: 1\nb: [c,\n  d\n", 2, "expected ','"},
	{"missing colon", "a: 1\nb\nc: 2\n", 2, "expected ':'"},
	{"wildcard", "a: 1\nhost: *.example.com\n", 2, "put quotes round"},
	{"unknown anchor", "a: 1\nb: 1\nc: *x\nd: 1\n", 3, "unknown anchor"},
	{"template value", "a: 1\nname: {{ .Values.name }}\n", 2, "helm template"},
	{"template block", "{{- if .Values.on -}}\na: 1\n{{- end }}\n", 1, "helm template"},
	{"template with a suffix", "a: 1\nname: {{ .Release.Name }}-web\n", 2, "helm template"},
	{"merge conflict", "a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x\n", 2, "merge conflict"},
	{"merge of a string", "a: 1\n<<: x\n", 2, "merges mappings"},
	{"JSON comma", "{\n\t\"a\": 1\n\t\"b\": 2\n}", 3, "invalid JSON"},
	{"JSON cut short", "{\"a\": 1}\n{\n\"a\": [1,\n", 3, "ends before"},
	{"Latin-1", "a: 1\nb: caf\xe9\n", 2, "save the whole file as UTF-8"},
	{"control character", "a: 1\nb: \x1b[0m\nc: 1\n", 2, "control characters"},
	{"non-breaking space", "a:\u00a01\nb: 2\n", 1, "not a non-breaking one"},
	{"non-breaking indent", "a:\n\u00a0\u00a0b: 1\n  c: 2\n", 2, "not non-breaking ones"},
	{"no space", "a:\n- host:a.test\n  http: 1\n", 2, "put a space after the colon"},
	{"en dash", "a:\n  – b: 1\n    c: 2\n", 2, "plain hyphen"},
	{"here document", "kubectl apply -f - <<EOF\na: 1\nEOF\n", 1, "remove the shell command"},
	{"colour codes", "a: 1\n\x1b[36mb\x1b[0m: 1\n", 2, "without colour codes"},
	{"Jinja", "{% if x %}\na: 1\n{% endif %}\n", 1, "not rendered"},
	{"four dashes", "a: 1\n----\nb: 1\n", 2, "a line of just ---"},
	{"comma between JSON values", "{\"a\": 1},\n{\"a\": 2}\n", 1, "no comma between"},
	{"anchor of another document", "a: &x 1\n---\nb: *x\n", 3, "in the same document"},
	{"Helm notes", "a: 1\n\nNOTES:\n1. Run this: get: it\n", 4, "helm get manifest"},
	{"UTF-16 appended", "a: 1\nb\x00:\x00 \x001\x00", 2, "byte 0x00 is no text"},
	{"JSON comment", "// saved\n{\"a\":1}", 1, "comments of this form"},
	{"cycle", "a: &a [*a]\n", 1, "contains itself"},
	{"alias bomb", aliasBomb(), 5, "aliases expand"},
	{"deep YAML", strings.Repeat("[", 300) + "a" + strings.Repeat("]", 300), 1, "200 levels"},
	{"deep JSON", strings.Repeat("[", 300) + strings.Repeat("]", 300), 1, "200 levels"},
	{"very deep", strings.Repeat("[", 20_000), 1, "200 levels"},
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	for _, c := range broken {
		t.Run(c.name, func(t *testing.T) {
			_, err := yamlfile.Documents("f.yaml", []byte("fine: 1\n---\n"+c.text))
			require.ErrorContains(t, err, fmt.Sprintf("f.yaml:%d: ", c.line+2))
			assert.ErrorContains(t, err, c.want)
		})
	}
}

func TestPaddingBuysAnAliasBombLittleRoom(t *testing.T) {
	_, err := yamlfile.Documents("f", []byte("padding: ["+strings.Repeat("1,", 20_000)+"]\n"+aliasBomb()))
	require.Error(t, err)
	assert.Regexp(t, `aliases expand to more than 58\d{4} values`, err.Error())
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	for _, e := range []encoding.Encoding{
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		data, err := e.NewEncoder().Bytes([]byte(clean))
		require.NoError(t, err)
		_, err = yamlfile.Documents("f", data)
		assert.ErrorContains(t, err, "f:1: byte 0x00 is no text in UTF-8, nor in UTF-16 with a byte order mark")
	}
	for text, want := range map[string]string{
		"\x1f\x8b\x08\x00": "f:1: byte 0x8B is no text",
		"a: 1\n\x1a":       "control characters",
		"{\"a\": 1}\x1a":   "control characters",
	} {
		_, err := yamlfile.Documents("f", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestEveryBrokenDocumentIsReported(t *testing.T) {
	_, err := yamlfile.Documents("f", []byte("a: [\n---\nb: 1\n---\nc: '\n"))
	require.Error(t, err)
	assert.Regexp(t, `^f:1: .*\nf:5: .*$`, err.Error())
}

func TestSizeLimits(t *testing.T) {
	_, err := yamlfile.Documents("f", []byte("a: "+strings.Repeat("x", yamlfile.MaxDocumentSize)))
	require.ErrorContains(t, err, "f:1: the document is larger than the limit of 32 MiB")
	_, err = yamlfile.Documents("f", []byte("a: ["+strings.Repeat("1,", yamlfile.MaxValues)+"]"))
	require.ErrorContains(t, err, "f:1: the document holds more than the limit of 2000000 values")

	sparse := filepath.Join(t.TempDir(), "f")
	require.NoError(t, os.WriteFile(sparse, nil, 0o600))
	require.NoError(t, os.Truncate(sparse, yamlfile.MaxFileSize+1))
	_, err = yamlfile.ReadFile(sparse)
	require.ErrorContains(t, err, "limit of 1 GiB")
}

func TestReadAll(t *testing.T) {
	for _, size := range []int{0, 1, 1<<20 - 1, 1 << 20, 1<<20 + 1, 2 << 20} {
		text := strings.Repeat("abcdefg", size)[:size]
		data, err := yamlfile.ReadAll("f", iotest.HalfReader(strings.NewReader(text)))
		require.NoError(t, err)
		assert.Equal(t, text, string(data))
	}
	_, err := yamlfile.ReadAll("f", io.MultiReader(strings.NewReader("a: 1"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

var lists = map[string]struct {
	text  string
	items int
}{
	"kubectl":  {"apiVersion: v1\nitems:\n- a: |\n    - x\n\n# c\n- b:\n  - u?a&b && c\nkind: List\n", 2},
	"indented": {"kind: List\nitems: # all\n  - a: 1\n  -\n    b: 2\n  - c", 3},
	"JSON":     {"{\"x\": [\"items\"],\n\"items\": [\n{\"a\": 1} ,\n{\"b\": 2}\n],\n\"kind\": \"List\"}", 2},
	"anchors":  {"items:\n- &a {a: 1}\n- *a\nkind: List\n", 0},
	"anchored": {"x: [&a 1]\nitems:\n- *a\nkind: List\n", 0},
	"anchor":   {"items:\n- a:\t&a 1\n- b: *a\nkind: List\n", 0},
	"mapping":  {"items:\n  a:\n  - 1\nkind: List\n", 0},
	"nested":   {"x:\n  items:\n  - 1\nkind: List\n", 0},
}

func TestItemsEqualThoseOfTheWholeDocument(t *testing.T) {
	for name, c := range lists {
		t.Run(name, func(t *testing.T) {
			parts, err := yamlfile.Split("f", []byte("---\n"+c.text))
			require.NoError(t, err)
			whole, err := parts[0].Parse()
			require.NoError(t, err)
			envelope, items := parts[0].Items()
			require.Len(t, items, c.items)
			rest, err := envelope.Parse()
			require.NoError(t, err)
			assert.Equal(t, yamlfile.Field(whole, "kind").Line, yamlfile.Field(rest, "kind").Line)
			for i, item := range items {
				got, err := item.Parse()
				require.NoError(t, err)
				want := yamlfile.Field(whole, "items").Content[i]
				assert.Equal(t, values(t, want), values(t, got))
				assert.Equal(t, want.Line, got.Line)
				assert.Empty(t, yamlfile.Field(rest, "items").Content)
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range savedForms() {
		f.Add([]byte(text))
	}
	for _, c := range broken {
		f.Add([]byte(c.text[:min(len(c.text), 700)]))
	}
	for _, c := range lists {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		located := func(err error) {
			var where *yamlfile.Error
			if err != nil {
				require.ErrorAs(t, err, &where)
				require.Positive(t, where.Line)
				require.LessOrEqual(t, where.Line, 2*len(data)+1)
			}
		}
		text, err := yamlfile.Text("f", data)
		if located(err); err != nil {
			return
		}
		parts, err := yamlfile.Split("f", text)
		located(err)
		for _, part := range parts {
			envelope, items := part.Items()
			for _, p := range append(items, envelope, part) {
				node, err := p.Parse()
				located(err)
				for _, problem := range append(yamlfile.Decode(node, new(any)), yamlfile.Decode(node, new(sample))...) {
					require.Positive(t, problem.Line)
				}
			}
		}
	})
}
