package promsd

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// readFile returns the groups that an earlier run has written.
func readFile(path string) (groups []group, _ error) {
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil || len(bytes.TrimSpace(data)) == 0:
		return nil, err
	case json.Unmarshal(data, &groups) != nil || slices.ContainsFunc(groups, func(g group) bool { return !g.ours() }):
		return nil, fmt.Errorf("%s holds something that routefeed has not written; delete it, or name another file", path)
	}
	return groups, nil
}

// uncovered returns the groups with a target that a complete batch says nothing about.
func uncovered(stored []group, b *sink.Batch) []group {
	present := map[source.Ref]bool{}
	for _, route := range b.Routes() {
		present[route.Origin.Ref] = true
	}
	return slices.DeleteFunc(stored, func(g group) bool {
		ref := g.origin()
		return len(g.Targets) != 1 || present[ref] || b.Covers(ref) || b.Whole && !b.Holds(ref)
	})
}

// replaceFile makes a file hold data, so that a reader finds all of the old
// contents or all of the new, also after a crash.
func replaceFile(path string, data []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	// The name does not end in .json, so Prometheus's patterns pass it over.
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	_, err = temp.Write(data)
	// Prometheus often runs as another user.
	if err = errors.Join(err, temp.Chmod(0o644), temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		os.Remove(temp.Name())
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
