package attach

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/selection"
)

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
	return selection.NamespaceMatches(o, namespace, n.selector)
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
