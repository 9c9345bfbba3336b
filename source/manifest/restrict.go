package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routefeed/routefeed/internal/spelling"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A slip in what restricts must close. Leaving out a misspelt field, or a policy
// that does not decode, would open.

// narrowing are the fields without which more requests, clients or routes get in.
var narrowing = []string{
	"spec", "annotations", "ingressClassName", "host", "hostname", "hostnames", "matches", "filters", "sectionName",
	"tls", "frontend", "frontendValidation", "validation", "perPort", "allowedRoutes", "selector", "parameters",
}

// restricts reports whether an unknown field is likely one of those, misspelt or
// misplaced, or lies within one.
func restricts(kind source.Kind, field string) bool {
	switch {
	case !strings.HasSuffix(kind.Group, ".k8s.io") || kind == kinds.EndpointSlice.Kind:
		return false // what the fields of other kinds mean is not known here
	case kind == kinds.BackendTLSPolicy.Kind || kind == kinds.ReferenceGrant.Kind:
		return !strings.HasPrefix(field, "metadata.")
	}
	steps := strings.FieldsFunc(field, func(r rune) bool { return strings.ContainsRune(`.[]":`, r) })
	if len(steps) == 0 {
		return false
	}
	last, above := steps[len(steps)-1], steps[:len(steps)-1]
	within := []string{"matches", "allowedRoutes", "allowedListeners", "parameters"}
	if kind != ingressKind { // whose tls only offers certificates
		within = append(within, "tls")
	}
	return slices.ContainsFunc(above, func(step string) bool { return slices.Contains(within, step) }) ||
		slices.ContainsFunc(narrowing, func(name string) bool { return spelling.Near(last, name, 1+len(name)/8) })
}

// standIn returns, for a policy that cannot be used, one that aims at all that it
// names and is invalid. Its resolver then refuses those requests. For any other
// object it returns nil.
func (o *object) standIn() source.Object {
	if o.watch.Routes || o.watch.Object != nil && o.watch.Kind != kinds.BackendTLSPolicy.Kind {
		return nil
	}
	const most = 256 // far more than a policy may have
	var refs []*yaml.Node
	names := 0
	var collect func(node *yaml.Node, inTargets bool)
	collect = func(node *yaml.Node, inTargets bool) {
		if node.Kind == yaml.SequenceNode {
			for _, item := range node.Content {
				collect(item, inTargets)
			}
		}
		// Without their dashes, several references are one mapping with repeated keys.
		for _, pair := range pairs(node) {
			if key := pair[0].Value; inTargets && key == "name" && names < most {
				names++
				refs = append(refs, o.targetsNamed(node, pair[1].Value)...)
			} else if key != "status" && key != "metadata" {
				collect(pair[1], inTargets || spelling.Near(key, "targetRefs", 2))
			}
		}
	}
	if collect(o.node, false); len(refs) == 0 {
		return nil
	}
	node := &yaml.Node{Kind: yaml.MappingNode}
	set(ensure(node, "spec"), "targetRefs", &yaml.Node{Kind: yaml.SequenceNode, Content: refs})
	set(ensure(node, "spec"), "unreadable", stringNode("true")) // no kind has this field
	stub := o.watch.New()
	decodeInto(node, stub) // which leaves out what the type lacks
	return stub
}

// targetsNamed returns a reference to the name for each kind that the mapping has.
func (o *object) targetsNamed(ref *yaml.Node, name string) (refs []*yaml.Node) {
	target := func(group, kind string) {
		node := &yaml.Node{Kind: yaml.MappingNode}
		set(node, "group", stringNode(group))
		set(node, "kind", stringNode(kind))
		set(node, "name", stringNode(name))
		refs = append(refs, node)
	}
	if o.watch.Kind == kinds.BackendTLSPolicy.Kind {
		target("", kinds.Service.Kind.Kind)
		return refs
	}
	const most = 32
	group := ""
	for _, pair := range pairs(ref) {
		if pair[0].Value == "group" {
			group = pair[1].Value
		} else if pair[0].Value == "kind" && len(refs) < most {
			if target(group, pair[1].Value); group != text(ref, "group") {
				target(text(ref, "group"), pair[1].Value)
			}
		}
	}
	return refs
}

// closeTargetsOf delivers a document whose header is wrong, if it is a policy, as its stand-in.
func (r *reader) closeTargetsOf(d *document, node *yaml.Node, meant *source.Watch) {
	o := object{node: node, watch: meant, misnamed: true}
	if o.standIn() != nil {
		r.identify(d, o)
	}
}
