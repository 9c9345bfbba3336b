// Package controllers has routes follow the controller that serves them, where the
// specs leave it a choice. It is for tools that predict what other controllers do.
// A feed that forwards requests itself must not have it: it takes for valid what
// only those controllers can serve.
//
// docs/reference/controllers.md has the table.
package controllers

import (
	"cmp"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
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
		acceptOwnKinds(o)
		doubtHostnameConflicts(o)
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
	c, parent := controller.Named(controller.NameOf(route.Entry)), route.Listener().Parent
	if name := route.Entry.Controller; c.Patterns == controller.Unknown && name != "" && route.PathType == source.PathRegexp {
		o.Findf(source.Note, source.CodeAmbiguous, route.Field, "the rank of a pattern is the controller's choice, and that of %s is not known; it is taken to come before prefixes", name)
	}
	if c.Patterns <= controller.AsWritten || !withPatterns.Has(o, source.JoinID(parent.Namespace, parent.Name)) {
		return
	}
	route.Rank = rank(route, c.Patterns)
	if route.PathType == source.PathRegexp && route.GRPC == nil {
		route.Path = whole(route.Path, c.Anchors)
	}
}

// doubtHostnameConflicts makes a warning of the refusal of an HTTPRoute beside a
// GRPCRoute, where the controller is not known to refuse.
func doubtHostnameConflicts(o *resolve.Object) {
	parents, _ := attach.ParentsFact.Get(o.Facts)
	for i := range o.Findings {
		f := &o.Findings[i]
		var n int
		if f.Reason != attach.ReasonHostnameConflict || f.Code != source.CodeConflict {
			continue
		}
		if _, err := fmt.Sscanf(f.Field, "spec.parentRefs[%d]", &n); err != nil || n >= len(parents) {
			continue
		}
		if name := parents[n].Controller; name != "" && controller.Named(name).Hostnames == controller.NotKnown {
			f.Code, f.Severity = source.CodeAmbiguous, source.Warning
			f.Message = "it is not known whether " + name + " serves both kinds on one hostname; if not, " + f.Message
		}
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

// whole returns a pattern for the whole of each path that a controller takes expr to match.
func whole(expr string, anchors controller.Anchors) string {
	re, err := syntax.Parse(expr, syntax.Perl)
	if err != nil || anchors == controller.BothEnds {
		return expr
	}
	starts, ends := anchors == controller.AtStart, false
	if re.Op == syntax.OpConcat {
		last := re.Sub[len(re.Sub)-1]
		starts = starts || re.Sub[0].Op == syntax.OpBeginText
		ends = last.Op == syntax.OpEndText || last.Op == syntax.OpStar && last.Sub[0].Op == syntax.OpAnyCharNotNL
	}
	switch {
	case starts && ends:
		return expr
	case starts:
		return "(?:" + expr + ").*"
	}
	return ".*(?:" + expr + ").*"
}
