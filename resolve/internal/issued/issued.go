// Package issued knows the Secrets that files lack, since a controller makes them from another object.
package issued

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// makers find the objects from which a controller makes a Secret, by its ID.
var makers = []*resolve.Index[[]string]{
	makerOf("cert-manager.io", "Certificate", "certificates", []string{"v1", "v1beta1", "v1alpha3", "v1alpha2"}, "spec", "secretName"),
	makerOf("external-secrets.io", "ExternalSecret", "externalsecrets", []string{"v1", "v1beta1", "v1alpha1"}, "spec", "target", "name"),
	makerOf("bitnami.com", "SealedSecret", "sealedsecrets", []string{"v1alpha1"}, "metadata", "name"),
	resolve.NewIndex(resolve.NewAdaptedInput(kinds.Ingress, func(d *source.Draft) (ids []string, ok bool) {
		if len(d.Routes) == 0 || !AsksForCertificates(d.Origin) {
			return nil, false
		}
		for _, tls := range d.Routes[0].TLS {
			ids = append(ids, source.JoinID(d.Origin.Namespace, tls.Secret))
		}
		return ids, true
	}), slices.Clone),
}

func makerOf(group, kind, plural string, versions []string, nameField ...string) *resolve.Index[[]string] {
	r := source.Resource{Kind: source.Kind{Group: group, Kind: kind}, Plural: plural, Versions: versions}
	return resolve.NewIndex(resolve.NewInput(r, func(u *unstructured.Unstructured) ([]string, bool) {
		name, found, _ := unstructured.NestedString(u.Object, nameField...)
		if !found {
			name = u.GetName()
		}
		return []string{source.JoinID(u.GetNamespace(), name)}, true
	}), slices.Clone)
}

// AsksForCertificates reports whether cert-manager issues those that an object names.
func AsksForCertificates(o *source.Origin) bool {
	return o.Annotations.Has("cert-manager.io/issuer") || o.Annotations.Has("cert-manager.io/cluster-issuer") ||
		o.Annotations.Get("kubernetes.io/tls-acme") == "true"
}

// Inputs returns what a resolver that calls [Has] must list among its own.
func Inputs() (inputs []resolve.Dependency) {
	for _, x := range makers {
		inputs = append(inputs, x)
	}
	return inputs
}

// Has reports whether an object stands for the Secret.
func Has(o *resolve.Object, namespace, name string) bool {
	return slices.ContainsFunc(makers, func(x *resolve.Index[[]string]) bool { return x.Has(o, source.JoinID(namespace, name)) })
}
