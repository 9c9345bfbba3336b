package selection

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// Namespaces is what a resolver that calls [NamespaceMatches] must list among
// its inputs.
var Namespaces = resolve.NewInput(kinds.Metadata(kinds.Namespace), func(ns *metav1.PartialObjectMetadata) (labels.Labels, bool) {
	// The API server adds the name label, which manifests lack.
	return source.NewLabels(labels.Merge(ns.Labels, nameLabel(ns.Name))), true
})

func nameLabel(namespace string) labels.Set { return labels.Set{corev1.LabelMetadataName: namespace} }

// NamespaceMatches reports whether a Namespace's labels meet all requirements.
// Where partial files have to be given the benefit of the doubt, o gets a note.
func NamespaceMatches(o *resolve.Object, namespace string, selector labels.Requirements) bool {
	set, found := Namespaces.Get(o, "", namespace)
	if !found {
		set = nameLabel(namespace)
	}
	assumed := false
	for i := range selector {
		switch {
		case found || selector[i].Key() == corev1.LabelMetadataName:
			if !selector[i].Matches(set) {
				return false
			}
		case Namespaces.Assumed(o):
			assumed = true
		default:
			// Unknown labels are not absent ones, or NotIn would let in a
			// namespace that is terminating or whose event is still on its way.
			return false
		}
	}
	if assumed {
		o.Findf(source.Note, source.CodeAssumed, "", "Namespace %q is assumed to match %s; add it to the files to check it", namespace, selector)
	}
	return true
}
