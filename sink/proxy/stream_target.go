package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"

	"github.com/routefeed/routefeed/internal/relay"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
	"github.com/routefeed/routefeed/source/reach"
)

// maxStreamDials is how many endpoints a connection tries. Nothing has been sent
// by then, so trying another is always safe.
const maxStreamDials = 3

var (
	errKeptOut         = errors.New("a guard keeps the client out")
	errClientHandshake = errors.New("the client's TLS handshake has failed")
)

// StreamPolicies returns the types of policy that a [StreamServer] applies. Any
// other guard refuses every connection.
func StreamPolicies() []string { return []string{policy.AddressList.Name} }

// admit draws a target for a client, notes it in the trip, and returns its backend.
func (p *Proxy) admit(route *source.StreamRoute, client netip.Addr, t *trip) (*source.Backend, error) {
	if route == nil {
		return nil, errNoStreamRoute
	}
	if t.target = draw(route.Targets); route.Barrier(t.target, client, policy.OnStreams) != nil {
		return nil, errKeptOut
	}
	return p.streamBackend(route, t.target)
}

func (p *Proxy) streamBackend(route *source.StreamRoute, t *source.Target) (*source.Backend, error) {
	if t == nil || t.Weight == 0 || t.Invalid != nil || t.Type != source.TargetService && (t.Type != source.TargetExternalName || !p.externalNames) {
		return nil, errBadTarget
	}
	if backend, ok := p.table.StreamBackend(route, t); ok {
		return backend, nil
	}
	return nil, errNoEndpoint
}

// aim notes an endpoint, whose address lacks the port if it is an external name.
func (t *trip) aim(b *source.Backend, address string) {
	t.tries++
	if t.endpoint = address; b.ExternalName != "" {
		t.endpoint = net.JoinHostPort(address, strconv.Itoa(int(t.target.Port)))
	}
}

// pickForDatagrams keeps no pool, since a TCP port of the same number may have one.
func (p *Proxy) pickForDatagrams(b *source.Backend, t *trip) error {
	addresses := p.addressesOf(b)
	if len(addresses) == 0 {
		return errNoEndpoint
	}
	t.aim(b, addresses[rand.IntN(len(addresses))])
	return nil
}

// dialStream connects a client to the backend's endpoints in turn.
func (p *Proxy) dialStream(ctx context.Context, b *source.Backend, client net.Conn, t *trip) (net.Conn, error) {
	config, err := p.streamTLS(t.route, b)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadTLS, err)
	}
	pool := p.poolOf(b)
	first := pool.turn.Add(1)
	err = errNoEndpoint
	for i := range uint64(min(len(pool.endpoints), maxStreamDials)) {
		t.aim(b, pool.endpoints[(first+i)%uint64(len(pool.endpoints))].address)
		var conn net.Conn
		if conn, err = p.dialEndpoint(ctx, "tcp", b, t.endpoint); err == nil {
			return greet(ctx, new(relay.NewSocket(conn)), client, t.route.SendProxy, config)
		}
	}
	return nil, err
}

func (p *Proxy) dialEndpoint(ctx context.Context, network string, b *source.Backend, address string) (net.Conn, error) {
	if b.ExternalName == "" {
		return p.connect(ctx, network, address)
	}
	return p.connectOutside(ctx, network, address)
}

// streamTLS returns nil unless the proxy is to encrypt. A BackendTLSPolicy counts
// only where the proxy has ended the client's TLS: elsewhere the bytes are the client's own.
func (p *Proxy) streamTLS(route *source.StreamRoute, b *source.Backend) (*tls.Config, error) {
	trust, ok := reach.TrustAttachment.Get(b.Attachments)
	if !ok || !route.Terminates() {
		return nil, nil
	}
	config, err := trust.ClientConfig()
	if err != nil || p.clientCertificate == nil {
		return config, err
	}
	certificate, err := p.clientCertificate(route.Values())
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return cmp.Or(certificate, &tls.Certificate{}), nil
	}
	return config, err
}

// greet says to an endpoint what comes before the client's bytes.
func greet(ctx context.Context, conn, client net.Conn, sendProxy bool, config *tls.Config) (_ net.Conn, err error) {
	if sendProxy {
		_, err = io.WriteString(conn, proxyHeader(addressOf(client.RemoteAddr()), addressOf(client.LocalAddr())))
	}
	if err == nil && config != nil {
		ctx, cancel := context.WithTimeout(ctx, 2*defaultConnectTimeout)
		defer cancel()
		secure := tls.Client(conn, config)
		conn, err = secure, secure.HandshakeContext(ctx)
	}
	if err != nil {
		_ = conn.Close()
		return nil, dialError{err}
	}
	return conn, nil
}

func proxyHeader(from, to netip.AddrPort) string {
	family, source, destination := "TCP4", from.Addr(), to.Addr()
	if !source.Is4() || !destination.Is4() {
		family, source, destination = "TCP6", netip.AddrFrom16(source.As16()), netip.AddrFrom16(destination.As16())
	}
	return fmt.Sprintf("PROXY %s %s %s %d %d\r\n", family, source, destination, from.Port(), to.Port())
}
