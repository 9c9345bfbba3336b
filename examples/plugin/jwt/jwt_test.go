package jwt_test

import (
	"crypto/ed25519"
	"net/http"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	josejwt "github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/routefeed-plugin/jwt"

	"github.com/routefeed/routefeed/sink/handler/handlertest"
	"github.com/routefeed/routefeed/source"
)

func TestOnlyAGoodTokenPasses(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	_, stranger, _ := ed25519.GenerateKey(nil)
	bearer := func(key ed25519.PrivateKey, issuer, audience string, expiry time.Time) func(*http.Request) {
		signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, nil)
		require.NoError(t, err)
		token, err := josejwt.Signed(signer).Claims(josejwt.Claims{Issuer: issuer, Audience: []string{audience}, Expiry: josejwt.NewNumericDate(expiry)}).Serialize()
		require.NoError(t, err)
		return func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+token) }
	}
	later := time.Now().Add(time.Hour)
	for name, bad := range map[string]func(*http.Request){
		"none":             nil,
		"another key":      bearer(stranger, "login", "shop", later),
		"another issuer":   bearer(private, "other", "shop", later),
		"another audience": bearer(private, "login", "other", later),
		"expired":          bearer(private, "login", "shop", time.Now().Add(-time.Hour)),
		"for ever":         bearer(private, "login", "shop", time.Time{}),
	} {
		t.Run(name, func(t *testing.T) {
			handlertest.Run(t, handlertest.Subject{
				Handler: jwt.Handler(), Admit: bearer(private, "login", "shop", later), Reject: bad,
				Policy: jwt.Guard.Filter(source.Extension{Kind: "JWTPolicy"}, jwt.Rule{Issuer: "login", Audience: "shop", Keys: []jose.JSONWebKey{{Key: public}}}),
			})
		})
	}
}

func TestAPrivateKeyIsNeverPublished(t *testing.T) {
	_, private, _ := ed25519.GenerateKey(nil)
	f := jwt.Guard.Filter(source.Extension{}, jwt.Rule{Issuer: "login", Audience: "shop", Keys: []jose.JSONWebKey{{Key: private}}})
	assert.NotNil(t, f.Policy.Invalid)
	assert.Empty(t, f.Policy.Value)
}
