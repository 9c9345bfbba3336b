package convert

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The output is written as text, since an encoder can neither place comments nor keep
// short things on one line. All text of users passes through scalar or comment.

// scalar returns text as a YAML string that may stand in a block or in brackets.
func scalar(text string) string {
	plain := text != "" && (text[0] == '/' || isLetter(rune(text[0]))) && !strings.ContainsFunc(text, func(r rune) bool {
		return !isLetter(r) && (r < '0' || r > '9') && !strings.ContainsRune("/-._", r)
	})
	if plain && (len(text) > 5 || !slices.Contains(reserved, strings.ToLower(text))) {
		return text
	}
	if strings.ContainsAny(text, `\"`) && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'" // keeps a pattern readable
	}
	return strconv.QuoteToASCII(strings.ToValidUTF8(text, "\ufffd"))
}

var reserved = []string{"y", "yes", "n", "no", "on", "off", "true", "false", "null"}

func isLetter(r rune) bool { return r|0x20 >= 'a' && r|0x20 <= 'z' }

func list(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = scalar(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// flow returns a mapping on one line. It takes keys and their YAML values in turn, and
// leaves out the empty ones.
func flow(pairs ...string) string {
	var parts []string
	for i := 0; i < len(pairs); i += 2 {
		if value := pairs[i+1]; value != "" && value != `""` && value != "[]" {
			parts = append(parts, pairs[i]+": "+value)
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// unless returns text as a scalar, or nothing if it is the default.
func unless(text, byDefault string) string {
	if text == byDefault {
		return ""
	}
	return scalar(text)
}

var plainWord = regexp.MustCompile(`^[\w./@-]+$`)

// word returns text as one argument for a shell.
func word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func number[N int | int32 | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

func comment(format string, args ...any) string {
	return "# " + strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, fmt.Sprintf(format, args...))
}

// A block is lines of YAML, without the indent of what they are in.
type block []string

// add adds a key with the block under it, unless that is empty.
func (b *block) add(key string, under block) {
	if len(under) > 0 {
		*b = append(*b, key+":")
		for _, line := range under {
			*b = append(*b, "  "+line)
		}
	}
}

// item adds an item of a list. Comments at its start go before the dash.
func (b *block) item(lines ...string) {
	lead := "- "
	for _, line := range lines {
		if lead == "- " && line[0] == '#' {
			*b = append(*b, line)
		} else {
			*b, lead = append(*b, lead+line), "  "
		}
	}
}

func (b block) String() string { return strings.Join(b, "\n") + "\n" }

const gatewayGroup = "gateway.networking.k8s.io"

// A head is what an object has before its spec.
type head struct {
	apiVersion, kind, namespace, name string
	comments                          []string
	annotations                       map[string]string
}

func (h head) with(spec block) Object { return h.withBody("spec", spec) }

func (h head) withBody(key string, body block) Object {
	if h.apiVersion == "" {
		h.apiVersion = gatewayGroup + "/v1"
	}
	var annotations block
	for _, key := range slices.Sorted(maps.Keys(h.annotations)) {
		annotations = append(annotations, scalar(key)+": "+scalar(h.annotations[key]))
	}
	metadata := block{"name: " + scalar(h.name), "namespace: " + scalar(h.namespace)}
	metadata.add("annotations", annotations)
	text := append(block(slices.Clip(h.comments)), "apiVersion: "+h.apiVersion, "kind: "+h.kind)
	text.add("metadata", metadata)
	text.add(key, body)
	return Object{Kind: h.kind, Namespace: h.namespace, Name: h.name, YAML: text.String()}
}

// slug makes a DNS label of text, with room for a number after it.
func slug(text string) string {
	text = strings.Join(strings.FieldsFunc(strings.ReplaceAll(strings.ToLower(text), "*", "wildcard"), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}), "-")
	return strings.TrimRight(text[:min(len(text), 56)], "-")
}
