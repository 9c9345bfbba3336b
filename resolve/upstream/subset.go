package upstream

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// SubsetsAnnotation sends the requests of an Ingress or a route to subsets.
// The value is a list such as "cart=v1, spec.rules[0].backendRefs[1]=v2". A key
// is the name of a Service, or a field that holds references. The longest field
// that fits a reference counts, and any field before the name.
const SubsetsAnnotation = "routefeed/subsets"

const (
	annotationField = "metadata.annotations"
	subsetsAreOff   = "subsets are off, since they take a watch on Pods; turn them on in the resolver upstream-policy"
)

// A terminating pod may still serve, so it stays in its subset.
var podLabels = resolve.NewInput(kinds.Inactive(kinds.Metadata(kinds.Pod)),
	func(pod *metav1.PartialObjectMetadata) (source.Labels, bool) {
		return source.NewLabels(pod.Labels), len(pod.Labels) > 0
	})

type subset struct {
	name   string
	labels source.Labels
}

func (s subset) selects(pod source.Labels) bool {
	for key, want := range s.labels.All() {
		if value, ok := pod.Lookup(key); !ok || value != want {
			return false
		}
	}
	return true
}

// narrow returns a backend for each subset.
func narrow(o *resolve.Object, whole *source.Backend, subsets []subset) []source.Item {
	items := make([]source.Item, len(subsets))
	for i, s := range subsets {
		part := *whole
		// The Service's own addresses lead to all its pods.
		part.Subset, part.Endpoints, part.ClusterIPs, part.ExternalName = s.name, nil, nil, ""
		for _, e := range whole.Endpoints {
			if labels, _ := podLabels.Get(o, whole.Namespace, e.Pod); s.selects(labels) {
				part.Endpoints = append(part.Endpoints, e)
			}
		}
		items[i] = &part
	}
	return items
}

func (r *resolver) readSubsetNames(obj *unstructured.Unstructured) (names []string, ok bool) {
	d, ok := r.read(obj)
	for _, s := range d.subsets {
		names = append(names, s.name)
	}
	return names, ok
}

// A choice is one entry of the annotation.
type choice struct {
	key, subset string
	fits        bool // some target
}

func parseChoices(text string) ([]choice, error) {
	var choices []choice
	seen := map[string]bool{}
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		key, name, _ := strings.Cut(entry, "=")
		key, name = strings.TrimSpace(key), strings.TrimSpace(name)
		switch {
		case key == "" || checkSubsetName(name) != nil:
			return nil, fmt.Errorf("%q selects no subset; write SERVICE=SUBSET or FIELD=SUBSET, with commas between entries", entry)
		case seen[key]:
			return nil, fmt.Errorf("%q is listed twice; to send one Service's requests to two subsets, name the fields, as in spec.rules[0].backendRefs[1]=%s", key, name)
		}
		seen[key] = true
		choices = append(choices, choice{key: key, subset: name})
	}
	return choices, nil
}

// choose returns the subset for a target, or the one that it has.
func choose(choices []choice, t *source.Target) string {
	name, best := t.Subset, -1
	for i := range choices {
		c, rank := &choices[i], 0
		if c.key != t.Name {
			rest, within := strings.CutPrefix(t.Field, c.key)
			if !within || !strings.Contains(c.key, ".") || rest != "" && rest[0] != '.' && rest[0] != '[' {
				continue
			}
			rank = len(c.key)
		}
		if c.fits = true; rank > best {
			name, best = c.subset, rank
		}
	}
	return name
}

// selectSubsets applies the annotation, and checks the subsets of all targets,
// also those that another plugin has set.
func (r *resolver) selectSubsets(o *resolve.Object) {
	if len(o.Routes) == 0 || selection.Excluded(o) {
		return
	}
	choices, err := parseChoices(o.Origin.Annotations.Get(SubsetsAnnotation))
	for t := range o.Targets() {
		if t.Type == source.TargetResource || t.Type == source.TargetName {
			continue
		}
		switch t.Subset = choose(choices, t); {
		case t.Invalid != nil:
		case err != nil: // all pods would get what is meant for a few
			reject(o, t, source.CodeInvalid, annotationField, SubsetsAnnotation+": "+err.Error())
		case t.Subset != "":
			r.checkSubset(o, t)
		}
	}
	for _, c := range choices {
		if !c.fits {
			o.Findf(source.Warning, source.CodeInvalid, annotationField, "%s: %q is neither a Service that this object leads to nor a field with a reference to one; correct or remove it", SubsetsAnnotation, c.key)
		}
	}
}

func (r *resolver) checkSubset(o *resolve.Object, t *source.Target) {
	if !r.subsets {
		reject(o, t, source.CodeUnsupported, t.Field, subsetsAreOff)
		return
	}
	names, found := r.subsetNames.Get(o, t.Namespace, t.Name)
	policy := Resource.Kind.Kind + " " + t.Namespace + "/" + t.Name
	switch {
	case slices.Contains(names, t.Subset):
	case len(names) > 0:
		reject(o, t, source.CodeMissingBackend, t.Field, fmt.Sprintf("%s has no subset %q; add it or use %s", policy, t.Subset, strings.Join(names, " or ")))
	case found:
		reject(o, t, source.CodeMissingBackend, t.Field, fmt.Sprintf("%s has no subset %q; add it", policy, t.Subset))
	case r.subsetNames.Assumed(o):
		o.Findf(source.Note, source.CodeAssumed, t.Field, "%s is assumed to have the subset %q; add it to the files to check it", policy, t.Subset)
	default:
		reject(o, t, source.CodeMissingBackend, t.Field, fmt.Sprintf("%s does not exist; create it, with the subset %q", policy, t.Subset))
	}
}

func reject(o *resolve.Object, t *source.Target, code source.Code, field, message string) {
	t.Invalid = &source.Problem{Code: code, Message: message}
	o.Findf(source.Error, code, field, "%s", message).Reason = string(gatewayv1.RouteReasonBackendNotFound)
}
