package attach

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var namespaces = resolve.NewInput(kinds.Metadata(kinds.Namespace), func(ns *metav1.PartialObjectMetadata) (labels.Labels, bool) {
	// The API server adds the name label, which manifests lack.
	return source.NewLabels(labels.Merge(ns.Labels, nameLabel(ns.Name))), true
})

func nameLabel(namespace string) labels.Set { return labels.Set{corev1.LabelMetadataName: namespace} }

// A namespaceRule says where routes or ListenerSets may come from. The zero
// value admits none.
type namespaceRule struct {
	from     gatewayv1.FromNamespaces
	own      string
	selector labels.Requirements
}

func newNamespaceRule(own string, from gatewayv1.FromNamespaces, selector *metav1.LabelSelector) (namespaceRule, error) {
	rule := namespaceRule{from: from, own: own}
	switch from {
	case gatewayv1.NamespacesFromAll, gatewayv1.NamespacesFromSame, gatewayv1.NamespacesFromNone:
		return rule, nil
	case gatewayv1.NamespacesFromSelector:
		if selector == nil {
			return namespaceRule{}, errors.New("from is Selector, but there is no selector")
		}
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		if err != nil {
			return namespaceRule{}, fmt.Errorf("selector: %w", err)
		}
		rule.selector, _ = parsed.Requirements()
		return rule, nil
	}
	return namespaceRule{}, fmt.Errorf("from is %q, not All, Same or Selector", from)
}

// admits reads the Namespace only for a selector.
func (n *namespaceRule) admits(o *resolve.Object, namespace string) bool {
	if n.from != gatewayv1.NamespacesFromSelector {
		return n.from == gatewayv1.NamespacesFromAll || n.from == gatewayv1.NamespacesFromSame && namespace == n.own
	}
	set, found := namespaces.Get(o, "", namespace)
	if !found {
		set = nameLabel(namespace)
	}
	assumed := false
	for i := range n.selector {
		switch {
		case found || n.selector[i].Key() == corev1.LabelMetadataName:
			if !n.selector[i].Matches(set) {
				return false
			}
		case namespaces.Assumed(o):
			assumed = true
		default:
			// Unknown labels are not absent ones, or NotIn would let in a
			// namespace that is terminating or whose event is still on its way.
			return false
		}
	}
	if assumed {
		o.Findf(source.Note, source.CodeAssumed, "", "Namespace %q is assumed to match %s; add it to the files to check it", namespace, n.selector)
	}
	return true
}

// String describes the namespaces, to follow "from".
func (n *namespaceRule) String() string {
	switch n.from {
	case gatewayv1.NamespacesFromAll:
		return "all namespaces"
	case gatewayv1.NamespacesFromSame:
		return fmt.Sprintf("the namespace %q", n.own)
	case gatewayv1.NamespacesFromSelector:
		return "namespaces labelled " + n.selector.String()
	default:
		return "no namespace"
	}
}
