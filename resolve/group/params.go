package group

import (
	"fmt"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/selection"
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

// paramsName leaves out a class whose parameters are of another kind.
func paramsName(c *networkingv1.IngressClass) (string, bool) {
	p := c.Spec.Parameters
	if p == nil || p.APIGroup == nil || (source.Kind{Group: *p.APIGroup, Kind: p.Kind}) != classParams.Kind {
		return "", false
	}
	return p.Name, true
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
	var p params
	if group := object.Spec.Group; group != nil {
		if p.group = group.Name; !validName(p.group) {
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

// groupOfClass returns the group that the class's parameters name, if any. It
// reports false if they keep the Ingress out.
func (r *resolver) groupOfClass(o *resolve.Object, class string) (string, bool) {
	if r.noParams || class == "" || !r.enforceParams && o.Origin.Annotations.Get(source.ClassAnnotation) == class {
		return "", true
	}
	name, ok := paramsNames.Get(o, "", class)
	if !ok {
		return "", true
	}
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
