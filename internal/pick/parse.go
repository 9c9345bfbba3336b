// Package pick reads values from unstructured objects, with expressions such as
// "{.spec.port} ?? 80" or "{$.metadata.name}-web".
//
// An expression is text with JSONPath queries (RFC 9535) in braces. A query
// starts at the current node, or with $ at the object; {key} is the name that
// the current node has in its map. Alternatives are separated by ??.
package pick

import (
	"errors"
	"fmt"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
)

// An Expr is a parsed expression. The zero value selects nothing.
type Expr struct{ alternatives [][]part }

// A part is a query, the current key, or else text.
type part struct {
	query *spec.PathQuery
	key   bool
	text  string
	// picksElements is true if the query's last step can select several nodes.
	picksElements bool
}

func (p part) isText() bool { return p.query == nil && !p.key }

// Parse parses an expression. The empty one selects nothing.
func Parse(text string) (Expr, error) {
	var e Expr
	for more := strings.TrimSpace(text) != ""; more; {
		parts, rest, err := parseAlternative(strings.TrimSpace(text))
		if err != nil {
			return Expr{}, err
		}
		e.alternatives = append(e.alternatives, parts)
		text, more = strings.CutPrefix(rest, "??")
	}
	return e, nil
}

// ParseQuery is [Parse] for an expression that must select parts of the object,
// and so cannot have any text.
func ParseQuery(text string) (Expr, error) {
	e, err := Parse(text)
	for _, parts := range e.alternatives {
		if len(parts) > 1 || parts[0].query == nil {
			return Expr{}, fmt.Errorf("%q must be a query in braces, as in {.spec.items}", text)
		}
	}
	return e, err
}

// IsZero reports whether the expression is empty.
func (e Expr) IsZero() bool { return len(e.alternatives) == 0 }

// parseAlternative reads up to the first ?? outside braces.
func parseAlternative(text string) (parts []part, rest string, err error) {
	if strings.HasPrefix(text, ".") || strings.HasPrefix(text, "$") {
		return nil, "", fmt.Errorf("%q looks like a query; put it in braces", text)
	}
	for text != "" && !strings.HasPrefix(text, "??") {
		var p part
		if text[0] == '{' {
			p, text, err = parseQuery(text)
		} else {
			p, text, err = parseText(text)
		}
		if err != nil {
			return nil, "", err
		}
		if !p.isText() || p.text != "" {
			parts = append(parts, p)
		}
	}
	if len(parts) == 0 {
		return nil, "", errors.New("?? needs a value on both sides")
	}
	return parts, text, nil
}

func parseText(text string) (p part, rest string, err error) {
	head, _, _ := strings.Cut(text, "{")
	head, _, last := strings.Cut(head, "??")
	p.text, rest = head, text[len(head):]
	if strings.Contains(p.text, "}") {
		return p, "", fmt.Errorf("%q closes a brace that is not open", p.text)
	}
	if last {
		p.text = strings.TrimRight(p.text, " \t")
	}
	return p, rest, nil
}

func parseQuery(text string) (p part, rest string, err error) {
	end := closingBrace(text)
	if end < 0 {
		return p, "", fmt.Errorf("%q lacks its closing brace", text)
	}
	query, rest := strings.TrimSpace(text[1:end]), text[end+1:]
	if query == "key" {
		return part{key: true}, rest, nil
	}
	steps, fromRoot := strings.CutPrefix(query, "$")
	if !fromRoot {
		steps = strings.TrimPrefix(query, "@")
	}
	path, err := jsonpath.Parse("$" + steps)
	if err != nil || query == "" {
		return p, "", fmt.Errorf("%s is no JSONPath query such as {.spec.hosts[*]} or {.metadata.labels['a-b']}", text[:end+1])
	}
	segments := path.Query().Segments()
	last := spec.Query(true, segments[max(len(segments)-1, 0):]...)
	return part{query: spec.Query(fromRoot, segments...), picksElements: last.Singular() == nil}, rest, nil
}

// closingBrace returns the index of the first } outside quotes, or -1.
func closingBrace(text string) int {
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '\'' || c == '"':
			quote = c
		case c == '}':
			return i
		}
	}
	return -1
}
