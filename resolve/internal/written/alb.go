package written

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// MaxOrder bounds the order within a group, in both directions.
const MaxOrder = 1000

// IsGroupName reports whether AWS's controller takes a text as the name of a group.
var IsGroupName = regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$`).MatchString

// GroupOrder reads the order within a group, and reports whether it is valid.
func GroupOrder(text string) (int, bool) {
	order, err := strconv.Atoi(text)
	return order, err == nil && -MaxOrder <= order && order <= MaxOrder
}

// Rank orders a route as AWS's controller does: by its Ingress's order, its name,
// and the place of the rule. Within a rule, Exact and Prefix paths share a rank, and
// ImplementationSpecific ones follow as written.
//
// A space sorts before every character of a name, so what follows it cannot
// change the order of the Ingresses.
func Rank(o *resolve.Object, route *source.IngressValues, spec Spec, order int) {
	route.Rank = &source.Rank{Order: order, Name: o.Origin.Namespace + "/" + o.Origin.Name}
	var rule, path int
	if _, err := fmt.Sscanf(route.Field, "spec.rules[%d].http.paths[%d]", &rule, &path); err != nil {
		return // the default backend
	}
	route.Rank.Name += fmt.Sprintf(" rule %05d", rule)
	if spec.ImplementationSpecific(route) {
		route.Rank.Name += fmt.Sprintf(" path %05d", path)
	}
}

// wildcards makes a pattern of a quoted path, in which normalising has escaped
// the question marks.
var wildcards = strings.NewReplacer(`\*`, `.*`, `%3F`, `.`)

// ExpandWildcards lets "*" stand for any text and "?" for one character.
func ExpandWildcards(route *source.IngressValues) {
	switch {
	case route.Path == "/*":
		route.Path = "/"
	case strings.ContainsAny(Path(route), "*?"):
		route.Path, route.PathType = wildcards.Replace(regexp.QuoteMeta(route.Path)), source.PathRegexp
	}
}
