package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// noteForeign describes an object of a kind that is not watched, if it bears on requests.
func (r *reader) noteForeign(d *document, node *yaml.Node, kind source.Kind) {
	if kind.Group == "" {
		r.noteCore(d, node, kind)
		return
	}
	o, spec := r.describe(d, node, kind), cmp.Or(yamlfile.Field(node, "spec"), node)
	r.checkUnwatched(d, node, &o)
	for _, key := range foreign.TargetKeys {
		list := elements(spec, key)
		if one := yamlfile.Field(spec, key); isMapping(one) {
			list = []*yaml.Node{one}
		}
		for _, element := range list {
			var t foreign.Target
			_ = yamlfile.Decode(element, &t) // its project knows more fields
			// No controller applies a policy that names the wrong group.
			if group := text(element, "group"); group != "" && group != kinds.Gateway.Kind.Group && slices.Contains([]string{"Gateway", "HTTPRoute", "GRPCRoute"}, t.Kind) {
				t.Kind += "." + group
			}
			o.Targets = append(o.Targets, t)
		}
	}
	o.Role = foreign.RoleOf(kind, o.Targets)
	// A policy may aim at a Gateway that the selected routes share, and settings may be the cluster's.
	isShared := o.Role == foreign.Part && text(yamlfile.Field(node, "metadata"), "namespace") == "" || o.Role == foreign.Policy &&
		slices.ContainsFunc(o.Targets, func(t foreign.Target) bool { return t.Namespace != "" || !strings.HasSuffix(t.Kind, "Route") })
	if o.Role == foreign.None || !isShared && r.namespaces != nil && !slices.Contains(r.namespaces, o.Namespace) {
		return
	}
	if o.Role == foreign.Other {
		o.Targets = nil // none is a route, a Gateway or a Service
	}
	if r.unread {
		var written, applied map[string]any
		problems := yamlfile.Decode(except(except(node, "metadata"), "status"), &written)
		if o.Content = contentOf(written); len(problems) > 0 { // such as a key that is set twice
			o.Content["its text"] = fmt.Sprint(contentSum(spec))
		}
		metadata := yamlfile.Field(node, "metadata")
		if json.Unmarshal([]byte(annotationsOf(node)[corev1.LastAppliedConfigAnnotation]), &applied) == nil {
			o.Applied = contentOf(applied)
		}
		if kind.Kind == "KongClusterPlugin" {
			o.Content["global"] = text(yamlfile.Field(metadata, "labels"), "global")
		}
		if o.Role == foreign.Other {
			o.Role = foreign.RoleByContent(kind, o.Content)
		}
		switch o.Role {
		case foreign.Routes, foreign.Part:
			o.AddMetadata(annotationsOf(node), textsOf(yamlfile.Field(metadata, "labels")))
		case foreign.Policy: // its own project's may give it a weight
			own := annotationsOf(node)
			maps.DeleteFunc(own, func(key, _ string) bool {
				domain, _, _ := strings.Cut(key, "/")
				return !strings.HasSuffix("."+kind.Group, "."+domain)
			})
			o.AddMetadata(own, nil)
		default:
		}
		if spec, ok := o.Content["spec"].(foreign.Content); ok && kind.Kind == "Rollout" { // whose pods change daily
			o.Content = foreign.Content{"spec": foreign.Content{"strategy": spec["strategy"]}}
		}
		o.Guard = o.Role != foreign.Holder && (foreign.SuggestsGuard(kind.Kind) || foreign.SpeaksOfAccess(o.Content))
	}
	d.foreign = append(d.foreign, o)
}

// contentOf returns what a whole object says, but for its targets.
func contentOf(object map[string]any) foreign.Content {
	content := foreign.ContentOf(object)
	for _, key := range [...]string{"apiVersion", "kind", "metadata", "status"} {
		delete(content, key)
	}
	spec, ok := content["spec"].(foreign.Content)
	if !ok {
		spec = content
	}
	maps.DeleteFunc(spec, func(key string, _ any) bool { return slices.Contains(foreign.TargetKeys, key) })
	return content
}

func annotationsOf(node *yaml.Node) map[string]string {
	return textsOf(yamlfile.Field(yamlfile.Field(node, "metadata"), "annotations"))
}

// textsOf lets the last of a repeated key count, as kubectl does.
func textsOf(mapping *yaml.Node) map[string]string {
	texts := map[string]string{}
	for _, pair := range pairs(mapping) {
		texts[pair[0].Value] = pair[1].Value
	}
	return texts
}

