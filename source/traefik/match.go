package traefik

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// A match is one alternative of a rule, as the conditions of a route.
type match struct {
	source.IngressValues
	// lost are the terms that a route cannot hold, without which it matches more.
	lost []term
}

// matchOf reports false if no request can meet all the terms.
func matchOf(terms []term) (m match, possible bool) {
	of := func(prefix string) []term {
		return slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return !strings.HasPrefix(t.matcher, prefix) })
	}
	possible = m.setHost(of("Host")) && m.setPath(of("Path")) && m.setMethod(of("Method"))
	m.Headers, m.Query = m.predicates(of("Header")), m.predicates(of("Query"))
	m.lost = append(m.lost, of("ClientIP")...)
	return m, possible
}

// on returns common with the match's conditions. A route that takes more requests
// than its rule refuses them, unless that is for the client's address alone.
func (m *match) on(d *source.Draft, field string, common source.IngressValues) source.IngressValues {
	route := common.Clone()
	route.Host, route.AnyDepth, route.Path, route.PathType = m.Host, m.AnyDepth, m.Path, m.PathType
	route.Method, route.Headers, route.Query = m.Method, m.Headers, m.Query
	for _, t := range m.lost {
		networks, err := policy.ParseNetworks(t.args[0])
		switch {
		case t.matcher == "ClientIP" && err == nil:
			list := policy.Addresses{Allow: networks}
			if t.negated {
				list = policy.Addresses{Deny: networks}
			}
			d.Findf(source.Warning, source.CodeUnsupported, field, "a client that fails %v gets 403, where Traefik would try its other routes", t)
			route.AddFilters(policy.AddressList.Filter(source.Extension{Group: group, Kind: "Field", Name: field}, list))
		case t.matcher == "HostRegexp" && m.Host == "" && len(common.Filters) == 0:
			// Refusing would take every host down, and there is no guard to get around.
			route.Unattached = fmt.Sprintf("%v is not modelled", t)
			d.Findf(source.Error, source.CodeUnsupported, field, "%s, so the route is not served; use Host, or end the pattern with a domain and $", route.Unattached)
		default:
			route.AddFilters(closed(d, field, "%v is not modelled", t))
		}
	}
	return route
}

// decide reports whether a value that one term has fixed meets all of them.
func decide(terms []term, meets func(term) bool) bool {
	return !slices.ContainsFunc(terms, func(t term) bool { return meets(t) == t.negated })
}

func hostOf(t term) string { return strings.TrimSuffix(strings.ToLower(t.args[0]), ".") }

func (m *match) setHost(terms []term) bool {
	if i := slices.IndexFunc(terms, func(t term) bool {
		return t.matcher == "Host" && !t.negated && !strings.HasPrefix(t.args[0], "*")
	}); i >= 0 {
		m.Host = hostOf(terms[i])
		_, domain, _ := strings.Cut(m.Host, ".")
		return decide(terms, func(t term) bool {
			if t.matcher == "HostRegexp" {
				return regexp.MustCompile(t.args[0]).MatchString(m.Host)
			}
			return slices.Contains([]string{m.Host, "*." + domain, "*"}, hostOf(t))
		})
	}
	for _, t := range terms {
		exact := false
		switch {
		case t.negated || m.Host != "":
		case t.matcher == "Host":
			if exact = true; t.args[0] != "*" {
				m.Host = hostOf(t)
			}
		default:
			m.Host, m.AnyDepth, exact = hostOfPattern(t.args[0])
		}
		if !exact {
			m.lost = append(m.lost, t)
		}
	}
	return true
}

// hostOfPattern returns the narrowest host that covers all that a pattern matches,
// and whether it covers no more.
func hostOfPattern(pattern string) (host string, anyDepth, exact bool) {
	tree, _ := syntax.Parse(pattern, syntax.Perl) // it has been compiled before
	parts := []*syntax.Regexp{tree}
	if tree.Op == syntax.OpConcat {
		parts = tree.Sub
	}
	starts, ends := parts[0].Op == syntax.OpBeginText, parts[len(parts)-1].Op == syntax.OpEndText
	if starts {
		parts = parts[1:]
	}
	if ends {
		parts = parts[:len(parts)-1]
	}
	if len(parts) == 0 {
		return "", false, !starts || !ends
	}
	last := parts[len(parts)-1]
	if len(parts) == 1 && repeats(last, anyChar) {
		return "", false, true
	}
	if !ends || last.Op != syntax.OpLiteral || last.Flags&syntax.FoldCase == 0 && string(last.Rune) != strings.ToLower(string(last.Rune)) {
		return "", false, false
	}
	suffix := strings.ToLower(string(last.Rune))
	dot := strings.IndexByte(suffix, '.')
	switch {
	case len(parts) == 1 && starts:
		return suffix, false, true
	case dot < 0 || dot == len(suffix)-1:
		return "", false, false
	case dot == 0 && len(parts) == 2 && starts && repeats(parts[0], `[^\.]`):
		return "*" + suffix, false, true
	}
	return "*" + suffix[dot:], true, dot == 0 && (len(parts) == 1 || len(parts) == 2 && repeats(parts[0], anyChar))
}

const anyChar = `(?-s:.)`

// repeats reports whether re is a class of characters with + or *.
func repeats(re *syntax.Regexp, class string) bool {
	if re.Op == syntax.OpCapture {
		re = re.Sub[0]
	}
	return (re.Op == syntax.OpPlus || re.Op == syntax.OpStar) && re.Sub[0].String() == class
}

func (m *match) setMethod(terms []term) bool {
	i := slices.IndexFunc(terms, func(t term) bool { return !t.negated })
	if i < 0 {
		m.lost = append(m.lost, terms...)
		return true
	}
	m.Method = strings.ToUpper(terms[i].args[0])
	return decide(terms, func(t term) bool { return strings.EqualFold(t.args[0], m.Method) })
}

func (m *match) predicates(terms []term) (all []source.Predicate) {
	for _, t := range terms {
		switch p := (source.Predicate{Name: t.args[0], Value: strings.Join(t.args[1:], "")}); {
		case t.negated:
			m.lost = append(m.lost, t)
		case strings.HasSuffix(t.matcher, "Regexp"):
			p.Value, p.Regexp = anywhere(p.Value), true
			fallthrough
		default:
			all = append(all, p)
		}
	}
	return all
}

// anywhere turns a pattern for any part of a value into one for the whole.
func anywhere(pattern string) string { return "(?s:.*)(?:" + pattern + ")(?s:.*)" }
