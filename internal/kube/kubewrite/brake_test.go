package kubewrite

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWriteThatIsUndoneIsRepeatedLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b brake
		writes := 0
		try := func(object, content string) error {
			return b.do(object, fmt.Appendf(nil, `{"resourceVersion":"%d",%s}`, writes, content), func() error { writes++; return nil })
		}
		for range 6000 {
			_ = try("a", "same") // most are put off
			time.Sleep(100 * time.Millisecond)
		}
		assert.InDelta(t, 20, writes, 3, "in ten minutes")
		_ = try("a", "same")
		require.ErrorIs(t, try("a", "same"), ErrUndone)
		require.NoError(t, try("b", "same"))

		for i := range 100 {
			require.NoError(t, try("a", fmt.Sprint(i%2)), "an object that really changes")
		}
		time.Sleep(2 * truce)
		require.NoError(t, try("c", "new"))
		assert.Len(t, b.last, 1)
	})
}
