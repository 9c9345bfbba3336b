package manifest

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
)

// A reader finds the watched objects in documents.
type reader struct {
	watches          []source.Watch
	byKind           map[source.Kind]*source.Watch
	namespaces       []string // nil for all
	selector         labels.Selector
	defaultNamespace string
	edit             func([]byte) []byte
	check            Check
	unread, partial  bool
	// signs matches the text of a file that may hold an object which matters.
	signs *regexp.Regexp
}

func newReader(s *Source, selector labels.Selector, watches []source.Watch) *reader {
	r := &reader{watches: watches, byKind: map[source.Kind]*source.Watch{}, selector: selector, edit: s.edit, check: s.check, unread: s.unread,
		partial: s.partial, signs: signsOf(watches), defaultNamespace: cmp.Or(s.defaultNamespace, "default")}
	for i := range watches {
		r.byKind[watches[i].Kind] = &watches[i]
	}
	if !slices.Contains(s.namespaces, "") {
		r.namespaces = s.namespaces
	}
	return r
}

// A header is the type of a document as it is written.
type header struct{ apiVersion, kind string }

func headerOf(node *yaml.Node, inherited header) header {
	return header{cmp.Or(text(node, "apiVersion"), inherited.apiVersion), cmp.Or(text(node, "kind"), inherited.kind)}
}

func (h header) split() (kind source.Kind, version string) {
	if group, version, ok := strings.Cut(h.apiVersion, "/"); ok {
		return source.Kind{Group: group, Kind: h.kind}, version
	}
	return source.Kind{Kind: h.kind}, h.apiVersion
}

// items returns what the items of a list inherit, if h is a list's.
func (r *reader) items(h header) (header, bool) {
	if kind, _ := h.split(); r.byKind[kind] != nil {
		return header{}, false
	}
	kind, ok := strings.CutSuffix(h.kind, "List")
	if !ok || kind == "" {
		return header{}, ok
	}
	return header{h.apiVersion, kind}, true
}

// A piece is a part of a file that can be parsed on its own.
type piece struct {
	yamlfile.Part
	file      string
	inherited header
}

// pieces cuts a file into documents, and its long lists into their items.
func (r *reader) pieces(name string, data []byte) ([]piece, error) {
	if r.edit != nil {
		data = r.edit(data)
	}
	parts, err := yamlfile.Split(name, data)
	pieces := make([]piece, 0, len(parts))
	for _, part := range parts {
		if part.Size() > batchSize {
			envelope, items := part.Items()
			if inherited, ok := r.envelopeItems(envelope, len(items)); ok {
				for _, item := range items {
					pieces = append(pieces, piece{item, name, inherited})
				}
				part = envelope
			}
		}
		pieces = append(pieces, piece{Part: part, file: name})
	}
	return pieces, err
}

func (r *reader) envelopeItems(envelope yamlfile.Part, count int) (header, bool) {
	if count == 0 {
		return header{}, false
	}
	node, err := envelope.Parse()
	if err != nil {
		return header{}, true // the envelope fails again as a piece, which reports it
	}
	if node.Kind == yaml.SequenceNode {
		return header{}, true
	}
	return r.items(headerOf(node, header{}))
}

// A document is what one piece holds.
type document struct {
	file     string
	objects  []object
	foreign  []foreign.Object
	findings []source.Finding // on the file
	entries  []string         // of a kustomization
	err      error
	empty    bool
	// hidesRouting is true if the error is that of an encrypted route or guard.
	hidesRouting bool
}

func (r *reader) read(p *piece) document {
	d := document{file: p.file}
	node, err := p.Parse()
	if d.err, d.empty = err, node == nil; node != nil {
		r.visit(&d, node, p.inherited)
	}
	return d
}

func (r *reader) visit(d *document, node *yaml.Node, inherited header) {
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			r.visit(d, item, inherited)
		}
		return
	}
	if key := secondHeader(node); key != nil {
		d.err = &yamlfile.Error{File: d.file, Line: key.Line,
			Message: key.Value + " appears a second time in one document; put a line of --- between two objects"}
		return
	}
	h := headerOf(node, inherited)
	kind, version := h.split()
	if old, ok := retired[h]; ok && r.byKind[kind] == nil {
		kind = old.kind
	}
	itemHeader, isList := r.items(h)
	switch items := yamlfile.Field(node, "items"); {
	case node.Tag == "!!null":
	case isList && items != nil && items.Kind == yaml.SequenceNode:
		r.visit(d, items, itemHeader)
	case isList && (h.kind == "List" || r.watchesKind(itemHeader.kind)) && (items != nil || index(node, "items") < 0):
		d.invalidf(node, "the %s has no list under items", h.kind)
	case h.apiVersion == "" || h.kind == "" || kind.Group == kustomization.Group || kind == openShiftTemplate:
		r.noObject(d, node, h)
	case holds(node, isEncrypted) && r.skipEncrypted(d, node, kind):
	case r.byKind[kind] != nil:
		r.identify(d, object{node: node, header: h, version: version, watch: r.byKind[kind], check: r.check})
		r.noteSetup(d, node, kind)
	case h.apiVersion == "v1" && items != nil:
		d.invalidf(node, "there is no kind %q in \"v1\", so its items are not read; did you mean kind: List?", h.kind)
	default:
		if meant := r.nearMiss(kind, version); meant != nil {
			d.invalidf(node, "there is no kind %q in %q; did you mean kind: %s with apiVersion: %s?",
				h.kind, h.apiVersion, meant.Kind.Kind, apiVersion(meant.Kind, meant.Versions[0]))
			r.closeTargetsOf(d, node, meant)
		} else {
			r.noteForeign(d, node, kind)
		}
	}
}

