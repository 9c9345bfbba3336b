package reach

import (
	"github.com/routefeed/routefeed/source"
)

// TrustAttachment is the slot of a backend whose endpoints must be reached over TLS.
var TrustAttachment = source.NewAttachment[Trust]("backendTLS")

// Trust says how to authenticate the endpoints of one backend.
type Trust struct {
	// Origin is the object that asks for it, such as a BackendTLSPolicy.
	Origin source.Ref `json:"origin"`
	// Hostname is sent as SNI. The certificate must be valid for it, unless
	// DNSNames or URIs are set.
	Hostname string `json:"hostname"`
	// DNSNames and URIs are subject alternative names. The certificate must
	// have at least one of them.
	DNSNames []string `json:"dnsNames,omitempty"`
	URIs     []string `json:"uris,omitempty"`
	// CAs holds the trusted certificates as PEM, and nothing else. SystemCAs
	// trusts those of the machine instead.
	CAs       string `json:"cas,omitempty"`
	SystemCAs bool   `json:"systemCAs,omitempty"`
	// Invalid says why the policy cannot be followed. Requests to the backend
	// must then fail, never go out in the clear or unchecked.
	Invalid *source.Problem `json:"invalid,omitempty"`
}
