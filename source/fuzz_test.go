package source_test

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/source"
)

// A relayed route is normalised a second time, and must keep its ID.
func FuzzNormalizeIsIdempotent(f *testing.F) {
	f.Add("A.test.", "/%61/../b//", "x-a", uint8(0))
	f.Add("*.\u212a.test", "a/%2e%2E/%", "", uint8(1))
	f.Add("..", "/(a|b)+", "X a", uint8(2))
	f.Fuzz(func(t *testing.T, host, path, header string, kind uint8) {
		route := source.IngressValues{
			Host: host, Path: path, AnyDepth: true, Headers: []source.Predicate{{Name: header, Value: "1"}},
			PathType: [...]source.PathType{source.PathPrefix, source.PathExact, source.PathRegexp}[kind%3],
		}
		if route.Normalize() != nil {
			return
		}
		assert.Equal(t, host == "", route.Host == "", "only no host means any host")
		again := route.Clone()
		require.NoError(t, again.Normalize())
		assert.Equal(t, route, again)
	})
}

func FuzzJoinIDTellsPartsApart(f *testing.F) {
	f.Add("a/b", "c", "a", "b/c")
	f.Add("a%2F", "", "a/", "")
	f.Add(`a\`, "b", "a", `\b`)
	f.Fuzz(func(t *testing.T, a, b, c, d string) {
		assert.Equal(t, a == c && b == d, source.JoinID(a, b) == source.JoinID(c, d))
	})
}

func FuzzLabelsKeepWhatTheyAreGiven(f *testing.F) {
	f.Add([]byte(`{"a": "1", "": "", "b\u0000": "\u0001"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		want := map[string]string{}
		if json.Unmarshal(text, &want) != nil || want == nil {
			return
		}
		labels := source.NewLabels(want)
		assert.Equal(t, want, maps.Collect(labels.All()))
		for key, value := range want {
			assert.Equal(t, value, labels.Get(key))
		}
	})
}
