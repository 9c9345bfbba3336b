package routefeed

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"
	"go.yaml.in/yaml/v3"

	"github.com/routefeed/routefeed/internal/itemfilter"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source"
)

// configVersion is the only version of the config file so far.
const configVersion = 1

// Load reads a config file and builds its plugins; see [Registry.Parse]. Unless
// env.Dir is set, paths in the file start from the file's folder.
func (r *Registry) Load(file string, env Env, only ...Role) ([]Option, error) {
	a := r.Assemble(env)
	if err := a.Load(file, only...); err != nil {
		return nil, err
	}
	return a.Options()
}

// Load adds the plugins of a config file, as [Registry.Load] builds them.
func (a *Assembly) Load(file string, only ...Role) error {
	data, err := yamlfile.ReadFile(file)
	if err != nil {
		return fmt.Errorf("read config: %w", err)
	}
	env := a.env
	env.Dir = cmp.Or(env.Dir, filepath.Dir(file))
	return a.parse(file, data, env, only)
}

// Parse builds the plugins that a config in YAML or JSON names, and returns the
// options for [New]. It contacts no server. With roles, it builds only the
// plugins of those, though it still checks the types and keys of all.
//
// The error is a *multierror.Error with every mistake, each as "name:line: ...".
func (r *Registry) Parse(name string, data []byte, env Env, only ...Role) ([]Option, error) {
	a := r.Assemble(env)
	if err := a.parse(name, data, a.env, only); err != nil {
		return nil, err
	}
	return a.Options()
}

func (a *Assembly) parse(name string, data []byte, env Env, only []Role) error {
	documents, err := yamlfile.Documents(name, data)
	if err != nil {
		return err
	}
	l := &loader{Assembly: a, file: name, env: env, only: only, taken: map[string]int{}}
	switch len(documents) {
	case 0:
		l.errorf(1, "the config is empty; start it with \"version: %d\"", configVersion)
	case 1:
		l.load(documents[0])
	default:
		l.errorf(documents[1].Line, "a config is one document; remove the --- above")
	}
	if len(l.errs) > 0 {
		slices.SortStableFunc(l.errs, func(a, b *yamlfile.Error) int { return a.Line - b.Line })
		errs := make([]error, len(l.errs))
		for i, err := range l.errs {
			errs[i] = err
		}
		return yamlfile.Join(errs)
	}
	return nil
}

// The file's format. Lists stay nodes, which know their lines.
type (
	configFile struct {
		Version        int         `json:"version"`
		Sources        []yaml.Node `json:"sources"`
		Adapters       []yaml.Node `json:"adapters"`
		Resolvers      []yaml.Node `json:"resolvers"`
		Without        []yaml.Node `json:"without"`
		Handlers       []yaml.Node `json:"handlers"`
		Sinks          []yaml.Node `json:"sinks"`
		LeaderElection yaml.Node   `json:"leaderElection"`
	}
	configPlugin struct {
		Type   string    `json:"type"`
		Name   string    `json:"name"`
		Config yaml.Node `json:"config"`
	}
	configSource struct {
		configPlugin
		Optional bool `json:"optional"`
	}
	configSink struct {
		configPlugin
		Filter           *itemfilter.Config `json:"filter"`
		BehindController bool               `json:"behindController"`
	}
)

func (p *configPlugin) plugin() *configPlugin { return p }

// A loader turns one config into options, and goes on after each mistake.
type loader struct {
	*Assembly
	file string
	env  Env
	only []Role
	// taken has the line of each name, and of all else that must be unique.
	taken map[string]int
	// sourceFailed keeps sinks from reporting a source's mistake as their own.
	sourceFailed bool

	errs []*yamlfile.Error
}

