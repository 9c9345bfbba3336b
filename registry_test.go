package routefeed_test

import (
	"context"
	"fmt"
	"log"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

func ExampleRegisterSink() {
	type config struct {
		Prefix string `json:"prefix" doc:"what each line starts with"`
	}
	var registry routefeed.Registry
	err := routefeed.RegisterSink(&registry, "count", "Prints the size of each batch.", func(env *routefeed.Env, c config) (sink.Sink, error) {
		return sink.Func(func(_ context.Context, b *sink.Batch) error {
			_, err := fmt.Fprintln(env.Stdout, c.Prefix, len(b.Changes))
			return err
		}), nil
	})
	if err != nil {
		log.Fatal(err)
	}

	_, err = registry.Parse("feed.yaml", []byte(`version: 1
sinks:
- type: count
  config: {prefx: changes}
`), routefeed.Env{}, routefeed.RoleSink)
	fmt.Println(err)
	// Output: feed.yaml:4: sinks[0].config.prefx: unknown field; did you mean "prefix"?
}

func buildNoSink[C any](*routefeed.Env, C) (sink.Sink, error) { return nil, nil }

func TestRegisterRefuses(t *testing.T) {
	r := &newTestPlugins(t).Registry
	assert.ErrorContains(t, routefeed.RegisterSink(r, "record", "", buildNoSink[struct{}]), "the name is taken")
	assert.ErrorContains(t, routefeed.RegisterSink(r, "", "", buildNoSink[struct{}]), "needs a name")
	assert.ErrorContains(t, routefeed.RegisterSink[struct{}](r, "a", "", nil), "a factory")
	assert.ErrorContains(t, routefeed.RegisterSink(r, "a", "", buildNoSink[map[string]string]), "must be a struct")

	require.NoError(t, routefeed.RegisterSink(r, "files", "", buildNoSink[struct{}]), "a name is unique only in its role")
	_, err := r.Parse("c", []byte(configStart+"sinks: [{type: files}]"), routefeed.Env{})
	assert.EqualError(t, err, `c:4: sink "files": the factory returned no sink`)
}

func TestPluginsAreOrderedByRole(t *testing.T) {
	var got []string
	for _, p := range newTestPlugins(t).Plugins() {
		got = append(got, fmt.Sprint(p.Role, " ", p.Name, " ", p.Standard))
	}
	assert.Equal(t, []string{"source files false", "adapter ingress true", "resolver class true", "sink record false", "elector alone false"}, got)
}

func TestPluginsListNestedKeys(t *testing.T) {
	type rule struct {
		Host string `json:"host,omitempty" doc:"a name"`
		Else *rule  `json:"else"`
	}
	type config struct {
		filesConfig
		Rules   []rule             `json:"rules"`
		Shares  map[string]float64 `json:"shares"`
		Wait    time.Duration      `json:"wait"`
		Address netip.Addr         `json:"address"`
		Port    uint16             `json:"port"`
		Hidden  bool               `json:"-"`
	}
	var r routefeed.Registry
	require.NoError(t, routefeed.RegisterSink(&r, "a", "", buildNoSink[config]))
	assert.Equal(t, []routefeed.ConfigKey{
		{Name: "path", Type: "string", Doc: "what to read"},
		{Name: "rules", Type: "[]object"},
		{Name: "rules[].host", Type: "string", Doc: "a name"},
		{Name: "rules[].else", Type: "object"},
		{Name: "shares", Type: "map[string]number"},
		{Name: "wait", Type: "duration"},
		{Name: "address", Type: "string"},
		{Name: "port", Type: "int"},
	}, r.Plugins()[0].Keys)
}

func TestRegistryBuildsWithAnEmptyConfig(t *testing.T) {
	r := newTestPlugins(t)
	adapter, err := r.Adapter("ingress", routefeed.Env{})
	require.NoError(t, err)
	assert.Equal(t, source.Kind{Group: "networking.k8s.io", Kind: "Ingress"}, adapter.Resource().Kind)
	_, err = r.Resolver("ingress", routefeed.Env{})
	assert.EqualError(t, err, `unknown resolver type "ingress"; this program has class`)
}
