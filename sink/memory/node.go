package memory

import (
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/internal/match/word"
	"github.com/routefeed/routefeed/source"
)

// A hostClass is a form of host pattern, in order of precedence.
type hostClass uint8

const (
	namedHost hostClass = iota
	wildcardHost
	anyHost
	hostClasses
)

// A kind says what a node stands for, and so what its path key is.
type kind uint8

const (
	exactPath      kind = iota // keyed by the path
	regexpPath                 // no path key: a host's expressions are tried in turn
	prefixPath                 // keyed by the prefix without its final slash
	defaultBackend             // no path key
	// A fence is no route. It keeps requests from broader routes.
	listenerFence // a listener's hostname hides the broader listeners of its port
	ownerFence    // an owned host hides the broader hosts of its entry
	spellingFence // a guarded path with escapes; keyed by what it is without them, unless it is a pattern
	kinds
)

func (k kind) isFence() bool { return k >= listenerFence }

// A key is what the index files nodes under.
type key struct {
	class hostClass
	kind  kind
	host  string // a name, a wildcard without its star, or empty
	path  string
}

func keyOf(k kind, route *source.IngressValues) key {
	result := key{kind: k, host: route.Host}
	switch {
	case route.Host == "":
		result.class = anyHost
	case hostname.IsWildcard(route.Host):
		result.class, result.host = wildcardHost, route.Host[1:]
	}
	switch k {
	case exactPath:
		result.path = route.Path
	case prefixPath:
		result.path = strings.TrimSuffix(route.Path, "/")
	case spellingFence:
		if route.PathType != source.PathRegexp {
			result.path = strings.TrimSuffix(urlpath.Decoded(route.Path), "/")
		}
	default:
	}
	return result
}

func kindOf(route *source.IngressValues) kind {
	switch {
	case route.Default:
		return defaultBackend
	case route.PathType == source.PathExact:
		return exactPath
	case route.PathType == source.PathRegexp:
		return regexpPath
	}
	return prefixPath
}

// A node is one route or fence in the index. It fills a 96-byte allocation, and
// holds its key inline, so that a plain lookup reads no memory beyond it.
type node struct {
	next atomic.Pointer[node]
	// life is an epoch times two: the one that the node appears in, or, plus
	// one, the one that it disappears in.
	life  atomic.Uint64
	route *source.IngressValues
	extra *extra // nil for most routes of Ingresses

	class    hostClass
	kind     kind
	anyDepth bool
	// hostLen and pathLen divide text. If the key is too long, hostLen is spilled.
	hostLen, pathLen uint8
	text             [59]byte
}

const spilled = 0xFF

func newNode(k key, route *source.IngressValues, extra *extra) *node {
	n := &node{route: route, extra: extra, class: k.class, kind: k.kind, anyDepth: route.AnyDepth, hostLen: spilled}
	if len(k.host)+len(k.path) <= len(n.text) {
		n.hostLen, n.pathLen = uint8(len(k.host)), uint8(len(k.path))
		copy(n.text[copy(n.text[:], k.host):], k.path)
	}
	return n
}

func (n *node) visibleIn(epoch uint64) bool {
	life := n.life.Load()
	return (life>>1 <= epoch) == (life&1 == 0)
}

// has reports whether the node is filed under k, whose host may be in any case.
func (n *node) has(k *key) bool {
	if n.class != k.class || n.kind != k.kind {
		return false
	}
	if n.hostLen == spilled {
		own := keyOf(n.kind, n.route)
		return own.path == k.path && equalFold(own.host, k.host)
	}
	text := unsafe.String(&n.text[0], len(n.text))
	host, path := text[:n.hostLen], text[n.hostLen:][:n.pathLen]
	return equal(path, k.path) && (equal(host, k.host) || equalFold(host, k.host))
}

// equal is a == b, with fewer branches on the length.
func equal(a, b string) bool {
	switch n := len(a); {
	case n != len(b):
		return false
	case n < 8:
		return word.Short(a) == word.Short(b)
	case n > 32:
		return a == b
	}
	second, third, fourth := word.Cover(len(a))
	return (word.At(a, 0)^word.At(b, 0))|(word.At(a, second)^word.At(b, second))|
		(word.At(a, third)^word.At(b, third))|(word.At(a, fourth)^word.At(b, fourth)) == 0
}

// equalFold ignores the case of ASCII letters only. Unicode folding would let
// the Kelvin sign pass for a "k".
func equalFold(lower, s string) bool {
	if len(lower) != len(s) {
		return false
	}
	if len(s) < 8 {
		return word.Short(lower) == word.Lower(word.Short(s))
	}
	for i := 0; i < len(s); i += 8 {
		if at := min(i, len(s)-8); word.At(lower, at) != word.Lower(word.At(s, at)) {
			return false
		}
	}
	return true
}
