package routefeed

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source"
)

// Env is what a factory may use beside its config.
type Env struct {
	// Name is the plugin's name in the feed. The registry sets it.
	Name string
	// Logger is never nil in a factory.
	Logger *slog.Logger
	// Dir is the folder that relative paths start from; see [Env.Path].
	Dir string
	// Stdin and Stdout are the program's streams. They are never nil in a factory.
	Stdin  io.Reader
	Stdout io.Writer
	// DryRun says that the feed will be inspected and never run, so a factory
	// should do without credentials.
	DryRun bool

	assembly *Assembly // nil outside one
}

type namedSource struct {
	name   string
	source source.Source
}

// Path resolves a path from a config. An empty or absolute one stays as it is.
func (e *Env) Path(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(e.Dir, path)
}

// ErrNoSource is the error of [SourceOf] when no source fits.
var ErrNoSource = errors.New("no such source")

// SourceOf returns the feed's source with that name, which must be an S. With an
// empty name it returns the only S. Sources are built before all other plugins,
// and each sees those above it in the config.
func SourceOf[S source.Source](e *Env, name string) (S, error) {
	var found, none S
	var names []string
	for _, s := range cmp.Or(e.assembly, &Assembly{}).sources {
		if typed, ok := s.source.(S); ok {
			if s.name == name {
				return typed, nil
			}
			found, names = typed, append(names, s.name)
		}
	}
	switch {
	case len(names) == 0:
		return none, fmt.Errorf("%w: the config needs a %s", ErrNoSource, strings.TrimPrefix(reflect.TypeFor[S]().String(), "*"))
	case name != "":
		return none, fmt.Errorf("%w: %q is not among %s", ErrNoSource, name, strings.Join(names, ", "))
	case len(names) > 1:
		return none, fmt.Errorf("name one of the sources %s", strings.Join(names, ", "))
	}
	return found, nil
}

// named returns the Env that the factory of one plugin gets.
func (e *Env) named(name string) *Env {
	env := *e
	env.Name = name
	env.Logger = cmp.Or(e.Logger, slog.Default()).With("plugin", name)
	if env.Stdin == nil {
		env.Stdin = strings.NewReader("")
	}
	if env.Stdout == nil {
		env.Stdout = io.Discard
	}
	return &env
}

// Handlers returns all registered handlers, each with its config if the file has
// one, for a sink that applies policies.
func (e *Env) Handlers() ([]handler.Handler, error) {
	if e.assembly == nil {
		return nil, nil
	}
	return e.assembly.allHandlers()
}

// PolicyKinds returns the kinds of policy object that the feed reads, for a sink
// that writes their status.
func (e *Env) PolicyKinds() (kinds []source.Resource, _ error) {
	if e.assembly == nil {
		return nil, nil
	}
	inputs, err := e.assembly.allPolicyInputs()
	for _, r := range inputs {
		kinds = append(kinds, r.Describe().Subjects...)
	}
	return kinds, err
}
