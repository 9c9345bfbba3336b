package pattern_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/pattern"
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
