package ui

import (
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
)

// Answers are built field by field, so that nothing new in a record shows up by
// itself. This file cleans the fields where people put credentials.

const hidden = "•••"

var (
	secretName = regexp.MustCompile(`(?i)auth|cookie|token|secret|key|pass|pwd|sig|sess|cred|verif|jwt|bearer`)
	// plainValue is too short to be a generated token, or is made of words.
	plainValue = regexp.MustCompile(`^(.{0,12}|[a-z]{1,12}([-_./+ ][a-z]{1,12}[0-9]?){1,3})$`)
	// secretField is where a finding may quote a credential.
	secretField = regexp.MustCompile(`(?i)header|queryParams|annotations`)
	rawQuery    = regexp.MustCompile(`\?\S+`)
	quoted      = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|(?s)`.*`")
)

func isSecret(p source.Predicate) bool {
	return secretName.MatchString(p.Name) || !plainValue.MatchString(p.Value)
}

// withoutSecrets hides the values of predicates that may be credentials.
func withoutSecrets(route *source.IngressValues) *source.IngressValues {
	if len(route.Headers)+len(route.Query) == 0 {
		return route
	}
	clean := *route
	clean.Headers, clean.Query = slices.Clone(route.Headers), slices.Clone(route.Query)
	for _, predicates := range [][]source.Predicate{clean.Headers, clean.Query} {
		for i, p := range predicates {
			if isSecret(p) {
				predicates[i].Value = hidden
			}
		}
	}
	return &clean
}

// secretValues are those of some routes' predicates, for cleaning sentences that
// may spell them out. The zero value is empty.
type secretValues struct {
	values  map[string]bool
	lengths []int // ascending
}

func (s *secretValues) add(route *source.IngressValues) {
	if route == nil {
		return
	}
	for _, p := range slices.Concat(route.Headers, route.Query) {
		if p.Value == "" || s.values[p.Value] || !isSecret(p) {
			continue
		}
		if s.values == nil {
			s.values = map[string]bool{}
		}
		s.values[p.Value] = true
		if i, known := slices.BinarySearch(s.lengths, len(p.Value)); !known {
			s.lengths = slices.Insert(s.lengths, i, len(p.Value))
		}
	}
}

// hide replaces the longest value that follows each operator.
func (s *secretValues) hide(sentence string) string {
	var clean strings.Builder
	for {
		end := strings.IndexAny(sentence, "=~") + 1
		if end == 0 {
			return clean.String() + sentence
		}
		clean.WriteString(sentence[:end])
		sentence = sentence[end:]
		for _, n := range slices.Backward(s.lengths) {
			if n <= len(sentence) && s.values[sentence[:n]] {
				clean.WriteString(hidden)
				sentence = sentence[n:]
				break
			}
		}
	}
}

// filterText hides all values that a filter puts into headers.
func filterText(f source.Filter) string {
	names := func(headers []source.Header) (clean []source.Header) {
		for _, h := range headers {
			clean = append(clean, source.Header{Name: h.Name, Value: hidden})
		}
		return clean
	}
	for _, edits := range []**source.HeaderFilter{&f.RequestHeaders, &f.ResponseHeaders} {
		if e := *edits; e != nil {
			*edits = &source.HeaderFilter{Set: names(e.Set), Add: names(e.Add), Remove: e.Remove}
		}
	}
	return describe.Filter(f)
}

// The errors of plugins may hold anything, such as a URL with a password.
var unquotedErrors = map[source.Code]string{
	source.CodeRefused:      "a sink has refused a part of this object; the log has its error",
	source.CodePluginFailed: "a plugin has failed on this object; the log has its error",
}

func findingText(f source.Finding) string {
	if text, ok := unquotedErrors[f.Code]; ok {
		return text
	}
	if f.Code == inspect.CodeRedirectLoop { // its URLs are made to meet the route's predicates
		return rawQuery.ReplaceAllLiteralString(f.Message, "?"+hidden)
	}
	if secretField.MatchString(f.Field) || f.Origin.Kind == "Secret" {
		return quoted.ReplaceAllLiteralString(f.Message, hidden)
	}
	return f.Message
}

// problemText takes an invalid or unsupported part for one that may hold a
// credential, since a problem does not name its field.
func problemText(p *source.Problem) string {
	if p.Code == source.CodeInvalid || p.Code == source.CodeUnsupported {
		return quoted.ReplaceAllLiteralString(p.Message, hidden)
	}
	return findingText(source.Finding{Code: p.Code, Message: p.Message})
}
