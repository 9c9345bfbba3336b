package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var targetKeys = [...]string{"targetRef", "targetRefs", "targetSelectors"}

// noteForeign describes an object of a kind that is not watched, if it bears on requests.
func (r *reader) noteForeign(d *document, node *yaml.Node, kind source.Kind) {
	if kind.Group == "" {
		return
	}
	o, spec := r.describe(d, node, kind), yamlfile.Field(node, "spec")
	for _, key := range targetKeys {
		value := yamlfile.Field(spec, key)
		if value == nil {
			continue
		}
		list := value.Content
		if value.Kind != yaml.SequenceNode {
			list = []*yaml.Node{value}
		}
		for _, element := range list {
			var t foreign.Target
			_ = yamlfile.Decode(element, &t) // its project knows more fields
			o.Targets = append(o.Targets, t)
		}
		o.Aim, spec = o.Aim+contentSum(value), except(spec, key)
	}
	o.Role = foreign.RoleOf(kind, o.Targets)
	// A policy may aim at a Gateway that the selected routes share.
	if o.Role == foreign.None || o.Role != foreign.Policy && r.namespaces != nil && !slices.Contains(r.namespaces, o.Namespace) {
		return
	}
	if o.Role == foreign.Other {
		o.Targets = nil // none is a route, a Gateway or a Service
	}
	if spec == nil {
		spec = except(except(except(node, "metadata"), "status"), "apiVersion")
	}
	o.Digest = contentSum(spec)
	o.Guard = o.Role != foreign.Holder && (foreign.SuggestsGuard(kind.Kind) || foreign.SuggestsGuard(text(node, "plugin")) || hasGuardKey(spec))
	d.foreign = append(d.foreign, o)
}

func hasGuardKey(node *yaml.Node) bool {
	return slices.ContainsFunc(pairs(node), func(pair []*yaml.Node) bool { return foreign.SuggestsGuard(pair[0].Value) }) ||
		slices.ContainsFunc(node.Content, hasGuardKey)
}

// noteSetup describes the parts of a Gateway or a class that no route shows.
func (r *reader) noteSetup(d *document, node *yaml.Node, kind source.Kind) {
	if kind != kinds.Gateway.Kind && kind != kinds.GatewayClass.Kind && kind != kinds.IngressClass.Kind {
		return
	}
	o, spec := r.describe(d, node, kind), yamlfile.Field(node, "spec")
	if o.Role = foreign.Setup; kind != kinds.Gateway.Kind {
		o.Namespace = ""
	}
	for _, key := range [...]string{"addresses", "infrastructure", "controller", "controllerName", "parameters", "parametersRef"} {
		if value := yamlfile.Field(spec, key); value != nil {
			o.Digest = mix(o.Digest, contentSum(value))
		}
	}
	for _, pair := range pairs(yamlfile.Field(yamlfile.Field(node, "metadata"), "annotations")) {
		if key := pair[0].Value; strings.Contains(key, "load-balancer") || strings.Contains(key, "networking.") {
			o.Digest += mix(contentSum(pair[0]), contentSum(pair[1]))
		}
	}
	d.foreign = append(d.foreign, o)
}

func (r *reader) describe(d *document, node *yaml.Node, kind source.Kind) foreign.Object {
	metadata := yamlfile.Field(node, "metadata")
	return foreign.Object{File: d.file, Line: node.Line, Ref: source.Ref{
		Group: kind.Group, Kind: kind.Kind, Namespace: cmp.Or(text(metadata, "namespace"), r.defaultNamespace), Name: text(metadata, "name"),
	}}
}

// foreign returns the objects that bear on requests and are not read, and the
// files that stand for such objects.
func (st *state) foreign() *foreign.Set {
	set := &foreign.Set{Source: st.stream.Name}
	for _, name := range slices.Sorted(maps.Keys(st.files)) {
		file := st.files[name]
		set.Objects = append(set.Objects, file.foreign...)
		if file.isStray() && file.signs == ofOtherKind {
			set.Objects = append(set.Objects, unopened(name))
		}
	}
	return set
}

// unseenRoutes counts the objects that may have routes which the feed lacks.
func unseenRoutes(set *foreign.Set) (source.Finding, bool) {
	counts := map[string]int{}
	for _, o := range set.Objects {
		if o.Role == foreign.Holder || o.Role == foreign.Routes {
			counts[o.Kind]++
		}
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s (%d)", kind, counts[kind]))
	}
	return source.Finding{Code: CodeUnseen, Severity: source.Note,
		Message: "these kinds may hold more routes, which cannot be seen here: " + strings.Join(parts, ", ")}, len(parts) > 0
}

func unopened(file string) foreign.Object {
	return foreign.Object{Ref: source.Ref{Kind: fileKind, Name: file}, File: file, Role: foreign.Unopened}
}
