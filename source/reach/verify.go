package reach

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"slices"
)

// ClientConfig returns a new TLS configuration that accepts only the servers
// that the policy allows. It fails if the policy is invalid.
func (p *Trust) ClientConfig() (*tls.Config, error) {
	if p.Invalid != nil {
		return nil, fmt.Errorf("%v: %s", p.Origin, p.Invalid.Message)
	}
	config := &tls.Config{ServerName: p.Hostname, MinVersion: tls.VersionTLS12}
	if !p.SystemCAs {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(p.CAs)) {
			return nil, fmt.Errorf("%v: no CA certificate", p.Origin)
		}
	}
	if len(p.DNSNames)+len(p.URIs) > 0 {
		// The built-in check insists on the SNI name, so verify replaces it.
		config.InsecureSkipVerify = true
		policy, roots := *p, config.RootCAs
		config.VerifyConnection = func(s tls.ConnectionState) error { return policy.verify(s.PeerCertificates, roots) }
	}
	return config, nil
}

func (p *Trust) verify(chain []*x509.Certificate, roots *x509.CertPool) error {
	if len(chain) == 0 {
		return errors.New("the backend sent no certificate")
	}
	leaf, intermediates := chain[0], x509.NewCertPool()
	for _, c := range chain[1:] {
		intermediates.AddCert(c)
	}
	if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates}); err != nil {
		return fmt.Errorf("the backend's certificate: %w", err)
	}
	hasName := func(name string) bool { return leaf.VerifyHostname(name) == nil }
	isListed := func(uri *url.URL) bool { return slices.Contains(p.URIs, uri.String()) }
	if !slices.ContainsFunc(p.DNSNames, hasName) && !slices.ContainsFunc(leaf.URIs, isListed) {
		return fmt.Errorf("the backend's certificate has none of the subjectAltNames of %v", p.Origin)
	}
	return nil
}