// secondHeader returns the key at which a second object starts without a ---.
// The same line twice in one object is left to the decoder.
func secondHeader(node *yaml.Node) *yaml.Node {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	keys := [...]string{"apiVersion", "kind", "metadata", "items"}
	var values [len(keys)]*yaml.Node
	var first *yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		switch i := slices.Index(keys[:], pair[0].Value); {
		case i < 0:
		case values[i] == nil:
			values[i] = pair[1]
		default:
			if first = cmp.Or(first, pair[0]); contentSum(values[i]) != contentSum(pair[1]) && (first != pair[0] || keys[i] != "metadata") {
				return first
			}
		}
	}
	return nil
}

func (r *reader) watchesKind(kind string) bool {
	return slices.ContainsFunc(r.watches, func(w source.Watch) bool { return w.Kind.Kind == kind })
}

// These kinds stand for objects that a tool has yet to make.
var (
	kustomization     = source.Kind{Group: "kustomize.config.k8s.io", Kind: "Kustomization"}
	openShiftTemplate = source.Kind{Group: "template.openshift.io", Kind: "Template"}
)

// noObject explains a document that is no Kubernetes object.
func (r *reader) noObject(d *document, node *yaml.Node, h header) {
	base, folder := strings.ToLower(filepath.Base(d.file)), filepath.Dir(d.file)
	var hint string
	reason := reasonUnrendered
	switch {
	case h.kind == "Kustomization" || strings.HasPrefix(base, "kustomization"):
		reason, hint = reasonKustomization, "a kustomization is not applied, so its namespace, patches and prefixes are missing"
		if d.entries = entriesOf(node); !changesObjects(node) {
			reason, hint = reasonFileList, "a kustomization is not applied, so files that it does not list are read too"
		}
		hint += "; pass `-k " + folder + "`, or give the output of `kustomize build " + folder + "` instead"
	case h.kind == openShiftTemplate.Kind && h.apiVersion != "":
		hint = "the objects of a Template are not read; give the output of `oc process --local -f " + d.file + "` instead"
	case base == "chart.yaml":
		reason = reasonChart
		hint = "a Helm chart's templates are not read; give the output of `helm template " + folder + "` instead"
	case h == header{} && strings.Contains(base, "values"):
		reason = reasonValues
		hint = "Helm values are no manifest; give the output of `helm template` instead"
		d.noteValues(node)
	case h.kind != "" && r.watchesKind(h.kind):
		d.invalidf(node, "this %s lacks apiVersion, so it is not read", h.kind)
		r.closeTargetsOf(d, node, &r.watches[slices.IndexFunc(r.watches, func(w source.Watch) bool { return w.Kind.Kind == h.kind })])
		return
	case h.kind == "" && looksLikeObject(node, h):
		d.invalidf(node, "this object lacks kind, so it is not read; check the spelling and letter case of kind and apiVersion")
		if kind, _ := h.split(); kind.Group != "" {
			for i := range r.watches {
				if r.watches[i].Kind.Group == kind.Group {
					r.closeTargetsOf(d, node, &r.watches[i])
				}
			}
		}
		return
	case h.apiVersion != "" && h.kind != "":
		return
	default:
		reason = reasonNoManifest
		hint = "this is no Kubernetes object, which has apiVersion and kind, so it is not read"
	}
	if reason == reasonUnrendered || reason == reasonChart || reason == reasonKustomization {
		d.foreign = append(d.foreign, unopened(d.file))
	}
	d.findings = append(d.findings, source.Finding{Code: CodeSkipped, Severity: source.Warning, File: d.file, Line: node.Line, Message: hint, Reason: reason})
}

// looksLikeObject is false for a chart's index and the like, which have only an API version.
func looksLikeObject(node *yaml.Node, h header) bool {
	has := func(key string) bool { return yamlfile.Field(node, key) != nil }
	return has("spec") && has("metadata") || mayBeKubernetes(h.apiVersion) && (has("spec") || has("metadata") || has("items"))
}

func (d *document) invalidf(node *yaml.Node, format string, args ...any) {
	d.findings = append(d.findings, source.Finding{Code: source.CodeInvalid, Severity: source.Error,
		File: d.file, Line: node.Line, Message: fmt.Sprintf(format, args...)})
}
