package routefeed_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-multierror"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/class"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/manifest"
)

type filesConfig struct {
	Path string `json:"path" doc:"what to read"`
}

type recordConfig struct {
	From  string        `json:"from"`
	Note  string        `json:"note"`
	Port  int           `json:"port"`
	Every time.Duration `json:"every"`
}

// testPlugins is a registry that keeps what its factories were given and built.
type testPlugins struct {
	routefeed.Registry
	built     []string
	configs   map[string]recordConfig
	recorders map[string]*feedtest.Recorder
}

func newTestPlugins(t testing.TB) *testPlugins {
	p := &testPlugins{configs: map[string]recordConfig{}, recorders: map[string]*feedtest.Recorder{}}
	r := &p.Registry
	require.NoError(t, errors.Join(
		routefeed.RegisterSink(r, "record", "Records.", p.buildRecorder),
		routefeed.RegisterSource(r, "files", "Reads files.", func(env *routefeed.Env, c filesConfig) (source.Source, error) {
			if p.built = append(p.built, env.Name); c.Path == "" {
				return nil, errors.New("path: name a file")
			}
			return manifest.New(manifest.WithPaths(env.Path(c.Path))), nil
		}),
		routefeed.RegisterAdapter(r, "ingress", "Adapts.", func(env *routefeed.Env, _ struct{}) (source.Adapter, error) {
			p.built = append(p.built, env.Name)
			return ingress.New(), nil
		}),
		routefeed.RegisterResolver(r, "class", "Resolves.", func(env *routefeed.Env, _ struct{}) (resolve.Resolver, error) {
			p.built = append(p.built, env.Name)
			return class.New(), nil
		}),
		routefeed.RegisterElector(r, "alone", "Always leads.", func(env *routefeed.Env, _ struct{}) (sink.Elector, error) {
			p.built = append(p.built, env.Name)
			return soleLeader{}, nil
		}),
	))
	return p
}

func (p *testPlugins) buildRecorder(env *routefeed.Env, c recordConfig) (sink.Sink, error) {
	var errs *multierror.Error
	if _, err := routefeed.SourceOf[*manifest.Source](env, c.From); err != nil {
		errs = multierror.Append(errs, err)
	}
	if c.Port < 0 {
		errs = multierror.Append(errs, errors.New("port: must not be negative"))
	}
	if c.Every < 0 {
		errs = multierror.Append(errs, errors.New("every: must not be negative"))
	}
	p.built = append(p.built, env.Name)
	p.configs[env.Name], p.recorders[env.Name] = c, feedtest.NewRecorder(sink.Needs{})
	return p.recorders[env.Name], errs.ErrorOrNil()
}

type soleLeader struct{}

func (soleLeader) Permissions() []source.Permission { return nil }

func (soleLeader) Elect(ctx context.Context, _ *slog.Logger, lead func(context.Context)) error {
	lead(ctx)
	return nil
}

// The sample is frozen: every later release must read it alike.
const frozenConfig = "internal/testdata/config-v1.yaml"

func TestConfigVersion1(t *testing.T) {
	p := newTestPlugins(t)
	options, err := p.Load(frozenConfig, routefeed.Env{})
	require.NoError(t, err)
	assert.Equal(t, []string{"shop", "spare", "ingress", "class", "record", "narrow", "alone"}, p.built)
	assert.Equal(t, recordConfig{From: "shop", Note: "no", Port: 80, Every: 90 * time.Second}, p.configs["record"])

	feed := feedtest.Run(t, options...) // which the missing file of "spare" does not stop
	hosts := func(name string) (hosts []string) {
		for _, route := range feedtest.Items[*source.IngressValues](p.recorders[name]) {
			assert.Equal(t, "shop", route.Origin.Source)
			hosts = append(hosts, route.Host)
		}
		return hosts
	}
	assert.Subset(t, hosts("record"), []string{"shop.example.com", "admin.example.com"})
	assert.ElementsMatch(t, []string{"admin.example.com", "admin.example.com", "*.brands.example.com"}, hosts("narrow"))
	for _, watch := range feed.Watches() {
		assert.NotEqual(t, "GRPCRoute", watch.Kind.Kind)
	}
}

func TestConfigBuildsOnlyTheRolesAskedFor(t *testing.T) {
	p := newTestPlugins(t)
	_, err := p.Load(frozenConfig, routefeed.Env{}, routefeed.RoleAdapter, routefeed.RoleResolver)
	require.NoError(t, err)
	assert.Equal(t, []string{"ingress", "class"}, p.built)

	_, err = p.Parse("c", []byte("version: 1\nsinks: [{type: record, config: {prot: 1}}]"), routefeed.Env{}, routefeed.RoleAdapter)
	assert.EqualError(t, err, `c:2: sinks[0].config.prot: unknown field; did you mean "port"?`)
}

