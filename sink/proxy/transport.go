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

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

const (
	defaultConnectTimeout = 5 * time.Second
	bufferSize            = 32 << 10
)

// A dialError is a failure before any of the request was sent.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

func (p *Proxy) newTransport(config *tls.Config, http2 bool) *http.Transport {
	var protocols http.Protocols
	protocols.SetHTTP1(config != nil || !http2)
	protocols.SetHTTP2(config != nil && http2)
	protocols.SetUnencryptedHTTP2(config == nil && http2)
	return &http.Transport{
		DialContext:            p.connect,
		Protocols:              &protocols,
		TLSClientConfig:        config,
		TLSHandshakeTimeout:    10 * time.Second,
		DisableCompression:     true,
		MaxIdleConns:           p.idleConnections,
		MaxIdleConnsPerHost:    p.idleConnections,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
		// Without pings, streams would go on joining a connection to a pod that is gone.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 5 * time.Minute},
	}
}

func (p *Proxy) connect(ctx context.Context, network, address string) (net.Conn, error) {
	limit, _ := ctx.Value(connectTimeoutKey{}).(time.Duration)
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(limit, defaultConnectTimeout))
	defer cancel()
	conn, err := p.dial(ctx, network, address)
	if err != nil {
		return nil, dialError{err}
	}
	return conn, nil
}

// transportFor returns how to send a request to the pool, or why it cannot be sent.
func (p *Proxy) transportFor(pool *pool, route *source.IngressValues, out *http.Request) (*http.Transport, error) {
	_, upgrade := out.Header["Upgrade"]
	http2 := (pool.http2 || route.GRPC != nil) && !upgrade
	switch {
	case !speaksHTTP(pool.policy.Scheme):
		return nil, errBadScheme
	case pool.secure != nil && pool.secure.invalid != nil:
		return nil, fmt.Errorf("%w: %w", errBadTLS, pool.secure.invalid)
	case len(pool.endpoints) == 0:
		return nil, errNoEndpoint
	case pool.secure != nil:
		return pool.secure.transport(p, route, http2)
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
	gateway source.Ref
	http2   bool
}

type secureTransport struct {
	*http.Transport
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

func (s *secureTransports) transport(p *Proxy, route *source.IngressValues, http2 bool) (*http.Transport, error) {
	user := transportUser{http2: http2}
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
		return found.(*secureTransport).Transport, nil
	}
	config := s.config.Clone()
	if leaf != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	}
	fresh := &secureTransport{p.newTransport(config, http2), leaf}
	if old, ok := s.byUser.Swap(user, fresh); ok {
		old.(*secureTransport).CloseIdleConnections()
	}
	return fresh.Transport, nil
}

func (s *secureTransports) closeIdle() {
	if s == nil {
		return
	}
	for _, t := range s.byUser.Range {
		t.(*secureTransport).CloseIdleConnections()
	}
}

// A bufferPool holds arrays, since putting a slice into a pool would allocate.
type bufferPool struct{ arrays sync.Pool }

var buffers = &bufferPool{sync.Pool{New: func() any { return new([bufferSize]byte) }}}

func (p *bufferPool) Get() []byte  { return p.arrays.Get().(*[bufferSize]byte)[:] }
func (p *bufferPool) Put(b []byte) { p.arrays.Put((*[bufferSize]byte)(b)) }
