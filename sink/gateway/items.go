package gateway

import (
	"crypto/x509"

	"github.com/routefeed/routefeed/source"
)

// These items carry keys from the resolver to the sink. They have no exported
// field, so another sink that asked for them could read nothing.
const (
	listenerItem source.ItemType = "socket"
	hostKeyItem  source.ItemType = "certificate"
	heldHostItem source.ItemType = "host"
	ownKeyItem   source.ItemType = "client-certificate"
)

// A listener is a Gateway's listener on one address, or the one for Ingresses.
type listener struct {
	socketID
	// gateway is zero for Ingresses.
	gateway  source.Ref
	hostname string
	pairs    []*keyPair
	// clientCAs is nil unless clients are asked for a certificate.
	clientCAs     []*x509.Certificate
	allowInsecure bool
	// yields leaves the hosts that nobody claims to Ingresses on the same port.
	yields bool
	// stream marks one for TLS, TCP or UDP routes.
	stream, passthrough bool
}

func (*listener) ItemType() source.ItemType { return listenerItem }

func (l *listener) ItemID() string {
	if l.forIngresses() {
		return source.JoinID(l.address.String())
	}
	if l.raw == source.ProtocolUDP {
		return source.JoinID(l.address.String(), "", "UDP")
	}
	return source.JoinID(l.address.String(), l.hostname)
}

func (l *listener) forIngresses() bool { return l.gateway == source.Ref{} }

// usable is false for a listener that only keeps others from its hostname.
func (l *listener) usable() bool {
	return !l.secure || l.passthrough || l.forIngresses() || len(l.pairs) > 0
}

// A hostKey is the certificate for a host of Ingresses. The oldest one wins.
type hostKey struct {
	host string
	pair *keyPair
	// joint marks the winner's pair with another kind of key added.
	joint bool
}

func (*hostKey) ItemType() source.ItemType { return hostKeyItem }

func (k *hostKey) ItemID() string {
	if k.joint {
		return "with another kind of key for " + k.host
	}
	return "for " + k.host
}

// A heldHost is a host on the ports of Ingresses that those have, or else a route
// on a listener without a hostname.
type heldHost struct {
	host        string
	byIngresses bool
}

func (*heldHost) ItemType() source.ItemType { return heldHostItem }

func (h *heldHost) ItemID() string {
	if h.byIngresses {
		return h.host + " of Ingresses"
	}
	return h.host + " of routes"
}

// An ownKey is the certificate that a Gateway shows to backends.
type ownKey struct {
	gateway source.Ref
	pair    *keyPair
}

func (*ownKey) ItemType() source.ItemType { return ownKeyItem }
func (k *ownKey) ItemID() string          { return k.gateway.ID() }
