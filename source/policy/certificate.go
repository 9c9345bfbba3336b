package policy

import (
	"cmp"
	"regexp"

	"github.com/routefeed/routefeed/source"
)

// ClientCertificate asks for a certificate, and answers 400 without a good one. It
// takes a proxy that ends TLS itself.
var ClientCertificate = source.NewGuard[Certificate]("client-certificate", source.PhaseAddress)

// Certificate checks the client's against a Secret's "ca.crt" and, if it has one,
// its "ca.crl". The backend learns the result from the headers Ssl-Client-Verify,
// Ssl-Client-Subject-Dn and Ssl-Client-Issuer-Dn.
type Certificate struct {
	Secret Secret `json:"secret"`
	// Optional admits a client without a certificate, and Unverified also one with a bad one.
	Optional   bool `json:"optional,omitempty"`
	Unverified bool `json:"unverified,omitempty"`
	// Depth is the most intermediate certificates that a chain may have.
	Depth int `json:"depth,omitempty"`
	// Subject is an RE2 pattern to find in the subject, as RFC 2253 writes it. Others get 403.
	Subject string `json:"subject,omitempty"`
	// ErrorPage, if set, is where a client without a good certificate is redirected to.
	ErrorPage string `json:"errorPage,omitempty"`
	// Forward also gives the backend the certificate, as escaped PEM in Ssl-Client-Cert.
	Forward bool `json:"forward,omitempty"`
}

// String implements [fmt.Stringer].
func (c Certificate) String() string {
	text := "client certificate from the CA of Secret " + c.Secret.Name
	if c.Optional || c.Unverified {
		return "optional " + text
	}
	return text
}

// Validate implements [source.Validator].
func (c Certificate) Validate() error {
	_, err := regexp.Compile(c.Subject)
	return cmp.Or(c.Secret.validate(), in("subject", err), check(c.Depth >= 0, "depth", "use 0 or more"))
}

// SecretRefs implements [source.SecretUser].
func (c Certificate) SecretRefs() []source.SecretRef { return c.Secret.refs() }
