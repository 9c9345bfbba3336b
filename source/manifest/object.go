package manifest

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
)

// An object is one of a watched kind, identified but not yet decoded.
type object struct {
	node            *yaml.Node
	header          header
	version         string
	watch           *source.Watch
	namespace, name string
	check           Check
	// misnamed is true if the header is not that of the kind, or the name is missing.
	misnamed bool
	// selected is false if the namespace or label filter leaves the object
	// out, and wanted if the feed does not even want to hear of it.
	selected, wanted bool
}

// identify adds o to d with its name, and with what the filters say.
func (r *reader) identify(d *document, o object) {
	metadata := yamlfile.Field(o.node, "metadata")
	o.name = text(metadata, "name")
	if prefix := text(metadata, "generateName"); o.name == "" && prefix != "" {
		// The server's suffix is random. This one is the same on every load.
		o.name = fmt.Sprintf("%s%08x", prefix, uint32(contentSum(o.node)))
	}
	if !o.watch.ClusterScoped {
		if o.namespace = text(metadata, "namespace"); o.namespace == "" {
			o.namespace = r.defaultNamespace
		}
	}
	o.selected, o.wanted = true, true
	switch {
	case !o.watch.Routes:
	case r.namespaces != nil && !o.watch.ClusterScoped && !slices.Contains(r.namespaces, o.namespace):
		o.selected, o.wanted = false, false
	case !r.selector.Empty():
		// Labels that do not decode select the object, so that its finding shows.
		var set labels.Set
		o.selected = len(yamlfile.Decode(yamlfile.Field(metadata, "labels"), &set)) > 0 || r.selector.Matches(set)
		o.wanted = o.selected || o.watch.Inactive
	}
	if o.name == "" && o.selected {
		d.invalidf(o.node, "this %s lacks metadata.name, so it is not read", o.watch.Kind.Kind)
		if o.standIn() != nil {
			o.name, o.misnamed = fmt.Sprintf("unnamed-%08x", uint32(contentSum(o.node))), true
		}
	}
	if o.name != "" {
		d.objects = append(d.objects, o)
	}
}

// event decodes the object. It changes o.node.
func (o *object) event(file string) source.Event {
	decoded, findings := o.decode()
	if decoded == nil {
		if decoded = o.standIn(); decoded != nil {
			o.label(decoded, o.watch.Versions[0])
		}
	}
	e := source.Unreadable(o.watch.Kind, o.namespace, o.name, findings...)
	e.Object, e.Unselected, e.File, e.Line = decoded, !o.selected, file, o.node.Line
	if slices.Contains(o.watch.Versions, o.version) {
		e.Version = o.version
	}
	if decoded != nil {
		e.Lines = linesOf(o.node)
	}
	return e
}

func (o *object) decode() (source.Object, []source.Finding) {
	var findings []source.Finding
	version, preferred := o.version, apiVersion(o.watch.Kind, o.watch.Versions[0])
	old, isRetired := retired[o.header]
	switch {
	case o.misnamed:
		return nil, []source.Finding{{Code: source.CodeInvalid, Severity: source.Error, Line: o.node.Line,
			Message: "the kind, the apiVersion or the name is wrong, so requests to what this policy aims at fail; correct it"}}
	case isRetired && old.kind == o.watch.Kind && preferred != o.header.apiVersion:
		old.convert(o.node)
		version = o.watch.Versions[0]
		findings = append(findings, source.Finding{Code: source.CodeDeprecated, Severity: source.Note, Field: "apiVersion", Line: lineOf(o.node, "apiVersion"),
			Message: fmt.Sprintf("%s %s is outdated and was read as %s %s; update the manifest", o.header.apiVersion, o.header.kind, preferred, o.watch.Kind.Kind)})
	case !slices.Contains(o.watch.Versions, version):
		return nil, []source.Finding{{Code: source.CodeInvalid, Severity: source.Error, Field: "apiVersion", Line: lineOf(o.node, "apiVersion"),
			Message: fmt.Sprintf("%q is no known version of %s; use %s", o.header.apiVersion, o.watch.Kind.Kind, preferred)}}
	}

	slips := slices.Concat(dropRepeats(o.node), slipsOf(o))
	if o.check != nil && o.selected {
		slips = append(slips, o.check(o.watch.Kind, o.version, o.content)...)
	}
	problems := setDefaults(o.watch.Kind, o.node, o.name)
	decoded := o.watch.New()
	problems = append(problems, decodeInto(o.node, decoded)...)
	usable := true
	for _, p := range problems {
		f := source.Finding{Code: source.CodeInvalid, Severity: source.Warning, Field: p.Field, Line: p.Line, Message: p.Message}
		switch {
		case strings.HasPrefix(p.Field, "status."), p.Field == "status":
			continue // a controller wrote it, and the server would discard it
		case !p.Unknown:
			f.Severity, usable = source.Error, false
		case o.watch.Kind == ingressKind && isRetiredIngressField(p.Field):
			f.Message = "unknown field; it belongs to v1beta1, whereas v1 has defaultBackend, service.name and service.port.number"
		case restricts(o.watch.Kind, p.Field):
			f.Severity, usable = source.Error, false
		default:
			f.Reason = foreign.ReasonUnknownField
		}
		findings = append(findings, f)
	}
	if !usable {
		return nil, findings
	}
	o.label(decoded, version)
	return decoded, append(findings, slips...)
}

// label gives a decoded object its name and type.
func (o *object) label(decoded source.Object, version string) {
	decoded.SetName(o.name)
	decoded.SetNamespace(o.namespace)
	var typeMeta schema.GroupVersionKind // which client-go leaves empty in typed objects
	if _, ok := decoded.(runtime.Unstructured); ok {
		typeMeta = schema.GroupVersionKind{Group: o.watch.Kind.Group, Version: version, Kind: o.watch.Kind.Kind}
	}
	decoded.GetObjectKind().SetGroupVersionKind(typeMeta)
}

// content returns the object as written. What does not decode is reported with the object.
func (o *object) content() (content map[string]any) {
	_ = yamlfile.Decode(o.node, &content)
	return content
}

func decodeInto(node *yaml.Node, into source.Object) []yamlfile.Problem {
	switch into := into.(type) {
	case *metav1.PartialObjectMetadata:
		return yamlfile.Decode(only(node, "metadata"), into)
	case *unstructured.Unstructured:
		// Metadata has known types, so a label of 1.10 can stay a string.
		var typed metav1.PartialObjectMetadata
		problems := yamlfile.Decode(only(node, "metadata"), &typed)
		problems = append(problems, yamlfile.Decode(except(node, "metadata"), &into.Object)...)
		metadata, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&typed.ObjectMeta)
		if err != nil {
			return append(problems, yamlfile.Problem{Field: "metadata", Line: node.Line, Message: err.Error()})
		}
		into.Object["metadata"] = metadata
		return problems
	}
	return yamlfile.Decode(node, into)
}
