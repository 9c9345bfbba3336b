package promsd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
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

// scopeLabel holds the digest of the scope that a group in the file was written under.
const scopeLabel = labelPrefix + "scope"

// keep picks the stored groups with a target that a complete batch says nothing about.
func (s *Sink) keep(stored []group, b *sink.Batch) {
	present := map[source.Ref]bool{}
	for _, route := range b.Routes() {
		present[route.Origin.Ref] = true
	}
	s.kept = nil
	var held []string
	for _, g := range stored {
		switch ref := g.origin(); {
		case len(g.Targets) != 1 || present[ref]:
		case !b.Covers(ref) && (!b.Whole || b.Holds(ref)):
			s.kept = append(s.kept, g)
		case s.takeOver || s.sees(g):
			logDropped(b, g.Targets[0], ref)
		default:
			s.kept, held = append(s.kept, g), append(held, g.Targets[0])
		}
	}
	if len(held) > 0 && len(held) != s.held {
		cmp.Or(b.Logger, slog.Default()).Error("targets that other settings have written are kept; "+
			"correct the settings, give each sink its own file, or set takeOver to drop them", "targets", len(held), "first", held[0])
	}
	s.held = len(held)
}

// sees reports whether the feed would have a group's object, if that still had routes.
func (s *Sink) sees(g group) bool {
	ref, stamp := g.origin(), g.Labels[scopeLabel]
	for name, scope := range s.scopes {
		switch {
		case !scope.Reads(ref.GroupKind()):
		case stamp != "" && stamp == scope.Digest():
			return true
		case stamp == "" && name == ref.Source && len(scope.Limits) == 0: // the first release stored no scope
			return true
		}
	}
	return s.scopes == nil
}

func logDropped(b *sink.Batch, target string, ref source.Ref) {
	cmp.Or(b.Logger, slog.Default()).Info("dropped a target whose route is gone", "target", target, "object", ref.String())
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
