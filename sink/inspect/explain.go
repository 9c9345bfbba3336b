package inspect

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/internal/request"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// An Explanation says where a request goes, and why not elsewhere.
type Explanation struct {
	Request Request `json:"request"`
	Outcome
	// Candidates are the other routes for the request's host and path: those in
	// effect in order of precedence, and then the rest.
	Candidates []Candidate `json:"candidates"`
	// Findings are those of the objects behind the winner and the candidates.
	Findings []source.Finding `json:"findings"`
}

// A Candidate is a route that did not get a request.
type Candidate struct {
	Route   *source.IngressValues `json:"route"`
	Verdict Verdict               `json:"verdict"`
	// Rule names what decided: a [source.Criterion] after [Lost] and [Conflicted],
	// and a [memory.Mismatch] after [Mismatched].
	Rule string `json:"rule,omitempty"`
	// Message says the same in words.
	Message string `json:"message"`
	// LostTo is the route that beat this one.
	LostTo *source.IngressValues `json:"lostTo,omitempty"`
}

// A Verdict says in which way a route failed to get a request.
type Verdict string

// The verdicts.
const (
	Lost        Verdict = "lost"         // it matches, but another takes precedence
	Mismatched  Verdict = "mismatch"     // the request fails one of its conditions
	Conflicted  Verdict = "conflict"     // another has the same entry and the same match
	NotAttached Verdict = "not-attached" // no class or listener serves it
)

// Explain decides a request as [memory.Table.LookupIn] does, and gives the
// reasons. The zero scope has all entries.
func (in *Inspector) Explain(scope memory.Scope, r *http.Request) Explanation {
	in.mu.RLock()
	defer in.mu.RUnlock()
	e := Explanation{Request: requestOf(r), Outcome: Follow(in.table, scope, r), Candidates: []Candidate{}, Findings: []source.Finding{}}
	if c, ok := connectionOf(scope, r); ok && (request.StreamOf(r) != "" || e.Matched && e.Route.Stream != nil) {
		e.Candidates = append(e.Candidates, in.streamCandidates(scope, c, e.Route)...)
		return in.withFindings(e)
	}
	for _, v := range in.table.Explain(scope, r) {
		switch {
		case v.LostTo != nil:
			e.Candidates = append(e.Candidates, Candidate{v.Route, Lost, string(v.LostBy), whyLost(v.LostTo, v.LostBy), v.LostTo})
		// The table tries all patterns of a host, however far they are from the path.
		case v.Mismatch != "" && coversPath(v.Route, urlpath.Of(r.URL)):
			e.Candidates = append(e.Candidates, Candidate{v.Route, Mismatched, string(v.Mismatch), whyMismatched(v), nil})
		}
	}
	e.Candidates = append(e.Candidates, in.idleCandidates(scope, r)...)
	return in.withFindings(e)
}

func (in *Inspector) withFindings(e Explanation) Explanation {
	involved := map[source.Ref]bool{}
	if e.Matched {
		involved[e.Route.Origin.Ref] = true
	}
	for _, c := range e.Candidates {
		involved[c.Route.Origin.Ref] = true
	}
	for ref := range involved {
		if report := in.reports[ref]; report != nil {
			e.Findings = append(e.Findings, report.Findings...)
		}
	}
	slices.SortFunc(e.Findings, describe.CompareFindings)
	return e
}

func (in *Inspector) idleCandidates(scope memory.Scope, r *http.Request) (candidates []Candidate) {
	host, _ := hostname.Split(absoluteURL(r).Host)
	host, path := strings.ToLower(host), urlpath.Of(r.URL)
	for _, idle := range in.idle {
		switch route := idle.route; {
		case route.Stream != nil || !hostname.Matches(route.Host, route.AnyDepth, host) || !coversPath(route, path):
		case idle.winner == nil:
			candidates = append(candidates, Candidate{Route: route, Verdict: NotAttached, Message: route.Unattached})
		case scope.Includes(route):
			_, by := source.CompareInEntry(idle.winner, route)
			candidates = append(candidates, Candidate{route, Conflicted, string(by), "the match is the same, and " + whyLost(idle.winner, by), idle.winner})
		}
	}
	slices.SortFunc(candidates, func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(a.Verdict, b.Verdict), compareRoutes(a.Route, b.Route))
	})
	return candidates
}

// compareRoutes is a total order that follows precedence.
func compareRoutes(a, b *source.IngressValues) int {
	if order, _ := source.Compare(a, b); order != 0 || a == b {
		return order
	}
	return strings.Compare(a.ItemID(), b.ItemID())
}

func coversPath(route *source.IngressValues, path string) bool {
	switch route.PathType {
	case source.PathExact:
		return route.Path == path
	case source.PathRegexp:
		re, err := pattern.Compile(route.Path)
		return err == nil && re.MatchString(path)
	}
	return strings.HasPrefix(path+"/", strings.TrimSuffix(route.Path, "/")+"/")
}

var advantages = map[source.Criterion]string{
	source.ByDefault:    "is a rule, and those come before default backends",
	source.ByRank:       "has an earlier rank",
	source.ByHost:       "has a more specific host",
	source.ByPathType:   "has a path type that comes first: exact, regular expression, prefix",
	source.ByPathLength: "has a longer path",
	source.ByGRPC:       "names more of the gRPC method",
	source.ByMethod:     "matches on the method",
	source.ByHeaders:    "matches on more headers",
	source.ByQuery:      "matches on more query parameters",
	source.ByAge:        "is older",
	source.ByName:       "comes first by namespace and name",
	source.BySource:     "comes first by source and kind",
	source.ByOrder:      "comes earlier in the object",
}

func whyLost(winner *source.IngressValues, by source.Criterion) string {
	return nameRule(winner) + " " + advantages[by]
}

func whyMismatched(v memory.Candidate) string {
	reason := describe.Mismatch(v)
	if strings.HasPrefix(reason, "through ") || strings.HasPrefix(reason, "without ") {
		return "it is served " + reason
	}
	return reason
}

// nameRule returns "Kind namespace/name field".
func nameRule(route *source.IngressValues) string {
	return strings.TrimSpace(route.Origin.String() + " " + route.Field)
}
