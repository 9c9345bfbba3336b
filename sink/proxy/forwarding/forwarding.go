// Package forwarding applies the policies that steer the proxy itself:
// [policy.Forwarding], [policy.BackendTLS] and [policy.TrustedProxies].
package forwarding

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source/policy"
)

// New returns the handler for a route's scheme, timeouts, balancing and failover.
func New() handler.Handler {
	return handler.New(policy.Forwarding, func(_ context.Context, u policy.Upstream, _ *handler.Setup) (handler.Middleware, error) {
		key := u.HashBy.Compile()
		return handler.Each(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			call := handler.CallOf(r)
			call.Steering.Upstream, call.Steering.HashKey = &u, key(call.Route, call.Request)
			next.ServeHTTP(w, r)
		}), nil
	})
}

// NewTrustedProxies returns the handler whose presence lets a route name the peers
// to believe. The proxy reads that policy itself, since redirects depend on it.
func NewTrustedProxies() handler.Handler {
	return handler.New(policy.TrustedProxies, func(context.Context, policy.Trust, *handler.Setup) (handler.Middleware, error) {
		return func(next http.Handler) http.Handler { return next }, nil
	})
}

// NewBackendTLS returns the handler for a route's side of the handshake with its backends.
func NewBackendTLS() handler.Handler {
	return handler.New(policy.BackendTLS, func(_ context.Context, p policy.Peer, s *handler.Setup) (handler.Middleware, error) {
		var data map[string][]byte
		if p.Secret != nil {
			data = s.Secrets[0].Reveal()
		}
		config, err := configFor(p, data)
		return handler.Each(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			handler.CallOf(r).Steering.TLS = config
			next.ServeHTTP(w, r)
		}), err
	})
}

func configFor(p policy.Peer, data map[string][]byte) (*tls.Config, error) {
	// The built-in check insists on the SNI name, which may not be sent.
	config := &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12}
	if p.SendName {
		config.ServerName = p.Name
	}
	if len(data["tls.crt"])+len(data["tls.key"]) > 0 {
		pair, err := tls.X509KeyPair(data["tls.crt"], data["tls.key"])
		if err != nil {
			return nil, errors.New(`the Secret's "tls.crt" and "tls.key" are no pair`)
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	if !p.Verify {
		return config, nil
	}
	roots, trusted := x509.NewCertPool(), data["ca.crt"]
	if p.CAs != "" {
		trusted = []byte(p.CAs)
	}
	if !roots.AppendCertsFromPEM(trusted) {
		return nil, errors.New(`there is no certificate to trust; put one under "ca.crt" in the Secret`)
	}
	config.VerifyConnection = func(s tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		if !p.AnyName {
			options.DNSName = p.Name
		}
		for _, c := range s.PeerCertificates[1:] { // a client always gets at least one
			options.Intermediates.AddCert(c)
		}
		_, err := s.PeerCertificates[0].Verify(options)
		return err
	}
	return config, nil
}
