// Package secrets loads the Secrets that policies refer to, for the handlers of
// this process. A proxy brings it if one of its handlers needs that.
//
// Without the right to list and watch Secrets, only the guards that need one refuse.
// Their data reaches no log, no report and no other process.
package secrets

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/grant"
	"github.com/routefeed/routefeed/resolve/internal/issued"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// Helm's releases are large, and tokens are no policy's business.
var secrets = resolve.NewInput(kinds.Optional(kinds.Secret), func(s *corev1.Secret) (source.SecretData, bool) {
	return source.NewSecretData(s.Data), s.Type != "helm.sh/release.v1" && s.Type != corev1.SecretTypeServiceAccountToken
})

// New returns the resolver named "secrets".
func New() resolve.Resolver { return newResolver(false) }

// ForManifests is [New] for objects that have yet to be applied. It takes a Secret for good
// if an ExternalSecret, a SealedSecret or a Certificate stands for it. Do not serve traffic with it.
func ForManifests() resolve.Resolver { return newResolver(true) }

func newResolver(unapplied bool) resolve.Resolver {
	inputs := []resolve.Dependency{secrets, grant.Input()}
	if unapplied {
		inputs = append(inputs, issued.Inputs()...)
	}
	return resolve.New(resolve.Description{
		Name:   "secrets",
		Stage:  resolve.StageFinish + 5, // once all policies are attached
		Inputs: inputs,
	}, func(o *resolve.Object) error { return load(o, unapplied) })
}

func load(o *resolve.Object, unapplied bool) error {
	if selection.Excluded(o) {
		return nil
	}
	grant.CheckSecrets(o)                    // a policy may have come after the resolver "grant", or the feed may lack that
	examined := map[string]*source.Problem{} // by the policy's meaning, which the object's routes mostly share
	for s, p := range o.Secrets() {
		if s.Invalid != nil {
			continue
		}
		if data, found := secrets.Get(o, s.Namespace, s.Name); found {
			problem, known := examined[p.Meaning()]
			if !known {
				problem = report(o, s, p, data)
				examined[p.Meaning()] = problem
			}
			s.Data, s.Invalid = data, problem
			continue
		}
		if secrets.Assumed(o) || unapplied && issued.Has(o, s.Namespace, s.Name) {
			o.Findf(source.Note, source.CodeAssumed, s.Field, "Secret %s/%s is assumed to exist; add it to the files to check it", s.Namespace, s.Name)
			continue
		}
		s.Invalid = &source.Problem{Code: source.CodeMissingSecret,
			Message: fmt.Sprintf("Secret %s/%s does not exist; create it or correct the name", s.Namespace, s.Name)}
		if secrets.Withheld(o, s.Namespace) {
			s.Invalid.Message = fmt.Sprintf("Secret %s/%s may not be read, so the policy that needs it refuses; grant the right to list and watch Secrets", s.Namespace, s.Name)
		}
		o.Findf(source.Error, s.Invalid.Code, s.Field, "%s", s.Invalid.Message).Reason = string(gatewayv1.RouteReasonBackendNotFound)
	}
	return nil
}

// report returns the problem of a Secret that exists, or nil.
func report(o *resolve.Object, s *source.PolicySecret, p *source.Policy, data source.SecretData) *source.Problem {
	lockedOut, err := examine(p, data.Reveal())
	if err != nil {
		problem := &source.Problem{Code: source.CodeMissingSecret, Message: fmt.Sprintf("Secret %s/%s cannot be used: %v", s.Namespace, s.Name, err)}
		o.Findf(source.Error, problem.Code, s.Field, "%s", problem.Message).Reason = string(gatewayv1.RouteReasonBackendNotFound)
		return problem
	}
	if lockedOut > 0 {
		o.Findf(source.Warning, source.CodeUnsupported, s.Field,
			"%d of the users in Secret %s/%s cannot log in, since DES hashes are not supported; make them anew with htpasswd -B", lockedOut, s.Namespace, s.Name)
	}
	return nil
}
