package ui

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	defaultLimit = 100
	maxLimit     = 1000
	maxTerms     = 16
)

// A field is a part of a row that a search can name. Its value is the control
// character that marks it in a [haystack].
type field byte

const (
	fieldOther field = iota + 1
	fieldHost
	fieldPath
	fieldTarget
	fieldNamespace
	fieldName
	fieldKind
	fieldEntry
	fieldSource
	fieldLabel
	fieldCode
	fieldState
)

var fieldNames = map[string]field{
	"host": fieldHost, "path": fieldPath, "to": fieldTarget, "ns": fieldNamespace, "name": fieldName,
	"kind": fieldKind, "entry": fieldEntry, "source": fieldSource, "label": fieldLabel, "code": fieldCode, "is": fieldState,
}

// A haystack has all that can be searched in a row: each value in lower case,
// after its field's mark and before a zero. One scan then tests most terms.
type haystack []byte

func (h *haystack) add(f field, values ...string) {
	for _, value := range values {
		*h = append(append(append(*h, byte(f)), fold(value)...), 0)
	}
}

func fold(text string) string {
	return strings.Map(func(r rune) rune { return max(r, ' ') }, strings.ToLower(text))
}

// A term is one word of a search.
type term struct {
	text string
	// within is zero if the text may be anywhere.
	within  field
	negated bool
	// unready stands for "is:unready", which is not a matter of text.
	unready bool
	// url is the word as it was typed, if that may be a URL.
	url string
}

var looksLikeURL = regexp.MustCompile(`(?i)^(https?|wss?|tls|tcp|udp)://|^[^/:=]+\.[^/:=]+(:\d+)?/`)

func parseTerm(word string) (t term) {
	if len(word) > 1 {
		word, t.negated = strings.CutPrefix(word, "-")
	}
	if looksLikeURL.MatchString(word) {
		t.url = word
	}
	word = fold(word)
	t.text, t.unready = word, word == "is:unready"
	at := strings.IndexAny(word, ":=")
	switch f := fieldNames[word[:max(at, 0)]]; {
	case f == 0: // as in "cart:80"
	case word[at] == '=':
		t.text = string(rune(f)) + word[at+1:] + "\x00"
	default:
		t.text, t.within = word[at+1:], f
	}
	return t
}

func (t *term) isIn(text string) bool {
	if found := strings.Contains(text, t.text); !found || t.within == 0 {
		return found
	}
	for value := range strings.SplitSeq(text, "\x00") {
		if value != "" && field(value[0]) == t.within && strings.Contains(value, t.text) {
			return true
		}
	}
	return false
}

// A search picks one page of rows, and counts all that match by their class: a
// route's state or a finding's severity.
type search[C ~string] struct {
	terms   []term
	class   C
	classes []C
	counts  []int
	offset  int
	limit   int
	total   int
}

// A tally heads each page of rows.
type tally[C ~string] struct {
	// Total counts the rows on all pages, and Counts those of any class.
	Total  int       `json:"total"`
	Offset int       `json:"offset"`
	Counts map[C]int `json:"counts"`
}

// newSearch reads q, offset, limit, and the parameter that chooses a class.
func newSearch[C ~string](parameters url.Values, name string, classes ...C) (*search[C], error) {
	s := &search[C]{class: C(parameters.Get(name)), classes: classes, counts: make([]int, len(classes))}
	if s.class != "" && !slices.Contains(classes, s.class) {
		return nil, badRequest{fmt.Errorf("%s: %q is none of %v", name, s.class, classes)}
	}
	for word := range strings.FieldsFuncSeq(parameters.Get("q"), func(r rune) bool { return r < ' ' || unicode.IsSpace(r) }) {
		if len(s.terms) == maxTerms {
			return nil, badRequest{fmt.Errorf("q: a search takes at most %d words", maxTerms)}
		}
		s.terms = append(s.terms, parseTerm(word))
	}
	var errs [2]error
	s.offset, errs[0] = integer(parameters, "offset", 0, math.MaxInt32)
	s.limit, errs[1] = integer(parameters, "limit", defaultLimit, maxLimit)
	return s, cmp.Or(errs[:]...)
}

// offer counts the next row, and reports whether it is on the page. The function
// meets answers the terms that its text cannot.
func (s *search[C]) offer(text string, class C, meets func(*term) bool) bool {
	for i := range s.terms {
		if t := &s.terms[i]; t.negated == (!t.unready && t.isIn(text) || (t.unready || t.url != "") && meets(t)) {
			return false
		}
	}
	if i := slices.Index(s.classes, class); i >= 0 {
		s.counts[i]++
	}
	if s.class != "" && class != s.class {
		return false
	}
	s.total++
	return s.total > s.offset && s.total-s.offset <= s.limit
}

func (s *search[C]) tally() tally[C] {
	t := tally[C]{Total: s.total, Offset: s.offset, Counts: map[C]int{}}
	for i, class := range s.classes {
		t.Counts[class] = s.counts[i]
	}
	return t
}
