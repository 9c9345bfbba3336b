package memory

import (
	"net/http"
	"slices"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/source"
)

// A Candidate is a route that comes into question for a request, and how it
// fared. The winner has neither a Mismatch nor a LostTo.
type Candidate struct {
	Route *source.IngressValues
	// Mismatch is why the route does not take the request.
	Mismatch Mismatch
	// LostTo is the route that beat this one, and LostBy the criterion.
	LostTo *source.IngressValues
	LostBy source.Criterion
}

// A Mismatch is a condition of a route that a request does not meet.
type Mismatch string

// The mismatches.
const (
	MismatchScope         Mismatch = "scope"          // the entry is outside the lookup's scope
	MismatchWildcardDepth Mismatch = "wildcard-depth" // the wildcard covers only one label
	MismatchScheme        Mismatch = "scheme"         // the listener has the other protocol
	MismatchPort          Mismatch = "port"           // the listener is on another port
	MismatchListener      Mismatch = "listener"       // a listener with a better hostname takes the request
	MismatchPath          Mismatch = "path"           // the regular expression or gRPC method
	MismatchMethod        Mismatch = "method"
	MismatchHeader        Mismatch = "header"
	MismatchQuery         Mismatch = "query"
	MismatchHostOwned     Mismatch = "host-owned" // a more specific host stops the fall-through
	MismatchSpelling      Mismatch = "spelling"   // decoded, and with its slashes merged, the path is a guarded route's
	MismatchCost          Mismatch = "cost"       // patterns have cost too much, so no further route is tried
)

// Explain returns every route whose host and path come into question for the
// request. The winner, if there is one, is first; the others follow in order of
// precedence. It decides as [Table.LookupIn] does.
func (t *Table) Explain(scope Scope, r *http.Request) []Candidate {
	var candidates []Candidate
	s := search{trace: &candidates}
	s.read(r)
	s.narrow(scope)
	t.run(&s, urlpath.Of(r.URL))
	if i := slices.IndexFunc(candidates, func(v Candidate) bool { return v.Mismatch == "" && v.LostTo == nil }); i > 0 {
		winner := candidates[i]
		candidates = slices.Insert(slices.Delete(candidates, i, i+1), 0, winner)
	}
	return candidates
}

func (s *search) record(n *node, mismatch Mismatch) {
	candidate := Candidate{Route: n.route, Mismatch: mismatch}
	if mismatch == "" {
		best := n
		if s.view.ranked > 0 {
			best = s.bestInEntry(n)
		}
		switch {
		case best == nil:
			candidate.Mismatch = MismatchCost
		case best != n:
			candidate.LostTo = best.route
			_, candidate.LostBy = source.CompareInEntry(best.route, n.route)
		case s.best != nil:
			candidate.LostTo = s.best.route
			_, candidate.LostBy = source.Compare(s.best.route, n.route)
		default:
			s.best = n
		}
	}
	*s.trace = append(*s.trace, candidate)
}