// checkUnwatched has the check see the objects that no plugin reads too.
func (r *reader) checkUnwatched(d *document, node *yaml.Node, o *foreign.Object) {
	if r.check == nil || r.namespaces != nil && !slices.Contains(r.namespaces, o.Namespace) {
		return
	}
	_, version := headerOf(node, header{}).split()
	for _, f := range r.check(o.GroupKind(), version, (&object{node: node}).content) {
		f.File, f.Line, f.Field, f.Message = o.File, o.Line, "", o.String()+": "+strings.TrimPrefix(f.Field+": ", ": ")+f.Message
		d.findings = append(d.findings, f)
	}
}

var valuesOfRoutes = regexp.MustCompile(`^(\w*[iI]ngress(es)?|\w*[rR]outes?|gateway(API|Api)?)$`)

// noteValues describes the values of a chart, if they speak of routes. They go by
// the file's own name, since two inputs lie in two folders.
func (d *document) noteValues(node *yaml.Node) {
	if holds(node, valuesOfRoutes.MatchString) {
		d.foreign = append(d.foreign, foreign.Object{Ref: source.Ref{Kind: "Helm values", Name: filepath.Base(d.file)}, File: d.file, Line: node.Line,
			Role: foreign.Holder, Content: foreign.Content{"its text": fmt.Sprint(contentSum(node))}})
	}
}

// noteCore describes a Service, and a ConfigMap or a Secret, which may hold a chart's values.
func (r *reader) noteCore(d *document, node *yaml.Node, kind source.Kind) {
	if !r.unread {
		return
	}
	o := r.describe(d, node, kind)
	switch kind {
	case kinds.Service.Kind:
		var spec corev1.ServiceSpec
		_ = yamlfile.Decode(yamlfile.Field(node, "spec"), &spec) // it is reported with the object
		spec.Selector = textsOf(yamlfile.Field(yamlfile.Field(node, "spec"), "selector"))
		o.Role, o.Service = foreign.Backend, foreign.ServiceOf(&spec, annotationsOf(node))
	case kinds.ConfigMap.Kind, kinds.Secret.Kind:
		sum := contentSum(only(node, "data")) + contentSum(only(node, "stringData"))
		o.Role, o.Content = foreign.Other, foreign.Content{"data": fmt.Sprint(sum)}
	default:
		return
	}
	d.foreign = append(d.foreign, o)
}

// noteSetup describes the parts of a watched object that no route shows.
func (r *reader) noteSetup(d *document, node *yaml.Node, kind source.Kind) {
	if !r.unread || kind != kinds.Gateway.Kind && kind != kinds.GatewayClass.Kind && kind != kinds.IngressClass.Kind {
		r.noteCore(d, node, kind)
		return
	}
	o, spec := r.describe(d, node, kind), yamlfile.Field(node, "spec")
	if o.Role = foreign.Setup; kind != kinds.Gateway.Kind {
		o.Namespace = ""
	}
	parts := map[string]any{}
	keep := func(name string, value *yaml.Node) {
		var decoded any
		_ = yamlfile.Decode(value, &decoded) // it is reported with the object
		parts[name] = decoded
	}
	for _, key := range [...]string{"addresses", "infrastructure", "controller", "controllerName", "parameters", "parametersRef"} {
		keep("spec."+key, yamlfile.Field(spec, key))
	}
	keep("spec.tls.backend", yamlfile.Field(yamlfile.Field(spec, "tls"), "backend"))
	for _, listener := range elements(spec, "listeners") {
		keep(foreign.ListenerOptions+text(listener, "hostname")+":"+text(listener, "port"), yamlfile.Field(yamlfile.Field(listener, "tls"), "options"))
	}
	for key, value := range annotationsOf(node) {
		if foreign.HintOf(key) != foreign.Bookkeeping {
			parts[source.AnnotationField(key)] = value
		}
	}
	o.Content, o.Stored = foreign.ContentOf(parts), false // their few defaults are known
	d.foreign = append(d.foreign, o)
}

func (r *reader) describe(d *document, node *yaml.Node, kind source.Kind) foreign.Object {
	metadata := yamlfile.Field(node, "metadata")
	created := strings.TrimPrefix(text(metadata, "creationTimestamp"), "null") // as generators write it
	return foreign.Object{File: d.file, Line: node.Line, Created: created, Stored: text(metadata, "uid")+text(metadata, "resourceVersion") != "", Ref: source.Ref{
		Group: kind.Group, Kind: kind.Kind, Namespace: cmp.Or(text(metadata, "namespace"), r.defaultNamespace), Name: text(metadata, "name"),
	}}
}

// foreign returns the objects that bear on requests and are not read, and the
// files that stand for such objects.
func (st *state) foreign() *foreign.Set {
	set := &foreign.Set{Source: st.stream.Name}
	if st.unread {
		set.Asides = slices.Concat(st.replaced(), st.unlisted())
	}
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
