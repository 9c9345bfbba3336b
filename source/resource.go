package source

import (
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// An Object is a Kubernetes object: a typed one such as *networkingv1.Ingress,
// an *unstructured.Unstructured, or a *metav1.PartialObjectMetadata.
type Object interface {
	metav1.Object
	runtime.Object
}

// A Resource describes a kind that a plugin reads. Package kinds has those of
// Kubernetes and the Gateway API.
type Resource struct {
	Kind Kind
	// Plural is the resource's name in URLs and roles, such as "ingresses".
	Plural string
	// Versions are those that decode into Object, the preferred one first.
	Versions      []string
	ClusterScoped bool
	// Object and List are empty values of the Go types to decode into. If they
	// are nil, objects are unstructured. With *metav1.PartialObjectMetadata and
	// its list, only metadata is fetched.
	Object Object
	List   runtime.Object
	// Fields is a field selector that a source may use to fetch less. The
	// plugin must still cope with objects that it does not select.
	Fields string
	// Inactive asks also for objects that are terminating or that the source's
	// label selector leaves out. Otherwise those count as deleted.
	Inactive bool
	// Optional lets a source go on if it may not read the kind, unless another
	// plugin requires it. The kind is then [Withheld] until the right is granted.
	Optional bool
}

// New returns an empty object to decode into.
func (r Resource) New() Object {
	if r.Object == nil {
		return &unstructured.Unstructured{}
	}
	return r.Object.DeepCopyObject().(Object)
}

// As returns obj as an O. It converts where plugins have asked for one kind in
// different Go types, and otherwise returns obj itself.
func As[O Object](obj Object) (O, error) {
	typed, ok := obj.(O)
	if ok {
		return typed, nil
	}
	typed = reflect.New(reflect.TypeFor[O]().Elem()).Interface().(O)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err == nil {
		if u, ok := Object(typed).(*unstructured.Unstructured); ok {
			u.Object = content
		} else {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(content, typed)
		}
	}
	if err != nil {
		return typed, fmt.Errorf("read as %T: %w", typed, err)
	}
	return typed, nil
}

// A Permission is a right that a plugin needs on an API server, beyond reading
// the resources that it declares.
type Permission struct {
	Group string
	// Resource may name a subresource, as in "httproutes/status".
	Resource string
	Verbs    []string
	// Namespace and Name narrow the right where they are set.
	Namespace string
	Name      string
	// Source names the [Cluster] that the right is needed in, if the feed has
	// several. Empty stands for each of them.
	Source string
}

// A Cluster is a source that reads an API server.
type Cluster interface {
	Source
	// Permissions returns the least rights with which it can deliver these kinds.
	Permissions(watches []Watch) []Permission
}
