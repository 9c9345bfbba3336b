package dialect

import (
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/snippet"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const albGroup = "alb.ingress.kubernetes.io/group.name"

// onHosts has the guards that hold for all Ingresses of a host.
var onHosts = list(`nginx.ingress.kubernetes.io/server-snippet nginx.ingress.kubernetes.io/auth-tls-secret ingress.kubernetes.io/server-snippet
		ingress.kubernetes.io/auth-tls-secret haproxy-ingress.github.io/auth-tls-secret higress.io/auth-tls-secret nginx.org/server-snippets`)

// A wideGuard is what one Ingress puts on others.
type wideGuard struct {
	origin  source.Ref
	class   string
	filters map[string][]source.Filter // by hostKey or groupKey
}

func hostKey(host string) string   { return "host " + host }
func groupKey(group string) string { return "group " + group }

// anyWideGuard is a key of them all. While there is none, an Ingress reads nothing else.
const anyWideGuard = ""

var wideGuards = resolve.NewIndex(resolve.NewAdaptedInput(kinds.Ingress, wideGuardOf), func(g wideGuard) []string {
	keys := []string{anyWideGuard}
	for key := range g.filters {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
})

func wideGuardOf(d *source.Draft) (g wideGuard, found bool) {
	annotations := d.Origin.Annotations
	add := func(key string, f source.Filter) {
		if !found {
			g, found = wideGuard{d.Origin.Ref, d.NamedClass(), map[string][]source.Filter{}}, true
		}
		if !slices.Contains(g.filters[key], f) {
			g.filters[key] = append(g.filters[key], f)
		}
	}
	for _, f := range Guards(d.Origin) {
		e := f.Extension
		switch key := e.Group + "/" + e.Name; {
		case foreign.GuardsALBGroup(key) && annotations.Get(albGroup) != "":
			add(groupKey(annotations.Get(albGroup)), f)
		case strings.HasPrefix(e.Name, "server-snippet") && !snippet.MayGuard(annotations.Get(key)):
		case slices.Contains(onHosts, key), annotations.Get("nginx.org/mergeable-ingress-type") == "master":
			for i := range d.Routes {
				add(hostKey(d.Routes[i].Host), f)
			}
			for i := 0; d.Binding != nil && i < len(d.Binding.Hostnames); i++ {
				add(hostKey(d.Binding.Hostnames[i]), f)
			}
		}
	}
	return g, found
}

// addWideGuards gives an Ingress the unread guards that others have put on its hosts or
// its group. The nginx dialect, whose routes are decoded, sees to those itself.
func addWideGuards(o *resolve.Object) {
	if !o.Is(kinds.Ingress) || o.Routes[0].Decoded || !wideGuards.Has(o, anyWideGuard) {
		return
	}
	for i := range o.Routes {
		route, class := &o.Routes[i], o.NamedClass()
		if class == "" && route.Entry != nil {
			class = route.Entry.Class
		}
		for _, key := range [...]string{hostKey(route.Host), groupKey(o.Origin.Annotations.Get(albGroup))} {
			for _, g := range wideGuards.List(o, key) {
				if g.origin == o.Origin.Ref || g.class != class && g.class != "" && class != "" {
					continue
				}
				for _, f := range g.filters[key] {
					if slices.ContainsFunc(route.Filters, func(own source.Filter) bool { return own.IsUnread() && *own.Extension == *f.Extension }) {
						continue
					}
					route.AddFilters(f)
					o.Findf(source.Warning, source.CodeUnmodelled, "",
						"the %s of %s restricts access to the whole %s and is not modelled, so routefeed forwards none of those requests", f.Extension, g.origin, key)
				}
			}
		}
	}
}
