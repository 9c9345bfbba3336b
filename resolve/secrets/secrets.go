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
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// Helm's releases are large, and tokens are no policy's business.
var secrets = resolve.NewInput(kinds.Optional(kinds.Secret), func(s *corev1.Secret) (source.SecretData, bool) {
	return source.NewSecretData(s.Data), s.Type != "helm.sh/release.v1" && s.Type != corev1.SecretTypeServiceAccountToken
})

// New returns the resolver named "secrets".
func New() resolve.Resolver {
	return resolve.New(resolve.Description{
		Name:   "secrets",
		Stage:  resolve.StageFinish + 5, // once all policies are attached
		Inputs: []resolve.Dependency{secrets, grant.Input()},
	}, load)
}

func load(o *resolve.Object) error {
	if selection.Excluded(o) {
		return nil
	}
	grant.CheckSecrets(o) // a policy may have come after the resolver "grant", or the feed may lack that
	for s := range o.Secrets() {
		if s.Invalid != nil {
			continue
		}
		if data, found := secrets.Get(o, s.Namespace, s.Name); found {
			s.Data = data
			continue
		}
		if secrets.Assumed(o) {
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
