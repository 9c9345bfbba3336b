// Package partition splits all paths, or all values of a header, into the classes
// that a list of patterns tells apart, and finds members of each class.
//
// Literal patterns are split directly. With regular expressions, it walks the
// product of all patterns' automata, which is exact unless that grows too large.
package partition

import (
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/match/pattern"
)

// A Kind says how a pattern's text is read.
type Kind uint8

// The kinds.
const (
	Exact  Kind = iota
	Prefix      // whole segments of a path; the text has had its final slash cut
	Regexp      // RE2, on the whole string; it must compile
)

// A Pattern stands for a set of strings.
type Pattern struct {
	Kind Kind
	Text string
}

// A Class is a set of strings that match the same patterns.
type Class struct {
	// Samples are some of its members, the plainest first.
	Samples []string
	// Matches are the indexes of those patterns, in ascending order.
	Matches []int
}

// Paths returns the classes of normalised paths, for distinct patterns. Fresh is
// a segment that no pattern has. If complete is false, classes may be missing,
// but those returned are right. Several classes may have the same matches.
func Paths(patterns []Pattern, fresh string) (classes []Class, complete bool) {
	if slices.ContainsFunc(patterns, isRegexp) {
		if classes, complete = explore(paths, patterns); complete {
			return classes, true
		}
		return append(classes, classify(patterns, slices.Concat(members(paths, patterns), boundaries(patterns, fresh)))...), false
	}
	return classify(patterns, boundaries(patterns, fresh)), true
}

// Values is [Paths] for the values of a header, or with spaces at their ends too
// for those of a query parameter. It leaves out the values that match nothing.
func Values(patterns []Pattern, inHeader bool) (classes []Class, complete bool) {
	if !slices.ContainsFunc(patterns, isRegexp) {
		for i, p := range patterns {
			classes = append(classes, Class{[]string{p.Text}, []int{i}})
		}
		return classes, true
	}
	d := queryValues
	if inHeader {
		d = headerValues
	}
	classes, complete = explore(d, patterns)
	matched := make([]bool, len(patterns))
	for _, c := range classes {
		for _, i := range c.Matches {
			matched[i] = true
		}
	}
	// The walk knows only printable ASCII.
	if !complete || slices.Contains(matched, false) || slices.ContainsFunc(patterns, func(p Pattern) bool { return beyondASCII.MatchString(p.Text) }) {
		samples := members(d, patterns)
		for _, p := range patterns {
			if p.Kind == Exact {
				samples = append(samples, p.Text)
			}
		}
		classes, complete = append(classes, classify(patterns, samples)...), false
	}
	return slices.DeleteFunc(classes, func(c Class) bool { return len(c.Matches) == 0 }), complete
}

var beyondASCII = regexp.MustCompile(`[^ -~]|\\[xpPtnrfv0-7]|\[:\^`)

func isRegexp(p Pattern) bool { return p.Kind == Regexp }

// boundaries has a path from each class of the literal patterns.
func boundaries(patterns []Pattern, fresh string) []string {
	samples := []string{"/", "/" + fresh}
	for _, p := range patterns {
		switch {
		case p.Kind == Exact:
			samples = append(samples, p.Text)
		case p.Kind == Prefix && p.Text != "":
			samples = append(samples, p.Text, p.Text+"/", p.Text+"/"+fresh)
		}
	}
	return samples
}

// members has a string that each regular expression matches, taken alone.
func members(d *domain, patterns []Pattern) (samples []string) {
	for _, p := range patterns {
		if p.Kind != Regexp {
			continue
		}
		classes, _ := explore(d, []Pattern{p})
		if i := slices.IndexFunc(classes, func(c Class) bool { return len(c.Matches) > 0 }); i >= 0 {
			samples = append(samples, classes[i].Samples[0])
		}
	}
	return samples
}

// maxTrials bounds how often classify runs a regular expression.
const maxTrials = 5_000_000

// classify matches each sample against the patterns, and joins neighbours that
// fare alike.
func classify(patterns []Pattern, samples []string) []Class {
	literals := make(map[Pattern]int, len(patterns))
	expressions := map[int]*regexp.Regexp{}
	for i, p := range patterns {
		if p.Kind != Regexp {
			literals[p] = i
		} else if re, err := pattern.Compile(p.Text); err == nil {
			expressions[i] = re
		}
	}
	if len(expressions) > 0 {
		samples = samples[:min(len(samples), maxTrials/len(expressions))]
	}
	classes := make([]Class, 0, len(patterns)+1)
	seen := make(map[string]bool, len(samples))
	var matches []int
	try := func(kind Kind, text string) {
		if i, ok := literals[Pattern{kind, text}]; ok {
			matches = append(matches, i)
		}
	}
	for _, sample := range samples {
		if seen[sample] {
			continue
		}
		seen[sample], matches = true, matches[:0]
		try(Exact, sample)
		for end := len(sample); end >= 0; end = strings.LastIndexByte(sample[:end], '/') {
			try(Prefix, sample[:end])
		}
		for i, re := range expressions {
			if re.MatchString(sample) {
				matches = append(matches, i)
			}
		}
		slices.Sort(matches)
		if last := len(classes) - 1; last >= 0 && slices.Equal(classes[last].Matches, matches) {
			classes[last].Samples = append(classes[last].Samples, sample)
		} else {
			classes = append(classes, Class{append(make([]string, 0, 3), sample), slices.Clone(matches)})
		}
	}
	return classes
}
