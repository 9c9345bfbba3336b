package group

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/written"
	"github.com/routefeed/routefeed/source"
)

// join moves the routes into the group's entry, and ranks them: by the member's
// order, its name, and the place of the rule. Within a rule, Exact and Prefix
// paths share a rank, and ImplementationSpecific ones follow as written.
//
// A space sorts before every character of a name, so what follows it cannot
// change the order of the members.
func join(o *resolve.Object, entry *source.Entry, order int) {
	spec := written.Of(o)
	written.DropPatternNotes(o)
	for i := range o.Routes {
		route := &o.Routes[i]
		route.Entry, route.Rank = entry, &source.Rank{Order: order, Name: o.Origin.Namespace + "/" + o.Origin.Name}
		var rule, path int
		if _, err := fmt.Sscanf(route.Field, "spec.rules[%d].http.paths[%d]", &rule, &path); err != nil {
			continue // the default backend
		}
		route.Rank.Name += fmt.Sprintf(" rule %05d", rule)
		if spec.ImplementationSpecific(route) {
			route.Rank.Name += fmt.Sprintf(" path %05d", path)
			expandWildcards(route)
		}
	}
}

// wildcards makes a pattern of a quoted path, in which normalising has escaped
// the question marks.
var wildcards = strings.NewReplacer(`\*`, `.*`, `%3F`, `.`)

// expandWildcards lets "*" stand for any text and "?" for one character.
func expandWildcards(route *source.IngressValues) {
	switch {
	case route.Path == "/*":
		route.Path = "/"
	case strings.ContainsAny(written.Path(route), "*?"):
		route.Path, route.PathType = wildcards.Replace(regexp.QuoteMeta(route.Path)), source.PathRegexp
	}
}
