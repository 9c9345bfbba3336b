package gateway

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"slices"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/sink/memory"
)

// A door is a listener, ready for requests.
type door struct {
	*listener
	scope memory.Scope
	// tls is nil without TLS, and for a listener that is not usable.
	tls *tls.Config
}

func (k *socket) newDoor(l *listener) *door {
	// The table picks among a Gateway's listeners on a port just as choose does.
	d := &door{listener: l, scope: memory.Scope{
		Ingresses: l.forIngresses(), Source: l.gateway.Source, Namespace: l.gateway.Namespace, Gateway: l.gateway.Name,
		Scheme: "http", Port: int32(l.address.Port()),
	}}
	if l.secure {
		d.scope.Scheme = "https"
	}
	if !l.secure || l.passthrough || !l.usable() {
		return d
	}
	if d.tls = new(tls.Config); !l.stream {
		d.tls.NextProtos = []string{"h2", "http/1.1"}
	}
	if l.forIngresses() {
		d.tls.GetCertificate = k.server.ingressCertificate
	}
	for _, pair := range l.pairs {
		d.tls.Certificates = append(d.tls.Certificates, *pair.certificate)
	}
	if l.clientCAs != nil {
		d.tls.ClientAuth, d.tls.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		if l.allowInsecure {
			d.tls.ClientAuth = tls.RequestClientCert
		}
		for _, ca := range l.clientCAs {
			d.tls.ClientCAs.AddCert(ca)
		}
		// A port's listeners share their tickets, but not their CAs.
		d.tls.SessionTicketsDisabled = true
	}
	return d
}

func (s *Server) ingressCertificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	host := hostOf(hello.ServerName)
	pair, joint := s.hostKeys.find(host, false), s.jointKeys.find(host, false)
	if pair == nil {
		pair, joint = cmp.Or(s.hostKeys.at(defaultHost), s.hostKeys.fallback()), s.jointKeys.fallback()
	}
	if pair == nil {
		return nil, nil // the client learns that the name is unknown
	}
	if joint != nil && joint.certificate == pair.certificate { // or it is a broader host's
		pair = joint
	}
	return pair.choose(hello), nil
}

// choose returns the door for a host, or nil. On a port of Ingresses, open is
// true for a host that neither side has claimed.
func (k *socket) choose(host string) (_ *door, open bool) {
	d, ingresses := cmp.Or(k.gateways.find(host, true), k.gateways.fallback()), k.ingresses.Load()
	if ingresses == nil {
		return d, false
	}
	claimed := 0
	if d != nil {
		claimed = hostname.Specificity(d.hostname)
	}
	if held := k.server.routeHosts.find(host, true); held != nil {
		claimed = max(claimed, hostname.Specificity(held.host))
	}
	// Of two equal wildcards the Ingress's is the older, or it would be gone.
	if held := k.server.ingressHosts.find(host, false); held != nil && hostname.Specificity(held.host) >= claimed || claimed == 0 && (d == nil || d.yields) {
		return ingresses, false
	}
	return d, claimed == 0
}

// configFor returns nil for an unknown name. The port's own config has no
// certificate, so the handshake then fails with the alert for that.
func (k *socket) configFor(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	host := hostOf(hello.ServerName)
	if d, _ := k.choose(host); d != nil && !d.stream {
		return k.tlsFor(d, host), nil
	}
	return nil, nil
}

// ServeHTTP checks each request against the listeners as they are now, because a
// connection outlasts the settings that it was made under.
func (k *socket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host := hostOf(r.Host)
	d, open := k.choose(host)
	switch {
	case d == nil:
		handler.Refuse(w, r, http.StatusNotFound, "no listener serves this host")
	case !k.secure:
		scope := d.scope
		scope.Ingresses = scope.Ingresses || open
		k.server.proxy.ServeIn(scope, w, r)
	case d.stream || !k.leadsTo(hostOf(r.TLS.ServerName), host, d):
		handler.Refuse(w, r, http.StatusMisdirectedRequest, "this connection is for another host")
	case !d.admits(r.TLS):
		w.Header().Set("Connection", "close")
		handler.Refuse(w, r, http.StatusMisdirectedRequest, "the listener's TLS settings have changed; connect again")
	default:
		k.server.proxy.ServeIn(d.scope, w, r)
	}
}

// leadsTo reports whether a connection's server name picks the same listener as
// the request's host, whose door is d. It may be at a newer version of it.
func (k *socket) leadsTo(serverName, host string, d *door) bool {
	if serverName == host {
		return true
	}
	other, _ := k.choose(serverName)
	return other != nil && other.gateway == d.gateway && other.hostname == d.hostname
}

// admits reports whether the connection's handshake would still succeed.
func (d *door) admits(state *tls.ConnectionState) bool {
	if d.clientCAs == nil || d.allowInsecure {
		return d.usable()
	}
	return d.usable() && slices.ContainsFunc(state.VerifiedChains, func(chain []*x509.Certificate) bool {
		return slices.ContainsFunc(d.clientCAs, chain[len(chain)-1].Equal)
	})
}
