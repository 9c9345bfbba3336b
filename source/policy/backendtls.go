package policy

import (
	"cmp"

	"github.com/routefeed/routefeed/source"
)

// BackendTLS says how one route's proxy and backends know each other, where they
// speak TLS. It is a guard, since without it any backend would be believed.
var BackendTLS = source.NewGuard[Peer]("backend-tls", source.PhaseEdit)

// A Peer has the settings of the handshake.
type Peer struct {
	// Secret has the trusted "ca.crt", and may have a "tls.crt" and "tls.key" to show.
	Secret *Secret `json:"secret,omitempty"`
	// Verify checks the backend's certificate against the Secret and for Name.
	Verify bool   `json:"verify,omitempty"`
	Name   string `json:"name,omitempty"`
	// CAs, as PEM, are trusted in place of the Secret's. AnyName then accepts every
	// certificate that they have signed.
	CAs     string `json:"cas,omitempty"`
	AnyName bool   `json:"anyName,omitempty"`
	// SendName sends Name as SNI.
	SendName bool `json:"sendName,omitempty"`
}

// String implements [fmt.Stringer].
func (p Peer) String() string {
	if p.Verify && p.AnyName {
		return "verify the backend against a CA"
	}
	if p.Verify {
		return "verify that the backend is " + p.Name
	}
	return "TLS settings for the backend, which is not verified"
}

// Validate implements [source.Validator].
func (p Peer) Validate() (err error) {
	if p.Secret != nil {
		err = p.Secret.validate()
	}
	return cmp.Or(err, check(!p.Verify || (p.Secret != nil || p.CAs != "") && (p.Name != "" || p.AnyName), "verify", "it takes a secret or cas, and a name or anyName"))
}

// SecretRefs implements [source.SecretUser].
func (p Peer) SecretRefs() []source.SecretRef {
	if p.Secret == nil {
		return nil
	}
	return p.Secret.refs()
}
