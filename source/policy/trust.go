package policy

import (
	"github.com/routefeed/routefeed/source"
)

// TrustedProxies names the peers whose word on the client counts for a route,
// beside those that the proxy itself trusts. It runs before all other policies.
var TrustedProxies = source.NewTuning[Trust]("trusted-proxies", source.PhaseClient)

// Trust says whom to believe, and what.
type Trust struct {
	Peers Networks `json:"peers"`
	// Header lists the addresses that a request has come by, such as X-Forwarded-For.
	// The client is the last that is not in Peers.
	Header string `json:"header"`
	// AddressOnly believes neither X-Forwarded-Proto nor X-Forwarded-Host.
	AddressOnly bool `json:"addressOnly,omitempty"`
	// KeepChain passes on all of X-Forwarded-For. Otherwise that names just the client.
	KeepChain bool `json:"keepChain,omitempty"`
}

// String implements [fmt.Stringer].
func (t Trust) String() string { return "believe " + t.Header + " from " + t.Peers.String() }

// Validate implements [source.Validator].
func (t Trust) Validate() error { return checkHeaderNames("header", t.Header) }
