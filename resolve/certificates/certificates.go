// Package certificates checks that the Secrets of listeners and of Ingress TLS
// entries exist. It reads only their metadata and keeps nothing but names.
//
// It is not a standard resolver, because Kubernetes has no right to list
// Secrets that does not also reveal their data.
package certificates

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/resolve/internal/issued"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const tlsField = "spec.tls"

var secrets = resolve.NewInput(kinds.Metadata(kinds.Secret), func(*metav1.PartialObjectMetadata) (struct{}, bool) {
	return struct{}{}, true
})

// New returns the resolver named "certificates".
func New() resolve.Resolver { return newResolver(false) }

// ForManifests is [New] for objects that have yet to be applied. A Secret is not
// missing then if cert-manager will issue it, or if an ExternalSecret or a
// SealedSecret stands for it.
func ForManifests() resolve.Resolver { return newResolver(true) }

type checker struct{ unapplied bool }

func (c checker) willBeMade(o *resolve.Object, namespace, name string) bool {
	return c.unapplied && (namespace == o.Origin.Namespace && issued.AsksForCertificates(o.Origin) || issued.Has(o, namespace, name))
}

func newResolver(unapplied bool) resolve.Resolver {
	inputs := []resolve.Dependency{secrets}
	if unapplied {
		inputs = append(inputs, issued.Inputs()...)
	}
	return resolve.New(resolve.Description{
		Name:     "certificates",
		Stage:    resolve.StageCheck,
		Inputs:   inputs,
		Subjects: []source.Resource{kinds.Gateway, kinds.ListenerSet},
	}, checker{unapplied}.check)
}

func (c checker) check(o *resolve.Object) error {
	if selection.Excluded(o) {
		return nil
	}
	attach.CheckReferences(o, func(ref attach.Reference) *source.Problem {
		if ref.To.GroupKind() != kinds.Secret.Kind {
			return nil
		}
		return c.find(o, ref.To.Namespace, ref.To.Name, ref.Field)
	})
	if len(o.Routes) == 0 {
		return nil
	}
	// Every route lists all certificates of its object, but for those that the
	// adapter has rejected. The positions are then no longer the object's.
	shifted := slices.ContainsFunc(o.Findings, func(f source.Finding) bool {
		return f.Code == source.CodeInvalid && strings.HasPrefix(f.Field, tlsField)
	})
	for i, tls := range o.Routes[0].TLS {
		if tls.Secret == "" {
			continue // asks for the controller's default certificate
		}
		field := tlsField
		if !shifted {
			field += fmt.Sprintf("[%d].secretName", i)
		}
		if p := c.find(o, o.Origin.Namespace, tls.Secret, field); p != nil {
			// Controllers still serve the routes, with a default certificate.
			o.Findf(source.Warning, p.Code, field, "%s", p.Message).Reason = string(gatewayv1.ListenerReasonInvalidCertificateRef)
		}
	}
	return nil
}

func (c checker) find(o *resolve.Object, namespace, name, field string) *source.Problem {
	if _, found := secrets.Get(o, namespace, name); found || c.willBeMade(o, namespace, name) {
		return nil
	}
	if secrets.Assumed(o) {
		o.Findf(source.Note, source.CodeAssumed, field, "Secret %s/%s is assumed to exist; add it to the files to check it", namespace, name)
		return nil
	}
	return &source.Problem{Code: source.CodeMissingSecret,
		Message: fmt.Sprintf("Secret %s/%s does not exist; create it or correct the name", namespace, name)}
}