func TestConfigAsPeopleSaveIt(t *testing.T) {
	const clean = "version: 1\nsources:\n- {type: files, config: {path: x}}\nsinks:\n- type: record\n  config:\n    note: '1.10'\n    port: 80\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF": windows, "BOM": "\ufeff" + clean, "UTF-16": wide, "markers": "---\n" + clean + "---\n",
		"quotes": strings.NewReplacer("'", "", "80", `"80"`, "version: 1", `version: "1"`).Replace(clean),
		"merge":  strings.Replace(clean, "port: 80", "<<: {port: 80, note: other}", 1),
		"JSON":   `{"version": 1, "sources": [{"type": "files", "config": {"path": "x"}}], "sinks": [{"type": "record", "config": {"note": 1.10, "port": 80}}]}`,
	} {
		p := newTestPlugins(t)
		_, err := p.Parse(name, []byte(text), routefeed.Env{})
		require.NoError(t, err)
		assert.Equal(t, recordConfig{Note: "1.10", Port: 80}, p.configs["record"], name)
	}
}

const configStart = "version: 1\nsources:\n- {type: files, config: {path: x}}\n"

var wrongConfigs = map[string]struct{ text, want string }{
	"empty":           {"# nothing\n", `c:1: the config is empty; start it with "version: 1"`},
	"no version":      {"sources: [{type: files, config: {path: x}}]", `c:1: version is missing; add "version: 1"`},
	"later version":   {"version: 2\nnovelty: 1", `c:1: version: this program reads version 1, not "2"`},
	"a list":          {"- a\n", `c:1: a config is a mapping that starts with "version: 1"`},
	"a manifest":      {"apiVersion: v1\nkind: Service\n", `c:1: this is a Kubernetes object, whereas a config starts with "version: 1"`},
	"two documents":   {configStart + "---\nsinks: []", "c:5: a config is one document; remove the --- above"},
	"syntax":          {configStart + "\tsinks: []", "c:4: found character that cannot start any token; indent with spaces, not tabs"},
	"no source":       {"version: 1", "c:1: sources: there must be at least one"},
	"sources no list": {"version: 1\nsources: {type: files}", "c:2: sources: must be a list, not a mapping"},
	"unknown key":     {configStart + "sink: []", `c:4: sink: unknown field; did you mean "sinks"?`},
	"no type":         {configStart + "sinks: [{name: a}]", "c:4: sinks[0]: type is missing"},
	"a bare type":     {configStart + "sinks: [record]", `c:4: sinks[0]: must be a mapping, such as "type: record"`},
	"unknown type":    {configStart + "sinks: [{type: files}]", `c:4: sinks[0]: unknown sink type "files"; this program has record`},
	"misplaced key":   {configStart + "sinks: [{type: record, port: 1}]", "c:4: sinks[0].port: unknown field; move it under config"},
	"same name":       {configStart + "sinks:\n- type: record\n- type: record", `c:6: sinks[1]: the sink name "record" is also on line 5; give each a name of its own`},
	"same resolver":   {configStart + "resolvers:\n- type: class\n- {type: class, name: b}", "c:6: resolvers[1]: the resolver class is also on line 5; remove one"},
	"with and without": {configStart + "resolvers: [{type: class}]\nwithout: [class, labels]", "c:5: without[0]: class is configured on line 4; remove one of the two\n" +
		`c:5: without[1]: "labels" is no standard plugin; those are ingress, httproute, grpcroute, tlsroute, tcproute, udproute, class, attach, grant, endpoints, and the resolvers that a sink brings, such as backendtls`},
	"a factory's errors": {configStart + "sinks:\n- type: record\n  config:\n    every: -1s\n    port: -1",
		"c:7: sink \"record\": every: must not be negative\nc:8: sink \"record\": port: must not be negative"},
	"a source's error, once": {"version: 1\nsources: [{type: files}]\nsinks: [{type: record}]", `c:2: source "files": path: name a file`},
	"which source":           {configStart + "- {type: files, name: b, config: {path: x}}\nsinks: [{type: record}]", `c:5: sink "record": name one of the sources files, b`},
	"no such source":         {configStart + "sinks: [{type: record, config: {from: b}}]", `c:4: sink "record": no such source: "b" is not among files`},
	"filter": {configStart + "sinks:\n- type: record\n  filter:\n    gateways: [edge]",
		`c:7: sinks[0].filter: gateways[0]: "edge" is not NAMESPACE/NAME or NAMESPACE/NAME/LISTENER`},
}

func TestConfigErrorsNameLineAndCause(t *testing.T) {
	for name, c := range wrongConfigs {
		t.Run(name, func(t *testing.T) {
			options, err := newTestPlugins(t).Parse("c", []byte(c.text), routefeed.Env{})
			assert.EqualError(t, err, c.want)
			assert.Empty(t, options)
		})
	}
	_, err := newTestPlugins(t).Load("missing.yaml", routefeed.Env{})
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func FuzzConfig(f *testing.F) {
	frozen, err := os.ReadFile(frozenConfig)
	require.NoError(f, err)
	f.Add(string(frozen))
	for _, c := range wrongConfigs {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		options, err := newTestPlugins(t).Parse("c", []byte(text), routefeed.Env{})
		if err != nil {
			require.Regexp(t, `^c:[1-9]\d*: `, err.Error())
		} else {
			require.NotEmpty(t, options)
		}
	})
}
