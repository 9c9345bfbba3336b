package partition

import (
	"cmp"
	"encoding/binary"
	"regexp/syntax"
	"slices"
)

const (
	maxSamples = 8
	// plainSamples of those may go to plain paths, which are sought first.
	plainSamples = 3
	// The walk gives up after this many visits to nodes. Patterns that only share
	// beginnings stay far below; those such as .*a.*, .*b.* and so on multiply.
	baseEffort    = 2_000_000
	effortPerNode = 400
)

// A state is where all patterns are after some text.
type state struct {
	text   string
	domain int
	nodes  []int32
	// last stands for the text's last character, and is -1 before the first.
	last rune
}

// An explorer walks the states breadth first, so that samples are short.
type explorer struct {
	*program
	domain  domain
	chars   charset
	samples int
	effort  int
	queue   []state
	classes []Class
	// classOf has each known state's class, or -1 if its text cannot occur.
	classOf map[string]int
	byMatch map[string]int

	visited            []int
	round              int
	stack, found, next []int32
	key                []byte
}

func explore(d *domain, patterns []Pattern) (classes []Class, complete bool) {
	p := compile(patterns)
	e := &explorer{program: p, byMatch: map[string]int{}, visited: make([]int, len(p.nodes))}
	effort := baseEffort + effortPerNode*len(p.nodes)
	// The shortest member may be //x or /apI. Some controllers read that as another
	// path, and people take it for the only kind.
	if d == paths {
		e.run(tidyPaths, plainChars(patterns), plainSamples, effort/4)
	}
	complete = e.run(d, anyChar, maxSamples, effort)
	return e.classes, complete
}

// run adds the classes of the domain's strings that have only these characters.
func (e *explorer) run(d *domain, chars charset, samples, effort int) (complete bool) {
	e.domain, e.chars, e.samples, e.effort, e.classOf, e.queue = *d, chars, samples, effort, map[string]int{}, nil
	e.arrive(state{nodes: e.starts, last: -1}, "")
	for len(e.queue) > 0 && e.effort > 0 {
		s := e.queue[0]
		e.queue = e.queue[1:]
		e.expand(s)
	}
	return len(e.queue) == 0
}

// reach returns the nodes of one operation that s leads to without consuming,
// if the character after comes next. The result lasts until the next call.
func (e *explorer) reach(s state, after rune, want operation) []int32 {
	holds := syntax.EmptyOpContext(s.last, after)
	e.round++
	e.stack, e.found = append(e.stack[:0], s.nodes...), e.found[:0]
	for len(e.stack) > 0 {
		at := e.stack[len(e.stack)-1]
		if e.stack = e.stack[:len(e.stack)-1]; e.visited[at] == e.round {
			continue
		}
		e.visited[at] = e.round
		e.effort--
		switch n := &e.nodes[at]; {
		case n.op == want:
			e.found = append(e.found, at)
		case n.op == fork:
			e.stack = append(e.stack, n.next, n.other)
		case n.op == skip && n.needs&^holds == 0:
			e.stack = append(e.stack, n.next)
		}
	}
	return e.found
}

var wordChars = charsWhere(func(c byte) bool { return syntax.IsWordChar(rune(c)) })

func (e *explorer) expand(s state) {
	if !e.seesWords {
		e.step(s, e.chars, '-')
		return
	}
	e.step(s, e.chars.and(wordChars), 'x')
	e.step(s, e.chars.without(wordChars), '-')
}

// step takes one letter from each part of chars that the patterns tell apart.
func (e *explorer) step(s state, chars charset, like rune) {
	consumers := slices.Clone(e.reach(s, like, consume))
	parts := make([]edge, 0, 16)
	for _, part := range e.domain[s.domain].edges {
		if part.chars = part.chars.and(chars); !part.chars.empty() {
			parts = append(parts, part)
		}
	}
	for _, at := range consumers {
		for i := range parts {
			inside := parts[i].chars.and(e.nodes[at].chars)
			if !inside.empty() && inside != parts[i].chars {
				parts = append(parts, edge{parts[i].chars.without(inside), parts[i].to})
				parts[i].chars = inside
			}
		}
	}
	slices.SortFunc(parts, func(a, b edge) int { return cmp.Compare(a.chars.first(), b.chars.first()) })
	for _, part := range parts {
		e.next = e.next[:0]
		for _, at := range consumers {
			if n := &e.nodes[at]; !n.chars.and(part.chars).empty() {
				e.next = append(e.next, n.next)
			}
		}
		e.effort -= 1 + len(e.next)
		slices.Sort(e.next)
		letter := part.chars.first()
		e.arrive(state{s.text, part.to, slices.Compact(e.next), like}, alphabet[letter:letter+1])
	}
}

// arrive notes that a letter after s.text leads to s, and queues s if it is new.
func (e *explorer) arrive(s state, letter string) {
	e.key = appendKey(append(e.key[:0], byte(s.domain), byte(s.last)), s.nodes)
	class, known := e.classOf[string(e.key)]
	if !known {
		key := string(e.key)
		class = e.classify(s)
		e.classOf[key] = class
		e.queue = append(e.queue, state{s.text + letter, s.domain, slices.Clone(s.nodes), s.last})
	}
	if class < 0 || len(e.classes[class].Samples) >= e.samples {
		return
	}
	if c, text := &e.classes[class], s.text+letter; !slices.Contains(c.Samples, text) {
		c.Samples = append(c.Samples, text)
	}
}

func (e *explorer) classify(s state) int {
	if !e.domain[s.domain].accepts {
		return -1
	}
	ends := e.reach(s, -1, match)
	slices.Sort(ends)
	e.key = appendKey(e.key[:0], ends)
	class, known := e.byMatch[string(e.key)]
	if !known {
		class = len(e.classes)
		e.byMatch[string(e.key)] = class
		var matches []int
		for _, at := range ends {
			matches = append(matches, int(e.nodes[at].next))
		}
		e.classes = append(e.classes, Class{Matches: matches})
	}
	return class
}

func appendKey(key []byte, nodes []int32) []byte {
	for _, at := range nodes {
		key = binary.AppendUvarint(key, uint64(at))
	}
	return key
}