func (l *loader) load(root *yaml.Node) {
	var file configFile
	problems := yamlfile.Decode(root, &file)
	switch version := yamlfile.Field(root, "version"); {
	case root.Kind != yaml.MappingNode:
		l.errorf(root.Line, "a config is a mapping that starts with \"version: %d\"", configVersion)
		return
	case version == nil && yamlfile.Field(root, "apiVersion") != nil:
		l.errorf(root.Line, "this is a Kubernetes object, whereas a config starts with \"version: %d\"", configVersion)
		return
	case version == nil:
		l.errorf(root.Line, "version is missing; add \"version: %d\"", configVersion)
	case file.Version != configVersion:
		// The other keys may be right for that version.
		l.errorf(version.Line, "version: this program reads version %d, not %q", configVersion, version.Value)
		return
	}
	l.report("", problems)
	if sources := yamlfile.Field(root, "sources"); l.builds(RoleSource) && (sources == nil || sources.Kind == yaml.SequenceNode && len(file.Sources) == 0) {
		l.errorf(root.Line, "sources: there must be at least one")
	}
	for _, list := range []struct {
		key   string
		nodes []yaml.Node
		add   func(field string, node *yaml.Node)
	}{
		{"sources", file.Sources, l.addSource},
		{"adapters", file.Adapters, l.addAdapter},
		{"resolvers", file.Resolvers, l.addResolver},
		{"without", file.Without, l.addWithout},
		{"handlers", file.Handlers, l.addHandler},
		{"sinks", file.Sinks, l.addSink},
	} {
		for i := range list.nodes {
			list.add(fmt.Sprintf("%s[%d]", list.key, i), &list.nodes[i])
		}
	}
	if node := yamlfile.Field(root, "leaderElection"); node != nil {
		l.addElector("leaderElection", node)
	}
}

func (l *loader) addSource(field string, node *yaml.Node) {
	var entry configSource
	built, ok := l.build(RoleSource, field, node, &entry).(source.Source)
	if !ok {
		l.sourceFailed = l.builds(RoleSource)
		return
	}
	var options []SourceOption
	if entry.Optional {
		options = append(options, Optional())
	}
	l.From(entry.Name, built, options...)
}

func (l *loader) addAdapter(field string, node *yaml.Node) {
	var entry configPlugin
	if built, ok := l.build(RoleAdapter, field, node, &entry).(source.Adapter); ok {
		l.take(field, node, "an adapter for "+built.Resource().Kind.String(), "remove one")
		l.Add(Adapt(built))
	}
}

func (l *loader) addResolver(field string, node *yaml.Node) {
	var entry configPlugin
	if built, ok := l.build(RoleResolver, field, node, &entry).(resolve.Resolver); ok {
		l.take(field, node, "the resolver "+built.Describe().Name, "remove one")
		if f, _ := l.registry.find(RoleResolver, entry.Type); f.policyInput {
			l.policyInputs[f.Name] = built
		} else {
			l.Add(Resolve(built))
		}
	}
}

func (l *loader) addHandler(field string, node *yaml.Node) {
	var entry configPlugin
	if built, ok := l.build(RoleHandler, field, node, &entry).(handler.Handler); ok {
		l.take(field, node, "the handler "+entry.Type, "remove one")
		l.handlers[entry.Type] = built
	}
}

func (l *loader) addWithout(field string, node *yaml.Node) {
	name := node.Value
	into := l.Assembly
	if !l.builds(RoleAdapter) && !l.builds(RoleResolver) {
		into = l.registry.Assemble(Env{}) // only to check the name
	}
	if err := into.Without(name); err != nil {
		l.errorf(node.Line, "%s: %v", field, err)
		return
	}
	if line, ok := l.taken["type "+name]; ok {
		l.errorf(node.Line, "%s: %s is configured on line %d; remove one of the two", field, name, line)
	}
}

func (l *loader) addSink(field string, node *yaml.Node) {
	var entry configSink
	built, ok := l.build(RoleSink, field, node, &entry).(sink.Sink)
	options := []SinkOption{Named(entry.Name)}
	if entry.BehindController {
		options = append(options, BehindController())
	}
	if entry.Filter != nil {
		keep, err := itemfilter.New(*entry.Filter)
		l.reportError(field+".filter", yamlfile.Field(node, "filter"), err)
		options = append(options, filter{keep, fmt.Sprintf("%+v", *entry.Filter)})
	}
	if ok {
		l.Add(To(built, options...))
	}
}

