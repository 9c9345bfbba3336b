package manual

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/handler"
)

// A right is one verb on one resource.
type right struct{ group, resource, where, verb string }

// rightsTable has the rights that a feed needs with the plugin, and would not need
// without it. That feed is the first example with the plugin, or else a standard one.
func rightsTable(t *testing.T, plugin routefeed.Plugin, examples []string) string {
	if plugin.Role == routefeed.RoleHandler {
		if handlerOf(t, plugin.Name).NeedsSecrets() {
			return "Its policies can name Secrets, so the sink that applies them needs `list` and `watch` on `secrets`.\n"
		}
		return "It needs none in a cluster.\n"
	}
	feed, intro, none := configOf(t, "{}"), "It adds these to a feed of the standard plugins:", "It adds none to a feed of the standard plugins."
	switch at := slices.IndexFunc(examples, func(text string) bool { return configOf(t, text).remove(plugin) }); {
	case plugin.Standard:
		intro, none = "Leaving it out of a feed of the standard plugins saves these:", "It needs none beyond those of the other standard plugins."
	case plugin.Name == "kube":
		intro = "With the standard plugins, and without `namespaces`, it needs these:"
	case at >= 0:
		feed, intro, none = configOf(t, examples[at]), "In the example, it adds these to what the other plugins need:", "In the example, it adds none to what the other plugins need."
	default:
		feed[string(plugin.Role)+"s"] = []any{entry(plugin.Name)}
	}
	if plugin.Role == routefeed.RoleSource {
		none = "It needs none in a cluster."
	} else if !slices.ContainsFunc(feed.list("sources"), hasType("kube")) {
		feed["sources"] = []any{entry("kube")}
	}
	rights := feed.rights(t)
	if plugin.Role != routefeed.RoleSource {
		feed.remove(plugin)
		if plugin.Standard || plugin.Role == routefeed.RoleResolver {
			feed["without"] = append(feed.list("without"), plugin.Name)
		}
		for r := range feed.rights(t) {
			delete(rights, r)
		}
	}
	if len(rights) == 0 {
		return none + "\n"
	}
	return intro + "\n\n" + table([]string{"API group", "Resources", "Verbs", "Where"}, rowsOf(rights))
}

// rowsOf merges the resources of a group that need the same verbs in one place.
func rowsOf(rights map[right]bool) (rows [][]string) {
	verbs := map[right][]string{}
	for r := range rights {
		target := right{group: r.group, resource: r.resource, where: r.where}
		verbs[target] = append(verbs[target], r.verb)
	}
	for _, r := range slices.SortedFunc(maps.Keys(verbs), func(a, b right) int {
		return cmp.Or(strings.Compare(a.group, b.group), strings.Compare(a.resource, b.resource), strings.Compare(a.where, b.where))
	}) {
		row := []string{cmp.Or(r.group, "core"), code(r.resource), strings.Join(slices.Sorted(slices.Values(verbs[r])), ", "), r.where}
		if i := slices.IndexFunc(rows, func(other []string) bool { return other[0] == row[0] && slices.Equal(other[2:], row[2:]) }); i >= 0 {
			rows[i][1] += ", " + row[1]
		} else {
			rows = append(rows, row)
		}
	}
	return rows
}

func (c config) rights(t *testing.T) map[right]bool {
	feed, err := c.dryRun()
	require.NoError(t, err, "%v", c)
	all := map[right]bool{}
	for _, permissions := range feed.ClusterPermissions() {
		for _, p := range permissions {
			where := "cluster-wide"
			if p.Namespace != "" {
				where = "in " + code(p.Namespace)
			}
			if p.Name != "" {
				where = "only " + code(p.Name) + ", " + where
			}
			for _, verb := range p.Verbs {
				all[right{p.Group, p.Resource, where, verb}] = true
			}
		}
	}
	return all
}

// handlerOf builds a handler, which a registry gives only to a sink.
func handlerOf(t *testing.T, name string) handler.Handler {
	registry := plugins.Registry()
	var handlers []handler.Handler
	require.NoError(t, routefeed.RegisterSink(registry, "probe", "", func(env *routefeed.Env, _ struct{}) (_ sink.Sink, err error) {
		handlers, err = env.Handlers()
		return sink.Func(func(context.Context, *sink.Batch) error { return nil }), err
	}))
	require.NoError(t, registry.Assemble(routefeed.Env{DryRun: true}).To("probe", nil))
	// Both lists are in the order of the names.
	described := slices.DeleteFunc(registry.Plugins(), func(p routefeed.Plugin) bool { return p.Role != routefeed.RoleHandler })
	require.Len(t, handlers, len(described))
	return handlers[slices.IndexFunc(described, func(p routefeed.Plugin) bool { return p.Name == name })]
}
