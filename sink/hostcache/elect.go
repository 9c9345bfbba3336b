package hostcache

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/source"
)

// A claim is a route that wants a place in the cache.
type claim struct {
	id    string
	route *source.IngressValues
}

func without(claims []claim, key source.Key) []claim {
	return slices.DeleteFunc(claims, func(c claim) bool { return c.id == key.ID })
}

// inexpressible says why the cache cannot hold the route's match, or "".
func (f *feeder) inexpressible(v *source.IngressValues) string {
	switch g := v.GRPC; {
	case v.PathType == source.PathRegexp:
		return "its path is a regular expression"
	case strings.Contains(v.Path, "%2F"):
		return "its path has an escaped slash, and would decode to another"
	case v.Method != "" || len(v.Headers) > 0 || len(v.Query) > 0:
		return "it has conditions on the method, headers or query"
	case g != nil && (g.Regexp || g.Service == "" && g.Method != ""):
		return "its gRPC match is no path"
	case !f.wildcards && (v.Host == "" || hostname.IsWildcard(v.Host)):
		return "it has no exact host"
	}
	return ""
}

// elect returns the names of the winning claim. A winner without any still
// wins: its requests must not go to a rival.
func elect(claims []claim, logger *slog.Logger) []string {
	if len(claims) == 0 {
		return nil
	}
	best := winner(claims)
	names := best.TargetNames()
	if len(names) == 0 {
		logLeftOut(logger, best, "it has no usable target")
	}
	for _, c := range claims {
		// One object on several listeners is no rival of its own.
		if c.route != best && !slices.Equal(c.route.TargetNames(), names) {
			logLeftOut(logger, c.route, best.Origin.String()+" takes precedence for this host and path")
		}
	}
	return names
}

// heaviestTwo keeps the order of the targets, since the first is the primary.
func heaviestTwo(v *source.IngressValues) []string {
	weights := map[string]int64{}
	for _, t := range v.Targets {
		weights[t.Name] += int64(t.Weight)
	}
	heaviest := v.TargetNames()
	slices.SortStableFunc(heaviest, func(a, b string) int { return cmp.Compare(weights[b], weights[a]) })
	return slices.DeleteFunc(v.TargetNames(), func(name string) bool { return !slices.Contains(heaviest[:2], name) })
}

// winner compares the winners of each entry, as a lookup in a table does.
func winner(claims []claim) *source.IngressValues {
	if len(claims) == 1 {
		return claims[0].route
	}
	inEntry := map[string]claim{}
	for _, c := range claims {
		entry := c.route.Entry.ItemID()
		if rival, ok := inEntry[entry]; !ok || c.beats(rival, source.CompareInEntry) {
			inEntry[entry] = c
		}
	}
	var best claim
	for _, c := range inEntry {
		if best.route == nil || c.beats(best, source.Compare) {
			best = c
		}
	}
	return best.route
}

func (c claim) beats(rival claim, compare func(a, b *source.IngressValues) (int, source.Criterion)) bool {
	order, _ := compare(c.route, rival.route)
	return order < 0 || order == 0 && c.id < rival.id
}

func logLeftOut(logger *slog.Logger, v *source.IngressValues, reason string) {
	logger.Info("route left out of the host cache", "route", v.String(), "object", v.Origin.String(), "reason", reason)
}
