package valkeystore

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/source"
)

// Every route of an Ingress lists all its certificates, so a record would grow
// with the square of its hosts. It holds a long list once instead. The first
// release knows nothing of that, and gets in each route the entry for its host.

const (
	// longList is the most entries and hosts that a route repeats.
	longList = 16
	// repeatBudget is how many of them a record repeats for routes without a host.
	repeatBudget = 4096
)

// needsList is the guard on a route that the first release would need the list for.
var needsList = source.Extension{Kind: needsKind, Name: "shared-tls"}

// A tlsList is a long list of certificates.
type tlsList struct {
	entries []source.TLS
	weight  int
	id      string
	byHost  map[string]int // the first entry that names each
}

func weightOf(entries []source.TLS) (weight int) {
	for _, e := range entries {
		weight += 1 + len(e.Hosts)
	}
	return weight
}

// listOf returns nil for a short list. Routes mostly share theirs with the last.
func (r *Record) listOf(entries []source.TLS) (*tlsList, error) {
	if l := r.lastList; l != nil && len(entries) == len(l.entries) && &entries[0] == &l.entries[0] {
		return l, nil
	}
	weight := weightOf(entries)
	if weight <= longList {
		return nil, nil
	}
	data, err := encode(entries)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(data)
	l := &tlsList{entries, weight, hex.EncodeToString(sum[:8]), map[string]int{}}
	for i, e := range slices.Backward(entries) {
		for _, host := range e.Hosts {
			l.byHost[host] = i
		}
	}
	r.lastList = l
	return l, nil
}

// shorten returns the route with only the entry for its host, and whether that
// tells of all the hosts that it matches.
func (l *tlsList) shorten(route *source.IngressValues) (short *source.IngressValues, enough bool) {
	var entry source.TLS
	i, covered := l.byHost[route.Host]
	if covered {
		entry = l.entries[i]
	} else {
		entry, covered = route.Certificate()
	}
	short = new(*route)
	if short.TLS = nil; covered {
		if len(entry.Hosts) > 0 {
			entry.Hosts = []string{route.Host}
		}
		short.TLS = []source.TLS{entry}
	}
	if route.Host != "" && !route.AnyDepth && (covered || !hostname.IsWildcard(route.Host)) {
		return short, true
	}
	short.Filters = slices.Concat([]source.Filter{{Extension: &needsList}}, route.Filters)
	return short, false
}

// restoreList gives a decoded route its whole list again.
func (r *storedRecord) restoreList(route *source.IngressValues, id string) error {
	if id == "" {
		return nil
	}
	if route.TLS = r.TLS[id]; route.TLS == nil {
		return fmt.Errorf("tlsList: the record has no list %q", id)
	}
	if i := slices.IndexFunc(route.Filters, func(f source.Filter) bool { return f.IsUnread() && *f.Extension == needsList }); i >= 0 {
		route.Filters = slices.Concat(route.Filters[:i], route.Filters[i+1:])
	}
	return nil
}
