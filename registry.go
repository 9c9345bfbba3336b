package routefeed

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routefeed/routefeed/internal/configkeys"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A Registry holds the plugins that a config file can name. The zero value is
// empty. Register all plugins before sharing it between goroutines.
//
// Each plugin has a factory, which takes a config struct C. Its fields are named
// by json tags and described by doc tags; a plugin without keys takes struct{}.
// A factory checks its config and builds a value. It must not contact a server,
// open a port or start a goroutine, since the feed may never run. An error that
// starts with a key, as in "url: ...", is reported at that key's line, and each
// error of a *multierror.Error by itself.
type Registry struct{ factories []factory }

// A Role is the part that a plugin plays in a feed.
type Role string

// The roles.
const (
	RoleSource   Role = "source"
	RoleAdapter  Role = "adapter"
	RoleResolver Role = "resolver"
	RoleSink     Role = "sink"
	RoleElector  Role = "elector"
)

var allRoles = []Role{RoleSource, RoleAdapter, RoleResolver, RoleSink, RoleElector}

// A Plugin describes a registered plugin.
type Plugin struct {
	Role Role `json:"role"`
	// Name is what a config file gives as the type. It is unique in its role.
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Standard is true if a feed has the plugin unless it is told otherwise.
	Standard bool        `json:"standard,omitempty"`
	Keys     []ConfigKey `json:"keys,omitempty"`
}

// A ConfigKey describes one key of a plugin's config.
type ConfigKey struct {
	// Name is a path for a nested key, as in "tls.caFile" or "rules[].host".
	Name string `json:"name"`
	// Type is a word such as "string", "duration" or "[]string".
	Type string `json:"type"`
	Doc  string `json:"doc,omitempty"`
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

	sources []namedSource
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

// errNoSource is the error of [SourceOf] when no source fits.
var errNoSource = errors.New("no such source")

// SourceOf returns the feed's source with that name, which must be an S. With an
// empty name it returns the only S. Sources are built before all other plugins,
// and each sees those above it in the config.
func SourceOf[S source.Source](e *Env, name string) (S, error) {
	var found, none S
	var names []string
	for _, s := range e.sources {
		if typed, ok := s.source.(S); ok {
			if s.name == name {
				return typed, nil
			}
			found, names = typed, append(names, s.name)
		}
	}
	switch {
	case len(names) == 0:
		return none, fmt.Errorf("%w: the config needs a %s", errNoSource, strings.TrimPrefix(reflect.TypeFor[S]().String(), "*"))
	case name != "":
		return none, fmt.Errorf("%w: %q is not among %s", errNoSource, name, strings.Join(names, ", "))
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

// RegisterSource adds a source to r.
func RegisterSource[C any](r *Registry, name, summary string, build func(*Env, C) (source.Source, error)) error {
	return register(r, RoleSource, name, summary, build)
}

// RegisterAdapter adds an adapter to r.
func RegisterAdapter[C any](r *Registry, name, summary string, build func(*Env, C) (source.Adapter, error)) error {
	return register(r, RoleAdapter, name, summary, build)
}

// RegisterResolver adds a resolver to r.
func RegisterResolver[C any](r *Registry, name, summary string, build func(*Env, C) (resolve.Resolver, error)) error {
	return register(r, RoleResolver, name, summary, build)
}

// RegisterSink adds a sink to r. One that is also a resolver takes both roles.
func RegisterSink[C any](r *Registry, name, summary string, build func(*Env, C) (sink.Sink, error)) error {
	return register(r, RoleSink, name, summary, build)
}

// RegisterElector adds a way of electing a leader to r.
func RegisterElector[C any](r *Registry, name, summary string, build func(*Env, C) (sink.Elector, error)) error {
	return register(r, RoleElector, name, summary, build)
}

// A factory is a plugin with its config type erased.
type factory struct {
	Plugin
	// configure decodes a config, which is nil if the file has none.
	configure func(*yaml.Node) (builder, []yamlfile.Problem)
}

type builder func(*Env) (any, error)

func register[C, P any](r *Registry, role Role, name, summary string, build func(*Env, C) (P, error)) error {
	configType := reflect.TypeFor[C]()
	switch _, err := r.find(role, name); {
	case name == "" || build == nil:
		return fmt.Errorf("register %s %q: it needs a name and a factory", role, name)
	case err == nil:
		return fmt.Errorf("register %s %q: the name is taken", role, name)
	case configType.Kind() != reflect.Struct:
		return fmt.Errorf("register %s %q: its config must be a struct, not %v", role, name, configType)
	}
	plugin := Plugin{Role: role, Name: name, Summary: summary,
		Standard: (role == RoleAdapter || role == RoleResolver) && slices.Contains(standardNames(), name)}
	for _, key := range configkeys.Of(configType) {
		plugin.Keys = append(plugin.Keys, ConfigKey(key))
	}
	r.factories = append(r.factories, factory{plugin, func(node *yaml.Node) (builder, []yamlfile.Problem) {
		var config C
		var problems []yamlfile.Problem
		if node != nil {
			problems = yamlfile.Decode(node, &config)
		}
		return func(env *Env) (any, error) {
			built, err := build(env, config)
			if err == nil && any(built) == nil {
				err = fmt.Errorf("the factory returned no %s", role)
			}
			return built, err
		}, problems
	}})
	return nil
}

// Plugins describes all plugins, ordered by role and name.
func (r *Registry) Plugins() []Plugin {
	plugins := make([]Plugin, len(r.factories))
	for i, f := range r.factories {
		plugins[i] = f.Plugin
		plugins[i].Keys = slices.Clone(f.Keys)
	}
	slices.SortFunc(plugins, func(a, b Plugin) int {
		return cmp.Or(slices.Index(allRoles, a.Role)-slices.Index(allRoles, b.Role), strings.Compare(a.Name, b.Name))
	})
	return plugins
}

// Adapter builds the named adapter with an empty config.
func (r *Registry) Adapter(name string, env Env) (source.Adapter, error) {
	return buildDefault[source.Adapter](r, RoleAdapter, name, &env)
}

// Resolver builds the named resolver with an empty config.
func (r *Registry) Resolver(name string, env Env) (resolve.Resolver, error) {
	return buildDefault[resolve.Resolver](r, RoleResolver, name, &env)
}

func buildDefault[P any](r *Registry, role Role, name string, env *Env) (none P, _ error) {
	f, err := r.find(role, name)
	if err != nil {
		return none, err
	}
	build, _ := f.configure(nil)
	built, err := build(env.named(name))
	if err != nil {
		return none, fmt.Errorf("%s %q: %w", role, name, err)
	}
	return built.(P), nil
}

func (r *Registry) find(role Role, name string) (factory, error) {
	var known []string
	for _, f := range r.factories {
		if f.Role != role {
			continue
		}
		if f.Name == name {
			return f, nil
		}
		known = append(known, f.Name)
	}
	slices.Sort(known)
	return factory{}, fmt.Errorf("unknown %s type %q; this program has %s", role, name, cmp.Or(strings.Join(known, ", "), "none"))
}
