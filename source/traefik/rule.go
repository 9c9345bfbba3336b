package traefik

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Limits on one rule.
const (
	maxRuleLength   = 64 << 10
	maxAlternatives = 1024 // once && has been multiplied out
)

var errTooLarge = fmt.Errorf("the rule has more than %d bytes or %d alternatives", maxRuleLength, maxAlternatives)

// A term is one matcher of a rule, such as !PathPrefix(`/admin`).
type term struct {
	matcher string
	args    []string
	negated bool
}

func (t term) String() string {
	text := t.matcher + "(`" + strings.Join(t.args, "`, `") + "`)"
	if t.negated {
		return "!" + text
	}
	return text
}

// alternatives are a rule in normal form: it matches if all terms of any one do.
type alternatives [][]term

// parseRule reads a rule, whose syntax is that of a Go expression. The second
// version of the language lets a matcher take several values.
func parseRule(text string, v2 bool) (alternatives, error) {
	if len(text) > maxRuleLength {
		return nil, errTooLarge
	}
	expr, err := parser.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	return multiplyOut(expr, false, v2)
}

var hostCall = regexp.MustCompile("(?i)Host\\(\\s*[`\"]([^`\"]+)")

// hostsIn returns a rule for the hosts that one too large to read names.
func hostsIn(text string) (hosts alternatives) {
	for _, call := range hostCall.FindAllStringSubmatch(text, -1) {
		hosts = append(hosts, []term{{matcher: "Host", args: call[1:]}})
	}
	return hosts
}

func multiplyOut(expr ast.Expr, negated, v2 bool) (alternatives, error) {
	switch e := expr.(type) {
	case *ast.ParenExpr:
		return multiplyOut(e.X, negated, v2)
	case *ast.CallExpr:
		return readCall(e, negated, v2)
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			return multiplyOut(e.X, !negated, v2)
		}
	case *ast.BinaryExpr:
		if e.Op != token.LAND && e.Op != token.LOR {
			break
		}
		left, err := multiplyOut(e.X, negated, v2)
		if err != nil {
			return nil, err
		}
		right, err := multiplyOut(e.Y, negated, v2)
		if err != nil {
			return nil, err
		}
		return combine(left, right, (e.Op == token.LAND) != negated)
	}
	return nil, errors.New("a rule uses &&, || and ! to join matchers such as Host(`example.com`)")
}

func combine(left, right alternatives, both bool) (all alternatives, _ error) {
	switch {
	case !both && len(left)+len(right) <= maxAlternatives:
		return append(left, right...), nil
	case !both || len(left)*len(right) > maxAlternatives:
		return nil, errTooLarge
	}
	for _, l := range left {
		for _, r := range right {
			all = append(all, slices.Concat(l, r))
		}
	}
	return all, nil
}

// arities has the least and the most arguments of each matcher.
var arities = map[string][2]int{
	"Host": {1, 1}, "HostRegexp": {1, 1}, "Path": {1, 1}, "PathPrefix": {1, 1}, "PathRegexp": {1, 1}, "Method": {1, 1},
	"Header": {2, 2}, "HeaderRegexp": {2, 2}, "Query": {1, 2}, "QueryRegexp": {1, 2}, "ClientIP": {1, 1},
}

func readCall(call *ast.CallExpr, negated, v2 bool) (alternatives, error) {
	name, ok := call.Fun.(*ast.Ident)
	if !ok {
		return nil, errors.New("a matcher needs a name")
	}
	t := term{matcher: name.Name, negated: negated}
	for _, arg := range call.Args {
		literal, ok := arg.(*ast.BasicLit)
		if !ok || literal.Kind != token.STRING {
			return nil, fmt.Errorf("%s takes strings in backticks", name.Name)
		}
		value, _ := strconv.Unquote(literal.Value) // the parser has checked it
		t.args = append(t.args, value)
	}
	if v2 {
		return fromV2(t)
	}
	err := t.check()
	return alternatives{{t}}, err
}

// check refuses what Traefik does, and spells the matcher's name in the usual way.
func (t *term) check() error {
	for name := range arities {
		lower := strings.ToLower(name)
		if slices.Contains([]string{lower, strings.ToUpper(name), name[:1] + lower[1:]}, t.matcher) {
			t.matcher = name
		}
	}
	arity, known := arities[t.matcher]
	switch {
	case !known:
		return fmt.Errorf("%s is no matcher of Traefik 3; for a rule of Traefik 2 set syntax: v2", t.matcher)
	case len(t.args) < arity[0] || len(t.args) > arity[1]:
		return fmt.Errorf("%v has the wrong number of values; join several with ||, or set syntax: v2", t)
	case slices.Contains(t.args, ""):
		return fmt.Errorf("%v has an empty value", t)
	case (t.matcher == "Path" || t.matcher == "PathPrefix") && !strings.HasPrefix(t.args[0], "/"):
		return fmt.Errorf("%v does not start with a slash", t)
	case t.matcher == "QueryRegexp" && len(t.args) == 1:
		t.matcher = "Query"
	case strings.HasSuffix(t.matcher, "Regexp"):
		_, err := regexp.Compile(t.args[len(t.args)-1])
		return err
	}
	return nil
}

// fromV2 spells a matcher of Traefik 2 as those of Traefik 3.
func fromV2(t term) (alternatives, error) {
	if strings.HasPrefix(t.matcher, "Headers") || len(t.args) == 0 {
		t.matcher = strings.Replace(t.matcher, "Headers", "Header", 1)
		err := t.check()
		return alternatives{{t}}, err
	}
	var all alternatives
	for i, arg := range t.args {
		one := term{strings.Replace(t.matcher, "HostHeader", "Host", 1), []string{arg}, t.negated}
		switch {
		case one.matcher == "Query":
			one.args = strings.SplitN(arg, "=", 2)
		case one.matcher == "HostRegexp":
			one.args[0] = "^" + fromTemplate(arg, `[^.]+`) + "$"
		case one.matcher == "Path" && strings.Contains(arg, "{"):
			one.matcher, one.args[0] = "PathRegexp", "^"+fromTemplate(arg, `[^/]+`)+"$"
		case one.matcher == "PathPrefix" && strings.Contains(arg, "{"):
			one.matcher, one.args[0] = "PathRegexp", "^"+fromTemplate(arg, `[^/]+`)
		}
		if one.matcher == "Query" && variable.MatchString(arg) {
			one.matcher, one.args[len(one.args)-1] = "QueryRegexp", "^"+fromTemplate(one.args[len(one.args)-1], `.*`)+"$"
		}
		err := one.check()
		if i == 0 {
			all = alternatives{{one}}
		} else if err == nil {
			all, err = combine(all, alternatives{{one}}, (t.matcher == "Query") != t.negated)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// variable matches {name} and {name:pattern}.
var variable = regexp.MustCompile(`\{[^:{}]+(?::((?:[^{}]|\{[^{}]*\})+))?\}`)

func fromTemplate(template, usual string) string {
	var pattern strings.Builder
	end := 0
	for _, at := range variable.FindAllStringSubmatchIndex(template, -1) {
		part := usual
		if at[2] >= 0 {
			part = template[at[2]:at[3]]
		}
		pattern.WriteString(regexp.QuoteMeta(template[end:at[0]]) + "(?:" + part + ")")
		end = at[1]
	}
	return pattern.String() + regexp.QuoteMeta(template[end:])
}
