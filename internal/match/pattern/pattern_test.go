package pattern_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/match/pattern"
)

func TestMatchesWholeStrings(t *testing.T) {
	for _, expr := range []string{`/a|/b`, `/[a]`, `\Q/a`, `(?m)^/a$`, `(?i)/A`} {
		re, err := pattern.Compile(expr)
		require.NoError(t, err, expr)
		assert.True(t, re.MatchString("/a"), expr)
		for _, text := range []string{"/ab", "x/a", "/a\n", "x/b"} {
			assert.False(t, re.MatchString(text), "%s on %q", expr, text)
		}
	}
}

func TestRefusals(t *testing.T) {
	for expr, want := range map[string]string{
		`a)|(b`:                       "unexpected )",
		strings.Repeat("a", 5000):     "over the limit of 4096",
		strings.Repeat("a{1000}", 50): "over the limit of 20000",
	} {
		_, err := pattern.Compile(expr)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzMatchesWholeStrings(f *testing.F) {
	f.Add(`/a|/ab`, "/ab")
	f.Add(`\Q/a)`, "/a)")
	f.Add(`a)|(b`, "ax")
	f.Add(`(?m)^a*?$`, "aa\n")
	f.Fuzz(func(t *testing.T, expr, text string) {
		anchored, err := pattern.Compile(expr)
		if err != nil {
			return
		}
		plain := regexp.MustCompile(expr)
		plain.Longest()
		assert.Equal(t, slices.Equal(plain.FindStringIndex(text), []int{0, len(text)}), anchored.MatchString(text))
		assert.Equal(t, plain.NumSubexp(), anchored.NumSubexp())
	})
}
