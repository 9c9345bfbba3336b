package manual

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
)

const pluginFolder = "docs/plugins/"

var (
	region        = regexp.MustCompile(`(?ms)^(<!-- generated: (\S+) (\S+) -->\n).*?^(<!-- end -->)$`)
	secondHeading = regexp.MustCompile(`(?m)^## (.*)`)
)

// registered returns the plugins by name. One name may have several roles.
func registered() map[string][]routefeed.Plugin {
	all := map[string][]routefeed.Plugin{}
	for _, p := range plugins.Registry().Plugins() {
		all[p.Name] = append(all[p.Name], p)
	}
	return all
}

func TestEachPluginHasItsPage(t *testing.T) {
	all := registered()
	for name, roles := range all {
		t.Run(name, func(t *testing.T) {
			file := pluginFolder + name + ".md"
			text := read(t, file)
			p := parsePage(file, text)
			var headings []string
			for _, m := range secondHeading.FindAllStringSubmatch(strings.Join(p.prose, ""), -1) {
				headings = append(headings, m[1])
			}
			require.Equal(t, []string{"What", "Config", "Rights", "Findings", "Example"}, headings)

			var keys, rights []string
			for _, plugin := range roles {
				var title string
				if len(roles) > 1 {
					title = "**The " + string(plugin.Role) + ".**\n"
				}
				keys, rights = append(keys, title+keysOf(plugin, all)), append(rights, title+rightsTable(t, plugin, p.examples(t)))
			}
			wanted := map[string][]string{"config " + name: keys, "rights " + name: rights}
			assertCurrent(t, file, region.ReplaceAllStringFunc(text, func(old string) string {
				m := region.FindStringSubmatch(old)
				parts, ok := wanted[m[2]+" "+m[3]]
				require.True(t, ok, "%s does not belong here", m[1])
				delete(wanted, m[2]+" "+m[3])
				return m[1] + "\n" + strings.TrimPrefix(strings.Join(parts, "\n"), "\n") + "\n" + m[4]
			}))
			assert.Empty(t, slices.Collect(maps.Keys(wanted)), "the generated regions that the page lacks")
		})
	}
	for _, p := range pages(t) {
		name := strings.TrimSuffix(strings.TrimPrefix(p.name, pluginFolder), ".md")
		if all[name] == nil && region.MatchString(strings.Join(p.prose, "")) {
			t.Errorf("%s has a generated region, and is the page of no plugin", p.name)
		}
	}
}

// keysBorrowed names the plugin on whose page stand the keys that another shares with it.
var keysBorrowed = map[string]struct{ from, words string }{
	"sink gateway": {"sink proxy", "those of [`proxy`](proxy.md#config)"},
	"sink valkey":  {"source valkey", "those of the source"},
}

func keysOf(plugin routefeed.Plugin, all map[string][]routefeed.Plugin) string {
	borrowed, ok := keysBorrowed[string(plugin.Role)+" "+plugin.Name]
	if !ok {
		return keyTable(plugin)
	}
	role, name, _ := strings.Cut(borrowed.from, " ")
	lender := all[name][slices.IndexFunc(all[name], func(p routefeed.Plugin) bool { return string(p.Role) == role })]
	var lacking []string
	for _, key := range lender.Keys {
		if !slices.Contains(plugin.Keys, key) {
			lacking = append(lacking, key.Name)
		}
	}
	if lacking != nil {
		borrowed.words += " except " + code(lacking...)
	}
	plugin.Keys = slices.DeleteFunc(slices.Clone(plugin.Keys), func(key routefeed.ConfigKey) bool { return slices.Contains(lender.Keys, key) })
	return "\nIt has these keys, and " + borrowed.words + ":\n" + keyTable(plugin)
}

func keyTable(plugin routefeed.Plugin) string {
	if len(plugin.Keys) == 0 {
		return "It has no keys.\n"
	}
	var rows [][]string
	for _, key := range plugin.Keys {
		rows = append(rows, []string{code(key.Name), code(key.Type), plain(key.Doc)})
	}
	return "\n" + table([]string{"Key", "Type", "Meaning"}, rows)
}
