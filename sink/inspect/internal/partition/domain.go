package partition

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/routefeed/routefeed/internal/match/urlpath"
)

// alphabet is printable ASCII, in the order in which samples prefer it.
const alphabet = "xabcdefghijklmnopqrstuvwyz1234567890-_/XABCDEFGHIJKLMNOPQRSTUVWYZ.~=;,:@+!$&'()*[]% \"#<>?\\^`{|}"

// A charset has a bit for each letter of the alphabet, the preferred ones lowest.
type charset [2]uint64

func charsWhere(has func(c byte) bool) (set charset) {
	for i := range len(alphabet) {
		if has(alphabet[i]) {
			set[i/64] |= 1 << (i % 64)
		}
	}
	return set
}

func (s charset) and(t charset) charset     { return charset{s[0] & t[0], s[1] & t[1]} }
func (s charset) or(t charset) charset      { return charset{s[0] | t[0], s[1] | t[1]} }
func (s charset) without(t charset) charset { return charset{s[0] &^ t[0], s[1] &^ t[1]} }
func (s charset) empty() bool               { return s == charset{} }

// first returns the index in the alphabet of the set's preferred letter.
func (s charset) first() int {
	if s[0] != 0 {
		return bits.TrailingZeros64(s[0])
	}
	return 64 + bits.TrailingZeros64(s[1])
}

var (
	anyChar = charsWhere(func(byte) bool { return true })
	only    = func() (sets [256]charset) {
		for i := range sets {
			sets[i] = charsWhere(func(c byte) bool { return c == byte(i) })
		}
		return sets
	}()
)

// A domain is an automaton for the strings that can occur at all. It starts in
// the state 0.
type domain []struct {
	accepts bool
	edges   []edge
}

type edge struct {
	chars charset
	to    int
}

var (
	queryValues  = &domain{{true, []edge{{anyChar, 0}}}}
	headerValues = &domain{
		{true, []edge{{anyChar.without(only[' ']), 1}}},
		{true, []edge{{anyChar.without(only[' ']), 1}, {only[' '], 2}}},
		{false, []edge{{anyChar.without(only[' ']), 1}, {only[' '], 2}}},
	}
	paths = normalPaths(true)
	// tidyPaths have no empty segment but the last.
	tidyPaths = normalPaths(false)
)

// plainChars leaves out the percent sign and the capitals, unless a pattern has them.
func plainChars(patterns []Pattern) charset {
	plain := lowerChars
	for _, p := range patterns {
		for _, c := range []byte(p.Text) {
			plain = plain.or(only[c])
		}
	}
	return plain
}

var lowerChars = charsWhere(func(c byte) bool { return c != '%' && (c < 'A' || c > 'Z') })

// normalPaths accepts what urlpath leaves as it is.
func normalPaths(emptySegments bool) *domain {
	const (
		start = iota
		afterSlash
		oneDot
		twoDots
		inSegment
		afterPercent
		states
	)
	stays := func(text string) bool { return urlpath.Normalize("/x"+text) == "/x"+text }
	plain := charsWhere(func(c byte) bool { return c != '/' && c != '.' && stays(string(c)) })
	d := make(domain, states)
	d[start].edges = []edge{{only['/'], afterSlash}}
	for state, afterDot := range map[int]int{afterSlash: oneDot, oneDot: twoDots, twoDots: inSegment, inSegment: inSegment} {
		d[state].edges = []edge{{plain, inSegment}, {only['.'], afterDot}, {only['%'], afterPercent}}
		if d[state].accepts = state == afterSlash || state == inSegment; state == inSegment || state == afterSlash && emptySegments {
			d[state].edges = append(d[state].edges, edge{only['/'], afterSlash})
		}
	}
	// The first digits of an escape that allow the same second ones share a state.
	const hex = "0123456789ABCDEF"
	bySecond := map[charset]int{}
	for _, first := range []byte(hex) {
		second := charsWhere(func(c byte) bool { return strings.IndexByte(hex, c) >= 0 && stays(fmt.Sprintf("%%%c%c", first, c)) })
		i, known := bySecond[second]
		if !known {
			i = len(d[afterPercent].edges)
			bySecond[second] = i
			d[afterPercent].edges = append(d[afterPercent].edges, edge{to: len(d)})
			d = append(d, domain{{edges: []edge{{second, inSegment}}}}...)
		}
		e := &d[afterPercent].edges[i]
		e.chars = e.chars.or(only[first])
	}
	return &d
}
