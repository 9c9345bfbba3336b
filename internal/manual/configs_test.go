package manual

import (
	"log/slog"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
)

var (
	configKey  = regexp.MustCompile(`(?m)^(sources|adapters|resolvers|without|handlers|sinks|leaderElection):`)
	configFile = regexp.MustCompile(`examples/configs/[\w-]+\.yaml`)
)

// A config is a config file that can be edited.
type config map[string]any

// configOf completes the text, which may be only the part of a config that matters.
func configOf(t *testing.T, text string) config {
	t.Helper()
	c := config{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &c), text)
	if c["version"] == nil {
		c["version"] = 1
	}
	if c["sources"] == nil {
		c["sources"] = []any{entry("kube")}
	}
	return c
}

func (b block) isConfig() bool { return b.language == "yaml" && configKey.MatchString(b.text) }

// examples returns the text of each config that a page shows or names, with those
// under its heading Example first.
func (p page) examples(t *testing.T) []string {
	var first, others []string
	for _, b := range p.blocks {
		var texts []string
		if b.isConfig() {
			texts = append(texts, b.text)
		}
		for _, name := range configFile.FindAllString(b.text, -1) {
			texts = append(texts, read(t, name))
		}
		if b.section == "Example" {
			first = append(first, texts...)
		} else {
			others = append(others, texts...)
		}
	}
	for _, line := range p.prose {
		for _, name := range configFile.FindAllString(line, -1) {
			others = append(others, read(t, name))
		}
	}
	return append(first, others...)
}

func entry(name string) any { return map[string]any{"type": name} }

func hasType(name string) func(entry any) bool {
	return func(entry any) bool {
		fields, _ := entry.(map[string]any)
		return fields["type"] == name
	}
}

func (c config) list(key string) []any {
	list, _ := c[key].([]any)
	return list
}

// remove reports whether the config has named the plugin.
func (c config) remove(plugin routefeed.Plugin) bool {
	if plugin.Role == routefeed.RoleElector {
		defer delete(c, "leaderElection")
		return hasType(plugin.Name)(c["leaderElection"])
	}
	key := string(plugin.Role) + "s"
	before := len(c.list(key))
	c[key] = slices.DeleteFunc(c.list(key), hasType(plugin.Name))
	return len(c.list(key)) < before
}

// dryRun builds the feed as "routefeed run --dry-run" does.
func (c config) dryRun() (*routefeed.Feed, error) {
	text, err := yaml.Marshal(c)
	if err != nil {
		return nil, err
	}
	env := routefeed.Env{DryRun: true, Dir: filepath.Join(top, "examples", "configs"), Logger: slog.New(slog.DiscardHandler)}
	options, err := plugins.Registry().Parse("config", text, env)
	if err != nil {
		return nil, err
	}
	return routefeed.New(options...)
}

func TestConfigsLoad(t *testing.T) {
	loaded := 0
	for _, p := range pages(t) {
		if path.Dir(p.name) == "examples/plugin" {
			continue // a program with plugins of its own
		}
		for _, text := range p.examples(t) {
			_, err := configOf(t, text).dryRun()
			assert.NoError(t, err, "%s:\n%s", p.name, text)
			loaded++
		}
	}
	assert.NotZero(t, loaded)
	_, err := configOf(t, "sinks: [{type: print, config: {nonsense: []}}]").dryRun()
	assert.ErrorContains(t, err, "nonsense")
}
