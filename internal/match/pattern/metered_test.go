package pattern

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMeteredExpressionAgreesWithThePlainOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(parts ...string) (text string) {
		for range random.IntN(4) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	matched := 0
	for range 5000 {
		pieces := []string{"^", "a", "k", "(?i)", "(ab)", "(a|b)", "b?", "é", "\ufffd", ".*"}
		expr := some(pieces...) + ".*" + some(pieces...)
		letters := []string{"a", "A", "b", "k", "\u212a", "é", "É", "\xff"}
		text := some(letters...) + strings.Repeat("-", FreeLength) + some(letters...)
		p, err := NewMetered(expr)
		require.NoError(t, err)
		want := p.re.MatchString(text)
		require.Equal(t, want, p.Match(text, new(Meter)), "%q on %q", expr, text)
		if want {
			matched++
		}
	}
	require.Greater(t, matched, 100)
}
