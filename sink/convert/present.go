package convert

import (
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// The input may have objects of the kinds that are written. Applying the output replaces
// those of the same name, which is right only for an earlier output.

// A use is a host that an object in the input serves, and the Gateway that it does so on.
type use struct {
	host    string
	gateway objectID
}

func idOf(ref source.Ref) objectID { return objectID{ref.Kind, ref.Namespace, ref.Name} }

// addPresent notes the objects that a listener or a route of the Gateway API depends on.
func (in *input) addPresent(item source.Item) {
	var u use
	var objects []objectID
	if l := listenerOf(item); l.OfGateway() && !l.Assumed {
		u = use{l.Hostname, idOf(l.Gateway)}
		objects = append(objects, u.gateway, idOf(l.Parent))
	}
	if route := source.RouteOf(item); route != nil && route.Origin.Group == gatewayGroup {
		u.host, objects, in.present = route.Host, append(objects, idOf(route.Origin.Ref)), append(in.present, route)
		for f := range route.AllFilters() {
			if f.Extension != nil && f.Extension.Kind == policy.Resource.Kind.Kind {
				objects = append(objects, objectID{f.Extension.Kind, route.Origin.Namespace, f.Extension.Name})
			}
		}
	} else if u.host == "" {
		return
	}
	for _, id := range objects {
		in.uses[id] = append(in.uses[id], u)
	}
}

// unused returns the wanted name, or another if an object in the input has it and serves
// other hosts or another Gateway than the output, or says something else than body.
func (o *output) unused(id objectID, body block) string {
	existing := objectID{"Gateway", o.options.Gateway.Namespace, o.options.Gateway.Gateway}
	isAnothers := func(u use) bool {
		return !slices.ContainsFunc(o.classes, func(c *class) bool { return c.hosts[u.host] }) ||
			!slices.Contains([]objectID{{}, id, existing}, u.gateway) && o.names[u.gateway] == 0
	}
	if content, exists := o.contents[id]; exists && content != body.content() || slices.ContainsFunc(o.uses[id], isAnothers) {
		id.name += "-converted"
		return o.unused(id, body)
	}
	return id.name
}

// content is equal to that of an object in the input which says the same.
func (b block) content() string {
	var fields map[string]any
	_ = yaml.Unmarshal([]byte(b.String()), &fields) // the proof reads it back
	return digestOf(fields)
}

// doubtUnlisted speaks up for the names that could not be checked.
func (o *output) doubtUnlisted() {
	for _, object := range o.objects {
		if o.unlisted[object.Kind] {
			o.doubts[source.Finding{Code: inspect.CodeUnsure, Severity: source.Warning, Message: fmt.Sprintf(
				"objects of the kind %s could not be listed, so the output may replace one; try it with kubectl diff", object.Kind)}] = true
		}
	}
}

// doubtReplaced speaks up for the matches and guards that go with the objects which the output replaces.
func (o *output) doubtReplaced(read []sink.Change) {
	replaced := slices.DeleteFunc(slices.Clone(o.present), func(route *source.IngressValues) bool { return !o.wrote(route) })
	if len(replaced) == 0 {
		return
	}
	matchOf := func(route source.IngressValues) string {
		route.Entry = nil
		return route.ItemID()
	}
	guarded := map[string]bool{}
	for _, change := range read {
		if route := source.RouteOf(change.New); route != nil {
			guarded[matchOf(*route)] = guarded[matchOf(*route)] || route.Guarded()
		}
	}
	for _, route := range replaced {
		if has, kept := guarded[matchOf(*route)]; !kept {
			o.doubt(route, "the output replaces this object, and lacks this match; rename one of the two to keep it")
		} else if route.Guarded() && !has {
			o.doubt(route, "the output replaces this object, and lacks this rule's guard; copy it over")
		}
	}
}