func (l *loader) addElector(field string, node *yaml.Node) {
	var entry configPlugin
	if built, ok := l.build(RoleElector, field, node, &entry).(sink.Elector); ok {
		l.Add(WithElector(built))
	}
}

// build decodes an entry, fills in its name and returns its plugin. That is nil
// after a mistake, and for a role that is not to be built.
func (l *loader) build(role Role, field string, node *yaml.Node, into interface{ plugin() *configPlugin }) any {
	if node.Kind != yaml.MappingNode {
		l.errorf(node.Line, "%s: must be a mapping, such as %q", field, "type: "+cmp.Or(node.Value, "NAME"))
		return nil
	}
	problems, entry := yamlfile.Decode(node, into), into.plugin()
	f, err := l.registry.find(role, entry.Type)
	for i, p := range problems {
		if p.Unknown && slices.ContainsFunc(f.Keys, func(key ConfigKey) bool { return key.Name == p.Field }) {
			problems[i].Message = "unknown field; move it under config"
		}
	}
	if l.report(field, problems); entry.Type == "" {
		l.errorf(node.Line, "%s: type is missing", field)
		return nil
	}
	entry.Name = cmp.Or(entry.Name, entry.Type)
	unique := l.take(field, node, fmt.Sprintf("the %s name %q", role, entry.Name), "give each a name of its own")
	if err != nil {
		l.errorf(cmp.Or(yamlfile.Field(node, "type"), node).Line, "%s: %v", field, err)
		return nil
	}
	if f.Role == RoleAdapter || f.Role == RoleResolver {
		l.taken["type "+f.Name] = node.Line
	}
	config := yamlfile.Field(node, "config")
	build, problems := f.configure(config)
	l.report(field+".config", problems)
	if len(problems) > 0 || !unique || !l.builds(role) {
		return nil
	}
	built, err := build(l.env.named(entry.Name))
	if err != nil {
		if !l.sourceFailed || !errors.Is(err, ErrNoSource) {
			l.reportError(fmt.Sprintf("%s %q", role, entry.Name), cmp.Or(config, node), err)
		}
		return nil
	}
	return built
}

func (l *loader) builds(role Role) bool { return len(l.only) == 0 || slices.Contains(l.only, role) }

// take claims something that a config may have only once.
func (l *loader) take(field string, node *yaml.Node, what, advice string) bool {
	line, taken := l.taken[what]
	if taken {
		l.errorf(node.Line, "%s: %s is also on line %d; %s", field, what, line, advice)
	} else {
		l.taken[what] = node.Line
	}
	return !taken
}

func (l *loader) report(field string, problems []yamlfile.Problem) {
	for _, p := range problems {
		l.errorf(p.Line, "%s: %s", cmp.Or(strings.Trim(field+"."+p.Field, "."), "the config"), p.Message)
	}
}

// reportError reports each error in err, at the line of the key that its text
// starts with if node has that key.
func (l *loader) reportError(where string, node *yaml.Node, err error) {
	if list, ok := err.(*multierror.Error); ok { //nolint:errorlint // a wrapped list keeps its context
		for _, err := range list.WrappedErrors() {
			l.reportError(where, node, err)
		}
	} else if err != nil {
		key, _, _ := strings.Cut(strings.NewReplacer(".", ":", "[", ":").Replace(err.Error()), ":")
		l.errorf(cmp.Or(yamlfile.Field(node, key), node).Line, "%s: %v", where, err)
	}
}

func (l *loader) errorf(line int, format string, args ...any) {
	l.errs = append(l.errs, &yamlfile.Error{File: l.file, Line: line, Message: fmt.Sprintf(format, args...)})
}
