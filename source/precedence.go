package source

import (
	"cmp"
	"strings"

	"github.com/routefeed/routefeed/internal/match/hostname"
)

// A Criterion is one step of the precedence among routes.
type Criterion string

// The criteria, in the order in which they apply.
const (
	ByDefault    Criterion = "default-backend" // any rule before a default backend
	ByRank       Criterion = "rank"            // only within one entry
	ByHost       Criterion = "host"            // exact, longer wildcard, shorter wildcard, none
	ByPathType   Criterion = "path-type"       // exact, regular expression, prefix
	ByPathLength Criterion = "path-length"     // the longer prefix
	ByGRPC       Criterion = "grpc-method"     // the longer service, then the longer method
	ByMethod     Criterion = "method"          // with a method before without
	ByHeaders    Criterion = "headers"         // more header predicates
	ByQuery      Criterion = "query"           // more query predicates
	ByAge        Criterion = "age"             // the older object; undated ones last
	ByName       Criterion = "name"            // "namespace/name"
	BySource     Criterion = "source"          // the source's name, then the kind
	ByOrder      Criterion = "rule-order"      // the earlier rule of one object
)

// Compare says which of two routes wins a request that both match, and by
// which criterion. The result is negative if a wins. Ranks play no part, as
// between the winners of different entries.
func Compare(a, b *IngressValues) (int, Criterion) {
	if c := trueFirst(!a.Default, !b.Default); c != 0 {
		return c, ByDefault
	}
	if c := cmp.Compare(hostname.Specificity(b.Host), hostname.Specificity(a.Host)); c != 0 {
		return c, ByHost
	}
	if c := cmp.Or(trueFirst(a.PathType == PathExact, b.PathType == PathExact),
		trueFirst(a.PathType == PathRegexp, b.PathType == PathRegexp)); c != 0 {
		return c, ByPathType
	}
	if c := cmp.Compare(len(b.Path), len(a.Path)); c != 0 && a.PathType != PathRegexp {
		return c, ByPathLength
	}
	ga, gb := orZero(a.GRPC), orZero(b.GRPC)
	if c := cmp.Or(cmp.Compare(len(gb.Service), len(ga.Service)), cmp.Compare(len(gb.Method), len(ga.Method))); c != 0 {
		return c, ByGRPC
	}
	if c := trueFirst(a.Method != "", b.Method != ""); c != 0 {
		return c, ByMethod
	}
	if c := cmp.Compare(len(b.Headers), len(a.Headers)); c != 0 {
		return c, ByHeaders
	}
	if c := cmp.Compare(len(b.Query), len(a.Query)); c != 0 {
		return c, ByQuery
	}
	if c, by := a.Origin.compare(b.Origin); c != 0 {
		return c, by
	}
	return cmp.Compare(a.Order, b.Order), ByOrder
}

// CompareInEntry is [Compare] for two routes of one entry, where ranks count.
func CompareInEntry(a, b *IngressValues) (int, Criterion) {
	if a.Default == b.Default {
		ra, rb := orZero(a.Rank), orZero(b.Rank)
		if c := cmp.Or(cmp.Compare(ra.Order, rb.Order), strings.Compare(ra.Name, rb.Name)); c != 0 {
			return c, ByRank
		}
	}
	return Compare(a, b)
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		return *p
	}
	return value
}
