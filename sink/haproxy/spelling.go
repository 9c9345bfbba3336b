package haproxy

import (
	"fmt"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/source"
)

// Many backends read //admin as /admin, so no spelling may lead past a guard. A request
// gets 404 if a guarded route takes its path only once both are decoded.

// The samples for a request's path. The decoded one is absent if it cannot differ.
const (
	normalPath  = "path"
	decodedPath = "var(txn.decoded)"
)

// guardMark follows a table's name in the lines that list its guarded paths.
const guardMark = "!"

// screen refuses a request whose decoded path finds another guarded path in one of
// its tables than the normal one does.
const screen = `  http-request set-var(txn.guard%[1]d) var(txn.tables),field(%[1]d,+),concat(%[2]s,txn.decoded,/?),map_beg(%[3]s) if { var(txn.decoded) -m found }
  http-request deny deny_status 404 if { var(txn.guard%[1]d) -m found } !{ var(txn.tables),field(%[1]d,+),concat(%[2]s,txn.path,/?),map_beg(%[3]s),strcmp(txn.guard%[1]d) eq 0 }
`

// screening decodes the path, and screens it in both tables.
func screening() string {
	decoding := ""
	for _, c := range urlpath.Delimiters + urlpath.Marks {
		decoding += fmt.Sprintf(`,regsub('%%%02X','\x%02x',g)`, c, c)
	}
	rules := "  http-request set-var(txn.decoded) " + quote("path"+decoding+",regsub(//+,/,g)") + " if { path -m sub // % }\n"
	for table := 1; table <= 2; table++ {
		rules += fmt.Sprintf(screen, table, guardMark, pathsFile)
	}
	return rules
}

// needsScreen reports whether a route has a guard that a spelling could pass. Where
// routes decode paths themselves, all such spellings are refused.
func needsScreen(route *source.IngressValues) bool { return !route.Decoded && route.Guarded() }

// decodedTwin returns the route with its path as a backend may read it.
func decodedTwin(route *source.IngressValues) *source.IngressValues {
	twin := *route
	twin.Path = urlpath.DecodedMatch(route.Path, route.PathType == source.PathRegexp)
	return &twin
}
