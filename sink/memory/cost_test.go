package memory_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

func TestTheWorkOnPatternsIsBounded(t *testing.T) {
	changes := []sink.Change{put(to(source.IngressValues{Path: "/"}, "rest"))}
	var all strings.Builder
	for i := range 2000 {
		changes = append(changes, put(to(source.IngressValues{Path: fmt.Sprintf(".*/item%d/end", i), PathType: source.PathRegexp}, fmt.Sprint(i))))
		fmt.Fprintf(&all, "/item%d/end", i)
	}
	table := memory.New()
	change(t, table, changes...)
	long := "/" + strings.Repeat("a", 60_000)
	assert.Equal(t, "rest", reached(table, get(long)))
	assert.Equal(t, "1999", reached(table, get(long+"/item1999/end")))

	costly := get(all.String() + long[:30_000])
	match, ok := table.Lookup(costly)
	assert.False(t, ok, "a pattern that was not tried may be a guarded one")
	assert.True(t, match.TooCostly)
	candidates := table.Explain(memory.Scope{}, costly)
	assert.Less(t, len(candidates), 100)
	assert.Equal(t, memory.MismatchCost, candidates[len(candidates)-1].Mismatch)
}
