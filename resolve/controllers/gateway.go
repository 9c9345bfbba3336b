// Package controllers has routes follow the controller that serves them, where the
// specs leave it a choice. It is for tools that predict what other controllers do.
// A feed that forwards requests itself must not have it: it takes for valid what
// only those controllers can serve.
//
// docs/reference/controllers.md has the table.
package controllers

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// withPatterns finds the HTTPRoutes with a pattern by the names of their parents.
// Elsewhere the usual precedence holds, and explains itself better than a rank.
var withPatterns = resolve.NewIndex(resolve.NewAdaptedInput(kinds.HTTPRoute, func(d *source.Draft) (parents []string, ok bool) {
	if d.Binding == nil || !slices.ContainsFunc(d.Routes, func(route source.IngressValues) bool { return route.PathType == source.PathRegexp }) {
		return nil, false
	}
	for _, p := range d.Binding.Parents {
		parents = append(parents, source.JoinID(cmp.Or(p.Namespace, d.Origin.Namespace), p.Name))
	}
	return parents, true
}), func(parents []string) []string { return parents })

// Gateways returns the resolver named "gateway-controllers", for the routes of Gateways.
func Gateways() resolve.Resolver {
	d := resolve.Description{Name: "gateway-controllers", Stage: resolve.StageCheck - 1, Inputs: []resolve.Dependency{withPatterns}}
	return resolve.New(d, func(o *resolve.Object) error {
		if !isOnGateways(o) {
			return nil
		}
		for i := range o.Routes {
			if route := &o.Routes[i]; isAttached(route) {
				followController(o, route)
			}
		}
		acceptOwnBackends(o)
		return nil
	})
}

func isOnGateways(o *resolve.Object) bool { return o.Binding != nil && o.Binding.Gateways }

func isAttached(route *source.IngressValues) bool {
	return route.Listener() != nil && route.Unattached == ""
}

func followController(o *resolve.Object, route *source.IngressValues) {
	if route.PathType != source.PathRegexp && strings.HasSuffix(route.Path, "*") {
		o.Findf(source.Warning, source.CodeAmbiguous, route.Field+".path", "the star in %s is plain text here, and no wildcard; use a PathPrefix without it", route.Path)
	}
	c, parent := controller.Named(route.Entry.Controller), route.Listener().Parent
	if c.Patterns <= controller.AsWritten || !withPatterns.Has(o, source.JoinID(parent.Namespace, parent.Name)) {
		return
	}
	route.Rank = rank(route, c.Patterns)
	if c.Unanchored && route.PathType == source.PathRegexp && route.GRPC == nil {
		route.Path = anywhere(route.Path)
	}
}

// rank keeps the order of hosts, since a rank comes before it. Where ranks are
// equal the usual precedence decides.
func rank(route *source.IngressValues, patterns controller.PatternRank) *source.Rank {
	const longestHost, longestPath = 256, 4096
	place, byLength := 2*longestPath, -min(len(route.Path), longestPath-1)
	switch isPattern := route.PathType == source.PathRegexp; {
	case route.PathType == source.PathExact:
		place = 0
	case patterns == controller.AmongPrefixes:
		place += byLength
	case isPattern && patterns == controller.BeforePrefix:
		place += byLength
	case isPattern:
		place += byLength + longestPath
	}
	return &source.Rank{Order: 4*longestPath*(longestHost-min(hostname.Specificity(route.Host), longestHost)) + place}
}

// anywhere returns a pattern for the whole of each path that holds a match of expr.
func anywhere(expr string) string {
	if re, err := syntax.Parse(expr, syntax.Perl); err == nil && re.Op == syntax.OpConcat &&
		re.Sub[0].Op == syntax.OpBeginText && re.Sub[len(re.Sub)-1].Op == syntax.OpEndText {
		return expr
	}
	return ".*(?:" + expr + ").*"
}
