package policy

import (
	"cmp"
	"strings"

	"github.com/routefeed/routefeed/source"
)

// AnyLogin admits a request that any one of several checks admits.
var AnyLogin = source.NewGuard[AnyOf]("any-of", source.PhaseLogin)

// AnyOf has the checks, which are tried in this order. If all refuse, a 401 comes
// before a 403.
type AnyOf struct {
	Addresses *Addresses `json:"addresses,omitempty"`
	Basic     *Basic     `json:"basicLogin,omitempty"`
	External  *External  `json:"externalLogin,omitempty"`
}

// String implements [fmt.Stringer].
func (a AnyOf) String() string {
	var words []string
	if a.Addresses != nil {
		words = append(words, a.Addresses.String())
	}
	if a.Basic != nil {
		words = append(words, a.Basic.String())
	}
	if a.External != nil {
		words = append(words, a.External.String())
	}
	return "any of: " + strings.Join(words, "; ")
}

// Validate implements [source.Validator].
func (a AnyOf) Validate() error {
	return cmp.Or(check(a != AnyOf{}, "anyOf", "name at least one check"),
		validateIfSet("addresses", a.Addresses), validateIfSet("basicLogin", a.Basic), validateIfSet("externalLogin", a.External))
}

func validateIfSet[T source.Validator](field string, value *T) error {
	if value == nil {
		return nil
	}
	return in(field, (*value).Validate())
}

// SecretRefs implements [source.SecretUser].
func (a AnyOf) SecretRefs() []source.SecretRef {
	if a.Basic == nil {
		return nil
	}
	return a.Basic.SecretRefs()
}

// ServiceRefs implements [source.ServiceUser].
func (a AnyOf) ServiceRefs() []source.Target {
	if a.External == nil {
		return nil
	}
	return a.External.ServiceRefs()
}

// Judge implements [source.Judge].
func (a AnyOf) Judge(r *source.Request) (status int, known bool) {
	if a.Addresses != nil {
		if status, known = a.Addresses.Judge(r); status == 0 || !known {
			return status, known
		}
	}
	if a.Basic != nil {
		status, known = a.Basic.Judge(r)
	}
	return status, known && a.External == nil
}
