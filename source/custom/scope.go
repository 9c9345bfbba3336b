package custom

import (
	"encoding/json"

	"github.com/routefeed/routefeed/source"
)

// A pathsAdapter tells writers of its paths, since a wrong one finds no routes.
type pathsAdapter struct {
	source.Adapter
	scope source.Scope
}

func withScope(a source.Adapter, p Paths) source.Adapter {
	text, _ := json.Marshal(p) // strings always encode
	return pathsAdapter{a, source.Scope{}.With(PathsLimit(a.Resource().Kind), source.Scope{Input: string(text)}.Digest())}
}

func (a pathsAdapter) Scope() source.Scope { return a.scope }

// PathsLimit names the limit that an adapter of [FromPaths] has in a [source.Scope].
func PathsLimit(kind source.Kind) string { return "paths of " + kind.String() }
