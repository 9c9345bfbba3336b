// Package jwt is a guard that lets in only the requests with a valid JSON Web
// Token. It takes three things: a type, an input and a handler.
package jwt

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
	josejwt "github.com/go-jose/go-jose/v4/jwt"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/policies"
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source"
)

// Guard is the type of the policy.
var Guard = source.NewGuard[Rule]("example.com/jwt", source.PhaseLogin)

// A Rule says which tokens are good. It is also the spec of a JWTPolicy.
type Rule struct {
	Issuer   string `json:"issuer"`
	Audience string `json:"audience"`
	// Keys are the issuer's public keys, as in a JWK set.
	Keys []jose.JSONWebKey `json:"keys"`
}

func (r Rule) String() string { return fmt.Sprintf("a JWT from %s for %s", r.Issuer, r.Audience) }

// Validate takes no private or shared key, since a policy is shown and published.
func (r Rule) Validate() error {
	switch {
	case r.Issuer == "" || r.Audience == "":
		return errors.New("set both issuer and audience")
	case len(r.Keys) == 0 || slices.ContainsFunc(r.Keys, func(k jose.JSONWebKey) bool { return !k.IsPublic() }):
		return errors.New("keys: list at least one, and only public ones")
	}
	return nil
}

// Input reads JWTPolicy objects, which apply by an extensionRef or by their targetRefs.
func Input() resolve.Resolver {
	kind := source.Kind{Group: "example.com", Kind: "JWTPolicy"}
	return policies.Of("jwt", source.Resource{Kind: kind, Plural: "jwtpolicies", Versions: []string{"v1"}}, Guard)
}

// Handler checks the bearer token, and tells the backend its subject in X-User.
func Handler() handler.Handler {
	return handler.New(Guard, func(_ context.Context, rule Rule, _ *handler.Setup) (handler.Middleware, error) {
		return func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				subject, ok := rule.subjectOf(r.Header.Get("Authorization"))
				if !ok {
					w.Header().Set("WWW-Authenticate", "Bearer")
					handler.Refuse(w, r, http.StatusUnauthorized, "a valid bearer token is needed")
					return
				}
				handler.SetHeader(r, "X-User", subject)
				next.ServeHTTP(w, r)
			})
		}, nil
	})
}

var algorithms = []jose.SignatureAlgorithm{jose.RS256, jose.PS256, jose.ES256, jose.ES384, jose.EdDSA}

func (r Rule) subjectOf(authorization string) (string, bool) {
	scheme, text, _ := strings.Cut(authorization, " ")
	token, err := josejwt.ParseSigned(text, algorithms)
	if err != nil || !strings.EqualFold(scheme, "Bearer") {
		return "", false
	}
	for _, key := range r.Keys {
		var claims josejwt.Claims
		if token.Claims(key, &claims) == nil {
			err := claims.Validate(josejwt.Expected{Issuer: r.Issuer, AnyAudience: []string{r.Audience}})
			return claims.Subject, err == nil && claims.Expiry != nil
		}
	}
	return "", false
}
