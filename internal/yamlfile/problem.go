package yamlfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routefeed/routefeed/internal/spelling"
)

// A Problem is a value that does not fit where it stands.
type Problem struct {
	// Field is a path such as "spec.rules[0].host", from the decoded node.
	Field string
	Line  int
	// Message says what is wrong and what to write instead.
	Message string
	// Unknown is true for a key that the struct lacks. All else was decoded.
	Unknown bool
}

// Error returns "line 3: field: message".
func (p Problem) Error() string {
	if p.Field == "" {
		return fmt.Sprintf("line %d: %s", p.Line, p.Message)
	}
	return fmt.Sprintf("line %d: %s: %s", p.Line, p.Field, p.Message)
}

func (d *decoder) problemf(node *yaml.Node, format string, args ...any) {
	var field strings.Builder
	for i, s := range d.path {
		switch {
		case s.index >= 0:
			fmt.Fprintf(&field, "[%d]", s.index)
		case !plainKey.MatchString(s.key):
			field.WriteString("[" + quote(withoutValue(s.key)) + "]")
		case i > 0:
			field.WriteString("." + s.key)
		default:
			field.WriteString(s.key)
		}
	}
	d.problems = append(d.problems, Problem{Field: field.String(), Line: node.Line, Message: fmt.Sprintf(format, args...)})
}

// is reports whether node is of a kind, and notes a problem if not.
func (d *decoder) is(node *yaml.Node, kind yaml.Kind, want string) bool {
	if node.Kind != kind {
		d.mismatch(node, want)
	}
	return node.Kind == kind
}

func (d *decoder) mismatch(node *yaml.Node, want string) {
	what := shapeOf(node)
	if node.Kind == yaml.ScalarNode && !slices.ContainsFunc(d.path, func(s step) bool { return secretKey.MatchString(s.key) }) {
		what = quote(node.Value)
	}
	d.problemf(node, "must be %s, not %s", want, what)
}

var plainKey = regexp.MustCompile(`^[\w-]{1,80}$`)

// secretKey matches the keys below which people keep credentials.
var secretKey = regexp.MustCompile(`(?i)^(string|binary)?data$|header|queryParams|annotations|password|token|key$`)

// withoutValue cuts a key that has swallowed its value for want of a space.
func withoutValue(key string) string {
	if name, _, joined := strings.Cut(key, ":"); joined {
		return name + ":..."
	}
	return key
}

func shapeOf(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}

// quote makes a user's text safe and short enough for a message.
func quote(text string) string {
	const limit = 80
	if len(text) > limit {
		return strconv.Quote(strings.ToValidUTF8(text[:limit], "")) + "..."
	}
	return strconv.Quote(text)
}

func unknownField(name string, known []string) string {
	const listed = 12
	switch near := spelling.Suggest(name, known); {
	case strings.Contains(name, "\u00a0"):
		return "unknown field; replace its non-breaking spaces with plain ones"
	case near != "":
		return fmt.Sprintf("unknown field; did you mean %q?", near)
	case strings.Contains(name, ":"):
		return "unknown field; put a space after the colon"
	case len(known) == 0 || len(known) > listed:
		return "unknown field; check its spelling and indentation"
	}
	return "unknown field; the fields here are " + strings.Join(known, ", ")
}
