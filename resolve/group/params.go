package group

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/routefeed/routefeed/internal/spelling"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/resolve/internal/written"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// classParams describes IngressClassParams.
var classParams = source.Resource{
	Kind:          source.Kind{Group: "elbv2.k8s.aws", Kind: "IngressClassParams"},
	Plural:        "ingressclassparams",
	Versions:      []string{"v1beta1"},
	ClusterScoped: true,
}

const (
	classField = "spec.ingressClassName"
)

var (
	paramsNames = resolve.NewInput(kinds.IngressClass, paramsName)
	allParams   = resolve.NewInput(classParams, readParams)
)

const awsController = "ingress.k8s.aws/alb"

// A reference is what an IngressClass's parameters name.
type reference struct {
	name string
	// mistyped is true if they are not of the kind that they should be.
	mistyped bool
}

// paramsName leaves out a class whose parameters are plainly another controller's.
func paramsName(c *networkingv1.IngressClass) (reference, bool) {
	p := c.Spec.Parameters
	if p == nil {
		return reference{}, false
	}
	kind := source.Kind{Group: ptr.Deref(p.APIGroup, ""), Kind: p.Kind}
	meant := c.Spec.Controller == awsController || strings.HasPrefix(kind.Group, "elbv2") || spelling.Near(kind.Group, classParams.Kind.Group, 2) ||
		kind.Group == "" && spelling.Near(kind.Kind, classParams.Kind.Kind, 2)
	return reference{p.Name, kind != classParams.Kind}, meant
}

type params struct {
	group      string
	namespaces labels.Requirements
	problem    string
}

func readParams(u *unstructured.Unstructured) (params, bool) {
	var object struct {
		Spec struct {
			Group *struct {
				Name string `json:"name"`
			} `json:"group"`
			NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
		} `json:"spec"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &object); err != nil {
		return params{problem: "spec: " + err.Error()}, true
	}
	if field := misspelt(u.Object); field != "" {
		return params{problem: field + ": unknown field; check its spelling and indentation"}, true
	}
	var p params
	if group := object.Spec.Group; group != nil {
		if p.group = group.Name; !written.IsGroupName(p.group) {
			return params{problem: fmt.Sprintf("spec.group.name: %q is no group name; %s", p.group, nameRule)}, true
		}
	}
	if selector := object.Spec.NamespaceSelector; selector != nil {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		if err != nil {
			return params{problem: "spec.namespaceSelector: " + err.Error()}, true
		}
		p.namespaces, _ = parsed.Requirements()
	}
	return p, true
}

// misspelt returns a field that was meant for the namespace selector, which would
// otherwise admit every namespace. Files can have one; a server prunes it.
func misspelt(object map[string]any) string {
	const key = "namespaceSelector"
	spec, _ := object["spec"].(map[string]any)
	selector, _ := spec[key].(map[string]any)
	ofSelector := func(name string) bool { return name == "matchLabels" || name == "matchExpressions" }
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if spelling.Near(name, key, 3) || name != "spec" && spelling.Near(name, "spec", 1) {
			return name
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec)) {
		if name != key && spelling.Near(name, key, 3) || ofSelector(name) {
			return "spec." + name
		}
	}
	for _, name := range slices.Sorted(maps.Keys(selector)) {
		if !ofSelector(name) {
			return "spec." + key + "." + name
		}
	}
	return ""
}

// groupOfClass returns the group that the class's parameters name, if any. It
// reports false if they keep the Ingress out.
func (r *resolver) groupOfClass(o *resolve.Object, class string) (string, bool) {
	if r.noParams || class == "" || !r.enforceParams && o.Origin.Annotations.Get(source.ClassAnnotation) == class {
		return "", true
	}
	ref, ok := paramsNames.Get(o, "", class)
	if !ok {
		return "", true
	}
	if ref.mistyped {
		reject(o, source.CodeNotAttached, classField, "the parameters of the class %q are of an unknown kind; give them the apiGroup %s and the kind %s",
			class, classParams.Kind.Group, classParams.Kind.Kind)
		return "", false
	}
	name := ref.name
	p, found := allParams.Get(o, "", name)
	switch {
	case !found && allParams.Assumed(o):
		o.Findf(source.Note, source.CodeAssumed, classField,
			"IngressClassParams %q is assumed to admit this Ingress and to name no group; add it to the files to check it", name)
	case !found:
		reject(o, source.CodeNotAttached, classField, "IngressClassParams %q of the class %q does not exist; create it", name, class)
		return "", false
	case p.problem != "":
		reject(o, source.CodeNotAttached, classField, "IngressClassParams %q of the class %q is invalid: %s", name, class, p.problem)
		return "", false
	case len(p.namespaces) > 0 && !selection.NamespaceMatches(o, o.Origin.Namespace, p.namespaces):
		reject(o, source.CodeNotAttached, classField,
			"IngressClassParams %q admits only namespaces labelled %s; label the Namespace or name another class", name, p.namespaces)
		return "", false
	}
	return p.group, true
}
