package memory

import (
	"strings"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/source"
)

// keepFromGuarded takes the winner away if a backend could read the path as that of
// a guarded route which comes first, as many read //admin as /admin.
func (s *search) keepFromGuarded(path string) {
	if urlpath.HidesDotSegment(path) { // which is refused in any case
		return
	}
	plain := *s
	plain.path, plain.best, plain.trace = urlpath.Decoded(path), nil, nil
	if plain.path != path {
		plain.walk()
	}
	passes := plain.best != nil && plain.best.route.Guarded() && s.comesFirst(plain.best) ||
		s.view.hasFences(spellingFence) && plain.meetsFence(func(n *node) bool { return !isUnder(path, n.route) && s.comesFirst(n) })
	mismatch := MismatchSpelling
	if s.meter = plain.meter; s.meter.Exhausted() {
		mismatch = MismatchCost
	} else if !passes {
		return
	}
	if s.trace != nil {
		s.candidate(s.best).Mismatch = mismatch
	}
	s.best = nil
}

// comesFirst reports whether n's route would beat the winner.
func (s *search) comesFirst(n *node) bool {
	order, _ := compareWinners(n.route, s.best.route)
	return n.route != s.best.route && order < 0
}

// fenceSpellings adds the spelling fence of n's route, if that guards a path with escapes.
// Gateway API takes only /%5Bid%5D, for one, while a browser sends /[id].
func (w *writer) fenceSpellings(n *node) {
	route := n.route
	if route.Decoded || !urlpath.MayDecode(route.Path) || !route.Guarded() {
		return
	}
	twin := *route
	if twin.Path = urlpath.DecodedMatch(route.Path, route.PathType == source.PathRegexp); twin.Path != route.Path {
		w.spellings[n] = w.add(keyOf(spellingFence, route), route, w.extraOf(&twin))
	}
}

// isUnder reports whether a path is spelled as an exact or prefix route takes it.
func isUnder(path string, route *source.IngressValues) bool {
	if route.PathType == source.PathExact || route.PathType == source.PathRegexp {
		return route.PathType == source.PathExact && path == route.Path
	}
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(route.Path, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

// meetsFence reports whether the request, whose path is decoded, would match a
// route that counts if that route's path were decoded too.
func (s *search) meetsFence(counts func(*node) bool) bool {
	v := s.view
	l := level{key: key{kind: spellingFence, host: s.host}}
	for more := true; more; more = s.broaden(&l) {
		for end := min(len(s.path), v.longestPrefix); end >= 0 && v.uses(l.class, spellingFence); end-- {
			if end < len(s.path) && s.path[end] != '/' {
				continue
			}
			l.path = s.path[:end]
			for n := v.list(l.hash()); n != nil; n = n.next.Load() {
				if n.has(&l.key) && n.visibleIn(v.epoch) && counts(n) && s.mismatch(n, l.deep) == "" &&
					(n.route.PathType != source.PathExact || urlpath.Decoded(n.route.Path) == s.path) {
					return true
				}
			}
		}
	}
	return false
}
