package memory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/source"
)

// A pathPattern is what a route holds a path against, beyond its key.
type pathPattern struct {
	// start is how every match begins, in lower case. It rules out most of a host's
	// patterns at a fraction of their cost.
	start   string
	re      *pattern.Metered
	pcre    *pattern.PCRE
	decoded bool
}

// compilePath returns nil for a route without a pattern.
func compilePath(route *source.IngressValues) (p *pathPattern, err error) {
	if route.PathType != source.PathRegexp && route.PCRE == "" {
		return nil, nil
	}
	p = &pathPattern{decoded: route.Decoded}
	if route.PathType == source.PathRegexp {
		p.start = strings.ToLower(pattern.LiteralStart(route.Path))
		p.re, err = pattern.NewMetered(route.PathPattern())
	}
	if route.PCRE != "" && err == nil {
		p.pcre, err = pattern.CompilePCRE(route.PCRE)
	}
	return p, err
}

func (p *pathPattern) matches(path string, m *pattern.Meter) bool {
	if p.decoded && strings.IndexByte(path, '%') >= 0 {
		path = urlpath.Unescape(path) // whose letters may fold in other ways
	} else if len(path) < len(p.start) || !equalFold(p.start, path[:len(p.start)]) {
		return false
	}
	if p.re != nil && !p.re.Match(path, m) {
		return false
	}
	if p.pcre == nil {
		return true
	}
	// Out of time, the route takes the request and refuses it. Another might not guard it.
	groups, err := p.pcre.Find(path)
	return groups != nil || err != nil
}

// A reading is a way to read a request's path.
type reading uint8

const (
	anyReading reading = iota
	normalPath
	decodedPath
)

// walkBothReadings is walk for a path that some routes see as another.
func (s *search) walkBothReadings(path string) {
	s.reading, s.path = decodedPath, urlpath.Decoded(path)
	s.walk()
	decoded := s.best
	s.reading, s.path, s.best = normalPath, path, nil
	s.walk()
	s.reading = anyReading
	if s.meter.Exhausted() {
		s.best = nil
		return
	}
	if s.best == nil || decoded == nil {
		s.best = cmp.Or(s.best, decoded)
		return
	}
	loser := decoded
	order, by := compareWinners(decoded.route, s.best.route)
	if order < 0 {
		s.best, loser = decoded, s.best
	}
	if s.trace != nil {
		c := s.candidate(loser)
		c.LostTo, c.LostBy = s.best.route, by
	}
}

// compareWinners orders the winners of two walks.
func compareWinners(a, b *source.IngressValues) (int, source.Criterion) {
	if sameEntry(a.Entry, b.Entry) {
		return source.CompareInEntry(a, b)
	}
	return source.Compare(a, b)
}

// candidate returns the record of a route that the walk has visited.
func (s *search) candidate(n *node) *Candidate {
	return &(*s.trace)[slices.IndexFunc(*s.trace, func(c Candidate) bool { return c.Route == n.route })]
}
