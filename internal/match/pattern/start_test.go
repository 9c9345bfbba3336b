package pattern_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/match/pattern"
)

func TestEveryMatchHasTheLiteralStart(t *testing.T) {
	assert.Equal(t, "/api", pattern.LiteralStart("(?i)/api(/|$)(.*).*"))
	r := rand.New(rand.NewPCG(2, 2))
	join := func(most int, pieces ...string) (text string) {
		for range r.IntN(most) {
			text += pieces[r.IntN(len(pieces))]
		}
		return text
	}
	for range 20_000 {
		expr := join(7, "a", "a", "b", "/", "|", "(", ")", "*", "?", "+", "{0}", "[", "]", "(?i)", "(?:)", `\Q`, `\E`, `\`, "^")
		re, err := pattern.Compile(expr)
		for i := 0; err == nil && i < 10; i++ {
			if text := join(4, "a", "b", "/", "|"); re.MatchString(text) {
				require.True(t, strings.HasPrefix(text, pattern.LiteralStart(expr)), "%q matches %q", expr, text)
			}
		}
	}
}
