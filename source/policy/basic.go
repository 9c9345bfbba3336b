package policy

import (
	"cmp"
	"net/http"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/source"
)

// BasicLogin asks for a name and a password, and answers 401 without good ones.
var BasicLogin = source.NewGuard[Basic]("basic-login", source.PhaseLogin)

// Basic checks passwords against the hashes in a Secret.
type Basic struct {
	Secret Secret `json:"secret"`
	// Key is that of an htpasswd file in the Secret, by default "auth".
	Key string `json:"key,omitempty"`
	// KeyPerUser says that each key of the Secret is a name, and its value the hash.
	KeyPerUser bool `json:"keyPerUser,omitempty"`
	// AnyKey reads the Secret as Traefik does: its only key is an htpasswd file, or it
	// has one user's "username" and plain "password".
	AnyKey bool   `json:"anyKey,omitempty"`
	Realm  string `json:"realm,omitempty"`
	// KeepHeader lets the backend see the Authorization header.
	KeepHeader bool `json:"keepHeader,omitempty"`
	// UserHeader, if set, tells the backend the user's name.
	UserHeader string `json:"userHeader,omitempty"`
}

// String implements [fmt.Stringer].
func (b Basic) String() string { return "basic login with the users of Secret " + b.Secret.Name }

// Validate implements [source.Validator].
func (b Basic) Validate() error {
	return cmp.Or(b.Secret.validate(),
		check(b.Key == "" || !b.KeyPerUser, "key", "it has no meaning beside keyPerUser; remove one"),
		check(httpguts.ValidHeaderFieldValue(b.Realm), "realm", "remove its control characters"),
		check(b.UserHeader == "" || httpguts.ValidHeaderFieldName(b.UserHeader), "userHeader", "use a header's name"))
}

// SecretRefs implements [source.SecretUser].
func (b Basic) SecretRefs() []source.SecretRef { return b.Secret.refs() }

// Judge implements [source.Judge]. It knows only of requests without credentials.
func (Basic) Judge(r *source.Request) (status int, known bool) {
	return http.StatusUnauthorized, r.Header.Get("Authorization") == ""
}
