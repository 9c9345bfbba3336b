package render

import (
	"encoding/json"
	"maps"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/source"
)

// A mark is the annotation markPrefix+owner. That is a stored format, and the
// version in the key makes any other version's Ingresses foreign.
const (
	anyMark    = "routefeed/render-"
	markPrefix = anyMark + "v1."
)

// A mark says whose an Ingress is, and which of its shared fields are ours.
type mark struct {
	Parent      parent   `json:"parent"`
	Class       bool     `json:"class,omitempty"`
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	// Scopes stand for the settings of the narrowed feeds that have rendered it.
	Scopes []kubewrite.Stamp `json:"scopes,omitempty"`
}

// A parent is the object that an Ingress in the same namespace is rendered from.
// It has no UID, so that one restored from a backup keeps its Ingress.
type parent struct {
	source.Kind
	Name string `json:"name"`
}

func (p parent) String() string { return p.Kind.Kind + " " + p.Name }

func parentOf(ref *metav1.OwnerReference) parent {
	group := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group
	return parent{source.Kind{Group: group, Kind: ref.Kind}, ref.Name}
}

// markOf returns the Ingress's mark, and whether the Ingress is ours: it has
// the mark, and no other controller has taken it over.
func (r *Renderer) markOf(ing *networkingv1.Ingress) (m mark, ours bool) {
	text, ok := ing.Annotations[markPrefix+r.owner]
	if !ok || json.Unmarshal([]byte(text), &m) != nil || m.Parent.Name == "" {
		return mark{}, false
	}
	controller := metav1.GetControllerOfNoCopy(ing)
	return m, controller == nil || parentOf(controller) == m.Parent
}

// merge makes ing what want says, and keeps what others have added.
func (r *Renderer) merge(ing *networkingv1.Ingress, j *job) {
	want := j.Want
	old, _ := r.markOf(ing)
	controller := want.OwnerReferences[0]
	next, _ := json.Marshal(mark{ // cannot fail
		Parent: parentOf(&controller), Class: want.Spec.IngressClassName != nil,
		Labels: slices.Sorted(maps.Keys(want.Labels)), Annotations: slices.Sorted(maps.Keys(want.Annotations)),
		Scopes: j.Stamp.AddTo(old.Scopes),
	})
	ing.Labels = replace(ing.Labels, old.Labels, want.Labels)
	ing.Annotations = replace(ing.Annotations, old.Annotations, want.Annotations)
	ing.Annotations[markPrefix+r.owner] = string(next)

	class := ing.Spec.IngressClassName
	ing.Spec = *want.Spec.DeepCopy()
	if ing.Spec.IngressClassName == nil && !old.Class && want.Annotations[source.ClassAnnotation] == "" {
		ing.Spec.IngressClassName = class // the API server fills in the default class
	}

	isParent := func(ref metav1.OwnerReference) bool { return parentOf(&ref) == parentOf(&controller) }
	if i := slices.IndexFunc(ing.OwnerReferences, isParent); i >= 0 {
		ing.OwnerReferences[i] = controller
	} else {
		ing.OwnerReferences = append(ing.OwnerReferences, controller)
	}
}

// replace returns current without the keys that were ours, and with want.
func replace(current map[string]string, ours []string, want map[string]string) map[string]string {
	next := make(map[string]string, len(current)+len(want))
	maps.Copy(next, current)
	for _, key := range ours {
		delete(next, key)
	}
	maps.Copy(next, want)
	return next
}
