package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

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

// Users returns the hash of each user in the data of the Secret.
func (b Basic) Users(data map[string][]byte) (map[string]string, error) {
	entries, key := map[string]string{}, cmp.Or(b.Key, "auth")
	switch {
	case b.KeyPerUser:
		for name, hash := range data {
			entries[name] = string(hash)
		}
		return entries, nil
	case b.AnyKey && len(data) == 1:
		key = slices.Collect(maps.Keys(data))[0]
	case b.AnyKey && len(data["username"]) > 0 && len(data["password"]) > 0:
		return map[string]string{string(data["username"]): "{PLAIN}" + string(data["password"])}, nil
	case b.AnyKey:
		return nil, errors.New("the Secret must have one key, or a username and a password")
	}
	file, ok := data[key]
	if !ok {
		return nil, fmt.Errorf("the Secret has no key %q", key)
	}
	for line := range strings.Lines(strings.TrimPrefix(string(file), "\ufeff")) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		if _, known := entries[name]; !known && name != "" && name[0] != '#' {
			entries[name], _, _ = strings.Cut(rest, ":") // a comment may follow
		}
	}
	return entries, nil
}

// Judge implements [source.Judge]. It knows only of requests without credentials.
func (Basic) Judge(r *source.Request) (status int, known bool) {
	return http.StatusUnauthorized, r.Header.Get("Authorization") == ""
}
