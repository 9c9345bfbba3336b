package partition

import (
	"regexp/syntax"
	"unicode"
)

// A program is the nondeterministic automaton of all patterns together.
type program struct {
	nodes  []node
	starts []int32
	// seesWords is true if some pattern has \b or \B.
	seesWords bool
}

type node struct {
	op operation
	// needs is what must hold for a skip to be taken.
	needs syntax.EmptyOp
	chars charset
	// next is the following node, or the pattern's index in a match.
	next, other int32
}

type operation uint8

const (
	consume operation = iota // one of chars
	fork                     // to next and to other
	skip
	match
)

func compile(patterns []Pattern) *program {
	p := &program{}
	for i, pattern := range patterns {
		if pattern.Kind == Regexp {
			p.addRegexp(int32(i), pattern.Text)
		} else {
			p.addLiteral(int32(i), pattern)
		}
	}
	return p
}

func (p *program) addLiteral(index int32, pattern Pattern) {
	at := int32(len(p.nodes))
	p.starts = append(p.starts, at)
	for _, c := range []byte(pattern.Text) {
		at++
		p.nodes = append(p.nodes, node{op: consume, chars: only[c], next: at})
	}
	if pattern.Kind == Prefix {
		p.nodes = append(p.nodes,
			node{op: fork, next: at + 1, other: at + 4}, node{op: consume, chars: only['/'], next: at + 2},
			node{op: fork, next: at + 3, other: at + 4}, node{op: consume, chars: anyChar, next: at + 2})
	}
	p.nodes = append(p.nodes, node{op: match, next: index})
}

func (p *program) addRegexp(index int32, expr string) {
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return
	}
	compiled, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return
	}
	base := int32(len(p.nodes))
	p.starts = append(p.starts, base+int32(compiled.Start))
	for i := range compiled.Inst {
		inst := &compiled.Inst[i]
		n := node{op: consume, next: base + int32(inst.Out)}
		switch inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			n.op, n.other = fork, base+int32(inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			n.op = skip
		case syntax.InstEmptyWidth:
			n.op, n.needs = skip, syntax.EmptyOp(inst.Arg)
			p.seesWords = p.seesWords || n.needs&(syntax.EmptyWordBoundary|syntax.EmptyNoWordBoundary) != 0
		case syntax.InstMatch:
			n.op, n.next = match, index
		case syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			n.chars = anyChar
		case syntax.InstRune, syntax.InstRune1:
			n.chars = charsOf(inst)
		case syntax.InstFail: // it consumes none of the characters
		}
		p.nodes = append(p.nodes, n)
	}
}

func charsOf(inst *syntax.Inst) charset {
	if len(inst.Rune) != 1 || inst.Rune[0] > unicode.MaxASCII {
		return charsWhere(func(c byte) bool { return inst.MatchRune(rune(c)) })
	}
	r := inst.Rune[0]
	if syntax.Flags(inst.Arg)&syntax.FoldCase != 0 {
		return only[unicode.ToLower(r)].or(only[unicode.ToUpper(r)])
	}
	return only[r]
}
