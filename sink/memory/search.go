package memory

import (
	"math/bits"
	"net/http"
	"strings"

	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/source"
)

// A search walks the routes that match a request's host and path, in order of
// precedence, until one passes all its conditions.
type search struct {
	view   *view
	scope  Scope
	scoped bool // false spares the common case a look at scope

	host, path        string
	authority, method string
	query             string
	header            http.Header
	port              int32
	secure            bool

	// reading, if set, leaves out the routes that read the path otherwise.
	reading reading

	best *node
	// meter ends the walk, without a winner, if patterns have cost too much.
	meter pattern.Meter
	// sawPattern is set once the path has been held against more than a key.
	sawPattern bool
	// inEntry makes the walk find the best of best's entry, with ranks.
	inEntry bool
	// trace makes the walk visit every route, and record each.
	trace *[]Candidate
}

// A level is one of the host patterns that cover the request's host.
type level struct {
	key
	// deep is true if a wildcard has to stand for more than one label.
	deep bool
}

// broaden moves to the next level that may be in use, or reports false.
func (s *search) broaden(l *level) bool {
	if l.class == anyHost {
		return false
	}
	if s.view.kinds[wildcardHost] != 0 {
		for len(l.host) > 1 {
			dot := strings.IndexByte(l.host[1:], '.')
			if dot < 0 {
				break
			}
			l.deep = l.host[0] == '.'
			l.class, l.host = wildcardHost, l.host[dot+1:]
			if n := len(l.host); n < 256 && s.view.suffixes[n/64]>>(n%64)&1 != 0 {
				return true
			}
		}
	}
	l.class, l.host, l.deep = anyHost, "", false
	return s.view.kinds[anyHost] != 0
}

func (v *view) uses(class hostClass, k kind) bool { return v.kinds[class]>>k&1 != 0 }

// walk reports whether it has stopped at a route.
func (s *search) walk() bool {
	l := level{key: key{host: s.host}}
	for more := true; more; more = s.broaden(&l) {
		if s.walkRules(&l) {
			return true
		}
	}
	l = level{key: key{host: s.host}}
	for more := true; more; more = s.broaden(&l) {
		if s.view.uses(l.class, defaultBackend) && s.probe(&l, hashHost(l.host), defaultBackend, "") {
			return true
		}
	}
	return false
}

func (s *search) walkRules(l *level) bool {
	v := s.view
	if v.kinds[l.class] == 0 {
		return false
	}
	host := hashHost(l.host)
	if v.uses(l.class, exactPath) && s.probe(l, host, exactPath, s.path) ||
		v.uses(l.class, regexpPath) && s.probe(l, host, regexpPath, "") {
		return true
	}
	return v.uses(l.class, prefixPath) && s.walkPrefixes(l, host)
}

// walkPrefixes probes for the path's prefixes, the longest first, but only
// where some route has that length and that number of segments.
func (s *search) walkPrefixes(l *level, host uint64) bool {
	path := s.path
	if len(path) >= shortPrefix && s.walkLongPrefixes(l, host) {
		return true
	}
	lengths, depths := s.view.lengths[l.class], s.view.depths[l.class]
	slashes := urlpath.Slashes(path[:min(len(path), bits.Len64(lengths))])
	for ends := (slashes | 1<<len(path)) & lengths; ends != 0; {
		end := (bits.Len64(ends) - 1) & 63
		ends &^= 1 << end
		depth := bits.OnesCount64(slashes&(1<<end-1)) & 63
		if depths>>depth&1 != 0 && s.probe(l, host, prefixPath, path[:end]) {
			return true
		}
	}
	return false
}

func (s *search) walkLongPrefixes(l *level, host uint64) bool {
	prefix, longest := s.path, s.view.longestPrefix
	if len(prefix) > longest {
		prefix = prefix[:strings.LastIndexByte(prefix[:longest+1], '/')]
	}
	for ; len(prefix) >= shortPrefix; prefix = prefix[:strings.LastIndexByte(prefix, '/')] {
		if s.probe(l, host, prefixPath, prefix) {
			return true
		}
	}
	return false
}

// probe visits the routes under one key, and reports whether the walk is over.
func (s *search) probe(l *level, host uint64, k kind, path string) bool {
	l.kind, l.path = k, path
	for n := s.view.list(hashKey(host, &l.key)); n != nil; n = n.next.Load() {
		if n.has(&l.key) && n.visibleIn(s.view.epoch) && s.visit(n, l.deep) {
			return true
		}
	}
	return false
}

func (s *search) visit(n *node, deep bool) (stop bool) {
	if s.reading != anyReading && n.route.Decoded != (s.reading == decodedPath) {
		return false
	}
	if s.inEntry {
		if sameEntry(n.route.Entry, s.best.route.Entry) {
			if order, _ := source.CompareInEntry(n.route, s.best.route); order < 0 && s.mismatch(n, deep) == "" {
				s.best = n
			}
		}
		return s.meter.Exhausted()
	}
	mismatch := s.mismatch(n, deep)
	if s.trace != nil {
		s.record(n, mismatch)
		return s.meter.Exhausted()
	}
	if mismatch != "" || s.view.ranked > 0 && s.bestInEntry(n) != n {
		return s.meter.Exhausted()
	}
	s.best = n
	return true
}

// bestInEntry returns the winner of n's entry, where ranks come first.
func (s *search) bestInEntry(n *node) *node {
	inner := *s
	inner.best, inner.inEntry = n, true
	inner.walk()
	if s.sawPattern, s.meter = inner.sawPattern, inner.meter; s.meter.Exhausted() {
		return nil
	}
	return inner.best
}

// mismatch says why a route under a matching key does not take the request.
func (s *search) mismatch(n *node, deep bool) Mismatch {
	if s.scoped && !s.scope.Includes(n.route) {
		return MismatchScope
	}
	if deep && !n.anyDepth {
		return MismatchWildcardDepth
	}
	if n.extra != nil {
		if mismatch := s.unmet(n.extra); mismatch != "" {
			if s.meter.Exhausted() {
				return MismatchCost
			}
			return mismatch
		}
	}
	if n.class != namedHost && s.hostIsOwned(n.route) {
		return MismatchHostOwned
	}
	return ""
}
