package policy

import (
	"net/http"

	"github.com/routefeed/routefeed/source"
)

// AddressList admits clients by their address, and answers the others with 403.
var AddressList = source.NewGuard[Addresses]("addresses", source.PhaseAddress)

// Addresses admits a client that is not in Deny and, unless Allow is empty, is in Allow.
type Addresses struct {
	Allow Networks `json:"allow,omitzero"`
	Deny  Networks `json:"deny,omitzero"`
}

// String implements [fmt.Stringer].
func (a Addresses) String() string {
	switch {
	case a.Deny.IsZero():
		return "allow only " + a.Allow.String()
	case a.Allow.IsZero():
		return "deny " + a.Deny.String()
	}
	return "allow only " + a.Allow.String() + ", but deny " + a.Deny.String()
}

// Validate implements [source.Validator].
func (a Addresses) Validate() error {
	return check(!a.Allow.IsZero() || !a.Deny.IsZero(), "allow", "list at least one range here or in deny")
}

// Judge implements [source.Judge].
func (a Addresses) Judge(r *source.Request) (status int, known bool) {
	if a.Deny.Contains(r.Client) || !a.Allow.IsZero() && !a.Allow.Contains(r.Client) {
		status = http.StatusForbidden
	}
	return status, r.Client.IsValid()
}
