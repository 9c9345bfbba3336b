// Package pattern compiles the regular expressions of routes.
package pattern

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"runtime"
	"sync"
	"weak"
)

// Limits on one expression, far above what routes need.
const (
	MaxLength       = 4096   // bytes of text
	MaxInstructions = 20_000 // once repeats such as {1000} are written out
)

// A cache shares expressions among their users, for as long as any is left.
type cache[T any] struct{ sync.Map } // string to weak.Pointer[T]

var compiled cache[regexp.Regexp]

// Compile returns an RE2 expression that matches only whole strings. Its groups
// are numbered as in expr.
func Compile(expr string) (*regexp.Regexp, error) { return compiled.get(expr, compile) }

func (c *cache[T]) get(expr string, compile func(string) (*T, error)) (*T, error) {
	if known, ok := c.Load(expr); ok {
		if re := known.(weak.Pointer[T]).Value(); re != nil {
			return re, nil
		}
	}
	re, err := compile(expr)
	if err != nil {
		return nil, err
	}
	ref := weak.Make(re)
	c.Store(expr, ref)
	runtime.AddCleanup(re, func(expr string) { c.CompareAndDelete(expr, ref) }, expr)
	return re, nil
}

func compile(expr string) (*regexp.Regexp, error) {
	if len(expr) > MaxLength {
		return nil, fmt.Errorf("regular expression of %d bytes is over the limit of %d", len(expr), MaxLength)
	}
	// Parsed alone first, so that "a)|(b" cannot break out of the anchors.
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if size(tree) > MaxInstructions {
		return nil, fmt.Errorf("regular expression is over the limit of %d steps once its repeats are written out", MaxInstructions)
	}
	re, err := regexp.Compile(`^(?:` + expr + `)$`)
	if err != nil {
		// An open \Q has swallowed the closing anchor.
		return regexp.Compile(`^(?:` + expr + `\E)$`)
	}
	return re, nil
}

// size estimates the compiled size. The parser caps nested repeats at 1,000 in
// all, so it cannot overflow.
func size(re *syntax.Regexp) int {
	n := 1
	if re.Op == syntax.OpLiteral {
		n = len(re.Rune)
	}
	for _, sub := range re.Sub {
		n += size(sub)
	}
	if re.Op == syntax.OpRepeat {
		n *= max(re.Min, re.Max, 1)
	}
	return n
}
