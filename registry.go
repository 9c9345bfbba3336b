package routefeed

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routefeed/routefeed/internal/configkeys"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/handler"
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
	RoleHandler  Role = "handler"
	RoleSink     Role = "sink"
	RoleElector  Role = "elector"
)

var allRoles = []Role{RoleSource, RoleAdapter, RoleResolver, RoleHandler, RoleSink, RoleElector}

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

// RegisterPolicy adds a resolver that attaches policy objects, as those of package
// policies do. It is standard: every feed of r has it unless it is told otherwise,
// since a guard that nobody reads would leave its targets open.
func RegisterPolicy[C any](r *Registry, name, summary string, build func(*Env, C) (resolve.Resolver, error)) error {
	err := register(r, RoleResolver, name, summary, build)
	if err == nil {
		f := &r.factories[len(r.factories)-1]
		f.Standard, f.policyInput = true, true
	}
	return err
}

// RegisterDialect adds a resolver that is a [dialect.Dialect]. Every feed of r
// knows its vocabulary, and so refuses what it guards while it is not in use.
func RegisterDialect[C any](r *Registry, name, summary string, v dialect.Vocabulary, build func(*Env, C) (resolve.Resolver, error)) error {
	err := register(r, RoleResolver, name, summary, build)
	if err == nil {
		v.Reader = cmp.Or(v.Reader, fmt.Sprintf("the %s dialect (--dialect %[1]s)", name))
		r.factories[len(r.factories)-1].vocabulary = &v
	}
	return err
}

// RegisterHandler adds the handler of a policy to r. Every proxy of r has it.
func RegisterHandler[C any](r *Registry, name, summary string, build func(*Env, C) (handler.Handler, error)) error {
	return register(r, RoleHandler, name, summary, build)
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
	// with takes a config that is a Go value already.
	with func(config any) builder

	policyInput bool
	vocabulary  *dialect.Vocabulary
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
	with := func(given any) builder {
		return func(env *Env) (any, error) {
			config, ok := given.(C)
			if !ok && given != nil {
				return nil, fmt.Errorf("its config is a %v, not a %T", configType, given)
			}
			built, err := build(env, config)
			if err == nil && any(built) == nil {
				err = fmt.Errorf("the factory returned no %s", role)
			}
			return built, err
		}
	}
	configure := func(node *yaml.Node) (builder, []yamlfile.Problem) {
		var config C
		problems := yamlfile.Decode(node, &config)
		return with(config), problems
	}
	r.factories = append(r.factories, factory{Plugin: plugin, configure: configure, with: with})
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

// Dialects returns the names of the resolvers that are dialects, in order.
func (r *Registry) Dialects() (names []string) {
	for _, f := range r.factories {
		if f.vocabulary != nil {
			names = append(names, f.Name)
		}
	}
	slices.Sort(names)
	return names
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
	built, err := f.with(nil)(env.named(name))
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
