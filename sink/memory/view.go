package memory

import (
	"maps"
	"strings"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/source"
)

// A view is the table as of one epoch, and does not change once published.
//
// Views share their nodes. The writer links new nodes that only the next epoch
// sees, publishes that epoch's view, and only then unlinks the dead. So a
// lookup is right if its view is still the current one when it ends, and
// otherwise starts again.
type view struct {
	slots
	epoch uint64
	summary
	changed chan struct{}
}

// A summary says which keys are in use, so that lookups probe for no others.
type summary struct {
	// kinds has a bit for each kind of node. For the short prefixes, lengths has
	// one for each number of bytes, and depths for each number of segments.
	kinds, lengths, depths [hostClasses]uint64
	// longestPrefix may be too high. It bounds the work on a hostile path.
	longestPrefix int
	// routes counts all, ranked those with a rank, and escaped those with an
	// escape or one of [urlpath.Marks] in their path key.
	routes, ranked, escaped int
	// decoded counts the routes that match the decoded path, and guarded those that
	// do not and have a guard.
	decoded, guarded int
	// suffixes has a bit for each length of wildcard.
	suffixes [4]uint64
	ports    map[portKey]struct{}
}

// shortPrefix is the length below which a prefix has a bit in a word.
const shortPrefix = 64

// A portKey stands for the listeners on a port: those of one Gateway, or with
// the zero Ref those of all.
type portKey struct {
	gateway source.Ref
	secure  bool
	port    int32
}

// A census counts what the table holds, to keep the summary current.
type census struct {
	summary
	byKind   [hostClasses][kinds]int
	byLength [hostClasses][shortPrefix]int
	byDepth  [hostClasses][shortPrefix]int
	bySuffix [256]int
	byPort   map[portKey]int
	// ownPorts is true while no published view shares summary.ports.
	ownPorts bool
}

// tally adds delta to a count, and keeps its bit set while it is above zero.
func tally(count *int, delta int, set *uint64, bit int) {
	if *count += delta; *count > 0 {
		*set |= 1 << bit
	} else {
		*set &^= 1 << bit
	}
}

func (c *census) countNode(k key, route *source.IngressValues, delta int) {
	tally(&c.byKind[k.class][k.kind], delta, &c.kinds[k.class], int(k.kind))
	if n := len(k.host); k.class == wildcardHost && n < len(c.bySuffix) {
		tally(&c.bySuffix[n], delta, &c.suffixes[n/64], n%64)
	}
	if length := len(k.path); k.kind == prefixPath && length < shortPrefix {
		depth := strings.Count(k.path, "/")
		tally(&c.byLength[k.class][length], delta, &c.lengths[k.class], length)
		tally(&c.byDepth[k.class][depth], delta, &c.depths[k.class], depth)
	}
	if k.kind == prefixPath || k.kind == spellingFence {
		c.longestPrefix = max(c.longestPrefix, len(k.path))
	}
	if k.kind.isFence() {
		return
	}
	c.routes += delta
	if route.Rank != nil {
		c.ranked += delta
	}
	if route.Decoded {
		c.decoded += delta
	} else if route.Guarded() {
		c.guarded += delta
	}
	if strings.ContainsAny(k.path, "%"+urlpath.Marks) {
		c.escaped += delta
	}
	// An assumed listener is no item, so its routes stand in for it.
	if l := route.Listener(); l != nil && l.Assumed && l.Port != 0 {
		c.countPort(l, false, delta)
		c.countPort(l, true, delta)
	}
}

func (c *census) countPort(l *source.Listener, secure bool, delta int) {
	for _, k := range [...]portKey{{l.Gateway, secure, l.Port}, {secure: secure, port: l.Port}} {
		c.byPort[k] += delta
		inUse := c.byPort[k] > 0
		if _, listed := c.ports[k]; listed == inUse {
			continue
		}
		if !c.ownPorts {
			c.ports, c.ownPorts = maps.Clone(c.ports), true
		}
		if inUse {
			c.ports[k] = struct{}{}
		} else {
			delete(c.ports, k)
			delete(c.byPort, k)
		}
	}
}
