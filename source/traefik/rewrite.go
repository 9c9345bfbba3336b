package traefik

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/source"
)

// A route has one rewrite, so that of each Middleware is merged into the chain's.

var errSecondRewrite = errors.New("it cannot be merged with the rewrite of an earlier Middleware; use one replacePathRegex for both")

func (c *chain) rewrite(pattern, value string) error {
	if c.path != nil {
		return errSecondRewrite
	}
	path := &source.PathRewrite{Type: source.RewriteGroups, Pattern: pattern, Value: value}
	probe := source.IngressValues{Filters: []source.Filter{{Rewrite: &source.Rewrite{Path: path}}}}
	if err := probe.Normalize(); err != nil {
		return err
	}
	c.path, c.edited = path, true
	return nil
}

// stripped is the value of stripPrefix's rewrite, whose pattern matches every path.
const stripped = "${1}${2}"

func (c *chain) addPrefix(prefix string) error {
	if !strings.HasPrefix(prefix, "/") {
		return errors.New("its prefix must start with a slash")
	}
	prefix = urlpath.Normalize(prefix)
	switch template := strings.ReplaceAll(prefix, "$", "$$"); {
	case c.path == nil:
		return c.rewrite("(/)(.*)", template+stripped)
	case c.path.Type == source.RewriteFull:
		c.path = &source.PathRewrite{Type: c.path.Type, Value: prefix + c.path.Value}
	case strings.HasSuffix(c.path.Value, stripped):
		c.path = &source.PathRewrite{Type: c.path.Type, Pattern: c.path.Pattern, Value: template + c.path.Value}
	default:
		return errSecondRewrite
	}
	return nil
}

func (c *chain) stripPrefix(written []string, forceSlash bool) error {
	var prefixes, tails []string
	for _, p := range written {
		hides := func(earlier string) bool { return strings.HasPrefix(urlpath.Normalize(p), earlier) }
		if strings.HasPrefix(p, "/") && !slices.ContainsFunc(prefixes, hides) {
			prefixes, tails = append(prefixes, urlpath.Normalize(p)), append(tails, regexp.QuoteMeta(urlpath.Normalize(p)[1:]))
		}
	}
	if prefixes == nil {
		return nil
	}
	// What is left gets the path's own first slash, unless it is empty.
	choice := strings.Join(tails, "|")
	pattern := "(/)(?:" + choice + "|)/?(.*)"
	if !forceSlash {
		pattern = "/(?:" + choice + ")|" + pattern
	}
	if err := c.rewrite(pattern, stripped); err != nil {
		return err
	}
	// The header can be set only if all the route's paths lose the same prefix.
	start, whole := c.route.Path, c.route.PathType == source.PathExact
	if c.route.PathType == source.PathRegexp {
		start, _ = regexp.MustCompile(start).LiteralPrefix()
	}
	i := slices.IndexFunc(prefixes, func(p string) bool { return strings.HasPrefix(start, p) || !whole && strings.HasPrefix(p, start) })
	switch {
	case i < 0:
	case strings.HasPrefix(start, prefixes[i]):
		c.route.AddFilters(source.Filter{RequestHeaders: &source.HeaderFilter{Set: []source.Header{{Name: "X-Forwarded-Prefix", Value: prefixes[i]}}}})
	default:
		c.o.Findf(source.Note, source.CodeUnsupported, c.route.Field, "the backend gets no X-Forwarded-Prefix, since the rule does not say which prefix is stripped")
	}
	return nil
}

func (c *chain) stripPatterns(patterns []string) error {
	choices := make([]string, len(patterns))
	for i, pattern := range patterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return err
		}
		choices[i] = "(?:" + strings.TrimSpace(pattern) + ")"
	}
	return c.rewrite("(?:"+strings.Join(choices, "|")+")/?(?P<rest>.*)", "/${rest}")
}

var groupNumber = regexp.MustCompile(`\$(?:\$|(\d+)\b|\{(\d+)\})`)

// replacePattern models a pattern that can match a path only once.
func (c *chain) replacePattern(r replacement) error {
	pattern := strings.TrimSpace(r.Regex)
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return err
	}
	first, last := tree, tree
	if tree.Op == syntax.OpConcat {
		first, last = tree.Sub[0], tree.Sub[len(tree.Sub)-1]
	}
	if first.Op != syntax.OpBeginText && last.Op != syntax.OpEndText && (!repeats(last, anyChar) || last.Flags&syntax.NonGreedy != 0) {
		return errors.New("a pattern that may match several times is not modelled; start it with ^")
	}
	// The text before the match is group 1 and the match is group 2, so its own move up.
	value := groupNumber.ReplaceAllStringFunc(strings.TrimSpace(r.Replacement), func(ref string) string {
		if n, err := strconv.Atoi(strings.Trim(ref, "${}")); err == nil {
			return "${" + strconv.Itoa(n+2) + "}"
		}
		return ref
	})
	return c.rewrite("(.*?)("+pattern+")(?P<rest>.*)", "${1}"+value+"${rest}")
}
