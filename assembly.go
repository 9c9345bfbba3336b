package routefeed

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source"
)

// An Assembly gathers one feed from a registry's plugins: from a config file, from
// configs that a program has built, as from its flags, or from both. Add the
// sources first and the sinks last, since a factory sees only what came before.
type Assembly struct {
	registry *Registry
	env      Env
	options  []Option

	sources      []namedSource
	handlers     map[string]handler.Handler
	policyInputs map[string]resolve.Resolver
	without      []string
}

// Assemble starts a feed of r's plugins.
func (r *Registry) Assemble(env Env) *Assembly {
	a := &Assembly{registry: r, env: env, handlers: map[string]handler.Handler{}, policyInputs: map[string]resolve.Resolver{}}
	a.env.assembly = a
	return a
}

// Add adds options for [New] as they are.
func (a *Assembly) Add(options ...Option) { a.options = append(a.options, options...) }

// From adds a source, which later factories find with [SourceOf].
func (a *Assembly) From(name string, src source.Source, opts ...SourceOption) {
	a.sources = append(a.sources, namedSource{name, src})
	a.Add(From(src, append(opts, Named(name))...))
}

// To adds a registered sink. The config is a value of its factory's type. The
// error is the factory's own, and so starts with the key at fault.
func (a *Assembly) To(name string, config any, opts ...SinkOption) error {
	built, err := a.build(RoleSink, name, config)
	if err == nil {
		a.Add(To(built.(sink.Sink), append([]SinkOption{Named(name)}, opts...)...))
	}
	return err
}

// Elect is [Assembly.To] for an elector.
func (a *Assembly) Elect(name string, config any) error {
	built, err := a.build(RoleElector, name, config)
	if err == nil {
		a.Add(WithElector(built.(sink.Elector)))
	}
	return err
}

func (a *Assembly) build(role Role, name string, config any) (any, error) {
	f, err := a.registry.find(role, name)
	if err != nil {
		return nil, err
	}
	return f.with(config)(a.env.named(name))
}

// Without leaves out a standard plugin, or a registered resolver that a plugin
// would bring.
func (a *Assembly) Without(name string) error {
	if slices.Contains(standardNames(), name) {
		a.Add(Without(name))
	} else if _, err := a.registry.find(RoleResolver, name); err != nil {
		return fmt.Errorf("%q is no standard plugin; those are %s, and the resolvers that a sink brings, such as backendtls",
			name, strings.Join(standardNames(), ", "))
	}
	a.without = append(a.without, name)
	return nil
}

// Options returns what has been added, and what every feed of the registry has:
// the resolvers of [RegisterPolicy], and the vocabularies of [RegisterDialect].
func (a *Assembly) Options() ([]Option, error) {
	inputs, err := a.allPolicyInputs()
	if err != nil {
		return nil, err
	}
	return append(slices.Clip(a.options), Resolve(inputs...), func(s *settings) {
		s.unwanted = append(s.unwanted, a.without...)
		for _, f := range a.registry.factories {
			if f.vocabulary != nil {
				s.vocabularies = append(s.vocabularies, *f.vocabulary)
			}
		}
	}), nil
}

func (a *Assembly) allPolicyInputs() ([]resolve.Resolver, error) {
	return complete(a, a.policyInputs, func(f factory) bool { return f.policyInput && !slices.Contains(a.without, f.Name) })
}

func (a *Assembly) allHandlers() ([]handler.Handler, error) {
	return complete(a, a.handlers, func(f factory) bool { return f.Role == RoleHandler })
}

// complete builds the wanted plugins that no config has, and returns all by name.
func complete[P any](a *Assembly, built map[string]P, wanted func(factory) bool) (all []P, err error) {
	for _, f := range a.registry.factories {
		if _, ok := built[f.Name]; !ok && wanted(f) {
			plugin, err := buildDefault[P](a.registry, f.Role, f.Name, &a.env)
			if err != nil {
				return nil, err
			}
			built[f.Name] = plugin
		}
	}
	for _, name := range slices.Sorted(maps.Keys(built)) {
		all = append(all, built[name])
	}
	return all, nil
}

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
