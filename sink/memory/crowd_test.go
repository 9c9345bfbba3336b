package memory_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// All routes share a host and a path, and the one of the lowest order wins
// among those whose header a request has.
func TestBatchesOfAnySizeKeepALongListInOrder(t *testing.T) {
	const keys = 100
	random := rand.New(rand.NewPCG(1, 2))
	table := tableOf(t, to(source.IngressValues{Host: "a.test"}, "plain"))
	var reader sync.WaitGroup
	t.Cleanup(reader.Wait)
	reader.Go(func() {
		for r := get("http://a.test/"); t.Context().Err() == nil; runtime.Gosched() {
			assert.Equal(t, "plain", reached(table, r), "the last of the list")
		}
	})

	routes := map[int]*source.IngressValues{}
	for round := range 60 {
		var changes []sink.Change
		for _, key := range random.Perm(keys)[:1+random.IntN(keys)] {
			old := routes[key]
			if old != nil && random.IntN(3) == 0 {
				changes = append(changes, remove(old))
				delete(routes, key)
				continue
			}
			routes[key] = to(source.IngressValues{Host: "a.test", Headers: []source.Predicate{{Name: fmt.Sprint("H", key), Value: "1"}}}, fmt.Sprint(key, "/", round))
			routes[key].Order = int32(random.IntN(1000)*keys + key)
			changes = append(changes, put(routes[key]))
		}
		change(t, table, changes...)

		require.Equal(t, len(routes)+1, table.Len())
		for range 30 {
			r, best := get("http://a.test/"), (*source.IngressValues)(nil)
			for _, key := range random.Perm(keys)[:4] {
				r.Header.Set(fmt.Sprint("H", key), "1")
				if route := routes[key]; route != nil && (best == nil || route.Order < best.Order) {
					best = route
				}
			}
			if best == nil {
				require.Equal(t, "plain", reached(table, r))
			} else {
				require.Equal(t, best.Targets[0].Name, reached(table, r))
			}
		}
	}
}
