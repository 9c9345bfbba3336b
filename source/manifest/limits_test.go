package manifest

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/yamlfile"
)

// allocated returns how many bytes work allocates, which unlike its duration is
// the same on any machine.
func allocated(work func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func TestWorkGrowsWithTheInput(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for name, input := range map[string]func(int) string{
		"documents":  manyIngresses,
		"a List":     func(n int) string { return asList(manyIngresses(n)) },
		"duplicates": func(n int) string { return strings.Repeat(ingress("a", "a.test"), n) },
		"aliases": func(n int) string {
			return strings.Replace(ingress("a", "a.test"), "    http:", "    http: &all", 1) + strings.Repeat("  - {host: b.test, http: *all}\n", n)
		},
	} {
		small, large := input(150), input(1500)
		assert.Less(t, allocated(func() { run(t, inText(large)) }), 13*allocated(func() { run(t, inText(small)) }), name)
	}
}

func TestAFileOfAliasBombsIsGivenUp(t *testing.T) {
	bomb := "---\na0: &a0 [x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // each core may start on a batch of its own
	var err error
	assert.Less(t, allocated(func() {
		err = New(inText(strings.Repeat(bomb, 10_000))).Run(t.Context(), newRecorder().stream())
	}), 500e6)
	require.ErrorContains(t, err, "in:8: aliases expand to more than")
	assert.Len(t, strings.Split(err.Error(), "\n"), yamlfile.MaxErrors)
}
