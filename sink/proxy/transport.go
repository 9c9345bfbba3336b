package proxy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/routefeed/routefeed/internal/outside"
	"github.com/routefeed/routefeed/internal/relay"
	"github.com/routefeed/routefeed/sink/proxy/internal/h2"
	"github.com/routefeed/routefeed/sink/proxy/internal/http1"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

const defaultConnectTimeout = 5 * time.Second

// A dialError is a failure before any of the request was sent.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

// A transport speaks one version of HTTP to backends.
type transport interface {
	http.RoundTripper
	Send(*http.Request, http1.Options) (*http.Response, error)
	CloseIdleConnections()
}

// newTransport returns one for endpoints, or else for the hosts of ExternalNames.
// The two share no connection, since only the latter's addresses are checked.
func (p *Proxy) newTransport(config *tls.Config, http2, external bool) transport {
	dial := p.connect
	if external {
		dial = p.connectOutside
	}
	client := &http1.Client{Dial: dial, TLS: config, MaxIdle: p.idleConnections}
	if http2 {
		return h2.NewClient(client)
	}
	return client
}

func (p *Proxy) connect(ctx context.Context, network, address string) (net.Conn, error) {
	return connectWith(ctx, p.dial, network, address)
}

func (p *Proxy) connectOutside(ctx context.Context, network, address string) (net.Conn, error) {
	return connectWith(ctx, p.dialOutside, network, address)
}

func connectWith(ctx context.Context, dial outside.DialFunc, network, address string) (net.Conn, error) {
	limit, _ := ctx.Value(connectTimeoutKey{}).(time.Duration)
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(limit, defaultConnectTimeout))
	defer cancel()
	conn, err := dial(ctx, network, address)
	if err != nil {
		return nil, dialError{err}
	}
	relay.LimitUnsent(conn)
	return conn, nil
}

// transportFor returns how to send a request to the pool, or why it cannot be sent.
func (p *Proxy) transportFor(pool *pool, route *source.IngressValues, out *http.Request) (transport, error) {
	_, upgrade := out.Header["Upgrade"]
	http2 := (pool.http2 || route.GRPC != nil) && !upgrade
	external := pool.backend.ExternalName != ""
	switch {
	case !speaksHTTP(pool.policy.Scheme):
		return nil, errBadScheme
	case pool.secure != nil && pool.secure.invalid != nil:
		return nil, fmt.Errorf("%w: %w", errBadTLS, pool.secure.invalid)
	case len(pool.endpoints) == 0:
		return nil, errNoEndpoint
	case pool.secure != nil:
		return pool.secure.transport(p, route, http2, external)
	case external && http2:
		return p.externalH2C, nil
	case external:
		return p.externalHTTP1, nil
	case http2:
		return p.h2c, nil
	}
	return p.http1, nil
}

func speaksHTTP(s reach.Scheme) bool {
	return s != reach.TCP && s != reach.TLS && s != reach.UDP
}

// secureTransports are those of one backend. A connection is never shared with
// another backend, which may trust other CAs, or with another Gateway, which
// may have another identity.
type secureTransports struct {
	policy  *reach.Trust
	name    string
	config  *tls.Config
	invalid error
	byUser  sync.Map // transportUser to *secureTransport
}

type transportUser struct {
	gateway         source.Ref
	http2, external bool
}

type secureTransport struct {
	transport
	leaf []byte // of the client certificate
}

// serverName is the SNI name of a backend without a BackendTLSPolicy.
func serverName(p *pool) string {
	if p.policy.PassHost == reach.HostRewritten {
		return p.policy.Host
	}
	return cmp.Or(p.backend.ExternalName, p.backend.Name+"."+p.backend.Namespace+".svc")
}

func newSecureTransports(policy *reach.Trust, name string) *secureTransports {
	s := &secureTransports{policy: policy, name: name}
	if policy != nil {
		s.config, s.invalid = policy.ClientConfig()
	} else {
		// A scheme names no CA, so it asks for encryption alone, as in APISIX and nginx.
		s.config = &tls.Config{ServerName: name, InsecureSkipVerify: true, MinVersion: tls.VersionTLS12}
	}
	return s
}

func (s *secureTransports) transport(p *Proxy, route *source.IngressValues, http2, external bool) (transport, error) {
	user := transportUser{http2: http2, external: external}
	var certificate *tls.Certificate
	var leaf []byte
	if p.clientCertificate != nil {
		var err error
		if certificate, err = p.clientCertificate(route); err != nil {
			return nil, fmt.Errorf("%w: client certificate: %w", errBadTLS, err)
		}
		if route.Listener() != nil {
			user.gateway = route.Entry.Listener.Gateway
		}
	}
	if certificate != nil && len(certificate.Certificate) > 0 {
		leaf = certificate.Certificate[0]
	}
	if found, ok := s.byUser.Load(user); ok && bytes.Equal(found.(*secureTransport).leaf, leaf) {
		return found.(*secureTransport).transport, nil
	}
	config := s.config.Clone()
	if leaf != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	}
	fresh := &secureTransport{p.newTransport(config, http2, external), leaf}
	if old, ok := s.byUser.Swap(user, fresh); ok {
		old.(*secureTransport).CloseIdleConnections()
	}
	return fresh.transport, nil
}

func (s *secureTransports) closeIdle() {
	if s == nil {
		return
	}
	for _, t := range s.byUser.Range {
		t.(*secureTransport).CloseIdleConnections()
	}
}
