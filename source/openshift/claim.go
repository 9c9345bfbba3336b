package openshift

import (
	"cmp"
	"strings"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// Each admitted Route records its claim, and yields to older ones. That settles,
// because none heeds what a younger one has recorded.
var (
	claimFact = source.NewAttachment[*claim]("openshift/claim")
	claims    = resolve.NewRanking(resolve.NewResolvedInput(routeKind, func(d *source.Draft) (*claim, bool) {
		c, _ := claimFact.Get(d.Facts)
		return c, c != nil
	}), (*claim).keys, (*claim).compare)
)

// A claim is what a Route asks for.
type claim struct {
	// origin holds only what precedence needs.
	origin source.Origin
	// host is as written, and pattern is what is served.
	host, pattern, domain, path string
	// termination is empty without TLS.
	termination string
}

func newClaim(o *source.Origin, s *routeSpec) *claim {
	c := &claim{origin: source.Origin{Ref: o.Ref, Created: o.Created, UID: o.UID}, host: s.Host, pattern: s.pattern(), domain: s.domain(), path: s.Path}
	if s.TLS != nil {
		c.termination = s.TLS.Termination
	}
	return c
}

// compare puts the older first. The router settles a tie by UID.
func (c *claim) compare(other *claim) int {
	byAge := (&source.Origin{Created: c.origin.Created}).Compare(&source.Origin{Created: other.origin.Created})
	return cmp.Or(byAge, strings.Compare(c.origin.UID, other.origin.UID), c.origin.Compare(&other.origin))
}

// The first parts of the keys under which claims are filed.
const (
	onHost      = "host "        // or on a wildcard
	inDomain    = "domain "      // one label below it
	onPath      = "path "        // of a host or a wildcard
	withTLS     = "tls "         // on a host
	passedOn    = "passthrough " // on a host
	withSlashes = "slashes "     // on a host or a wildcard, with a path that ends in one
)

func (c *claim) keys() []string {
	keys := []string{onHost + c.host, onPath + c.host + c.path, inDomain + c.domain}
	if c.pattern != c.host {
		keys = append(keys, onHost+c.pattern, onPath+c.pattern+c.path)
	}
	if c.termination != "" {
		keys = append(keys, withTLS+c.host)
	}
	if c.termination == passthrough {
		keys = append(keys, passedOn+c.host)
	}
	if len(c.path) > 1 && strings.HasSuffix(c.path, "/") {
		keys = append(keys, withSlashes+c.pattern)
	}
	return keys
}

// elder returns the oldest claim under any key, if it is older than c.
func (c *claim) elder(o *resolve.Object, keys ...string) *claim {
	for _, key := range keys {
		if first, ok := claims.First(o, key); ok && first.compare(c) < 0 {
			return first
		}
	}
	return nil
}

// owner returns an older claim of another namespace to the host, to a wildcard
// over it or, for a wildcard, to a host below it.
func (c *claim) owner(o *resolve.Object) *claim {
	rivals := []*claim{c.elder(o, onHost+c.host), c.elder(o, onHost+"*."+c.domain)}
	if c.pattern != c.host {
		rivals = append(rivals, claims.List(o, inDomain+c.domain)...)
	}
	for _, rival := range rivals {
		if rival != nil && rival.origin.Namespace != c.origin.Namespace && rival.compare(c) < 0 {
			return rival
		}
	}
	return nil
}

// twin returns an older claim to the same path, or to a host's TLS where one of
// the two passes it through.
func (c *claim) twin(o *resolve.Object) *claim {
	keys := []string{onPath + c.host + c.path, onPath + c.pattern + c.path}
	if c.termination == passthrough {
		keys = append(keys, withTLS+c.host)
	} else if c.termination != "" {
		keys = append(keys, passedOn+c.host)
	}
	return c.elder(o, keys...)
}

// rank orders the routes by the length of their paths where a host needs that,
// since a pattern would otherwise come before every longer prefix.
func (c *claim) rank(o *resolve.Object) *source.Rank {
	const afterNamedHosts = 1 << 20
	switch {
	case !claims.Has(o, withSlashes+c.pattern):
		return nil
	case c.pattern != c.host:
		return &source.Rank{Order: afterNamedHosts - len(c.path)}
	}
	return &source.Rank{Order: -len(c.path)}
}
