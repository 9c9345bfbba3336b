// Package keypair has what the resolvers that load TLS keys share: which Secret is
// usable, which hosts its certificate is for, and what to say of one that is not.
package keypair

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"iter"
	"strings"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// Parse returns the pair in a Secret's data, or else its flaw. The words are its
// own, since those of crypto/tls quote the input.
func Parse(data map[string][]byte) (_ *tls.Certificate, flaw string) {
	if Certificates(data[corev1.TLSCertKey]) == nil {
		return nil, "has no valid PEM certificate under " + corev1.TLSCertKey
	}
	pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, "does not have the first certificate's private key, as unencrypted PEM, under " + corev1.TLSPrivateKeyKey
	}
	return &pair, ""
}

// Certificates returns nil unless all certificates are valid.
func Certificates(text []byte) (certificates []*x509.Certificate) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil
		}
		certificates = append(certificates, certificate)
	}
	return certificates
}

// Secret names a Secret.
func Secret(namespace, name string) source.Ref {
	return source.Ref{Kind: kinds.Secret.Kind.Kind, Namespace: namespace, Name: name}
}

// Missing is the problem of an object that does not exist.
func Missing(object source.Ref) *source.Problem {
	return &source.Problem{Code: source.CodeMissingSecret, Message: fmt.Sprintf("%s does not exist; create it or correct the name", object)}
}

// Flawed is the problem of an object with a flaw such as [Parse] names.
func Flawed(object source.Ref, flaw string) *source.Problem {
	return &source.Problem{Code: source.CodeMissingSecret, Message: fmt.Sprintf("%s %s; correct it", object, flaw)}
}

// An Offer is the certificate of one TLS entry, for one host.
type Offer[P any] struct {
	Field, Host string
	Pair        P
}

// Offers yields the certificates of an object with routes, in the order of its TLS
// entries, and reports those that do not load. The first two entries without hosts,
// as for an ECDSA and an RSA key, are for the hosts of the rules that no other covers.
func Offers[P any](o *resolve.Object, load func(*resolve.Object, source.TLS) (P, *source.Problem)) iter.Seq[Offer[P]] {
	return func(yield func(Offer[P]) bool) {
		entries := o.Routes[0].TLS // every route lists them all
		hostless := 0
		for i, entry := range entries {
			if len(entry.Hosts) == 0 {
				hostless++
			}
			if entry.Secret == "" && !entry.Inline.Loaded() {
				continue // asks for the default certificate
			}
			field := fmt.Sprintf("spec.tls[%d]", i)
			pair, problem := load(o, entry)
			if problem != nil {
				o.Findf(source.Warning, problem.Code, field+".secretName", "%s", problem.Message).
					Reason = string(gatewayv1.ListenerReasonInvalidCertificateRef)
				continue
			}
			hosts := entry.Hosts
			if len(hosts) == 0 && hostless <= 2 {
				hosts = uncovered(o.Routes)
			}
			for _, host := range hosts {
				if !yield(Offer[P]{field, host, pair}) {
					return
				}
			}
		}
	}
}

// uncovered returns the hosts of routes that no TLS entry names, itself or by a wildcard.
func uncovered(routes []source.IngressValues) (hosts []string) {
	named := map[string]bool{}
	for _, entry := range routes[0].TLS {
		for _, host := range entry.Hosts {
			named[host] = true
		}
	}
	for i := range routes {
		host := routes[i].Host
		if _, parent, _ := strings.Cut(host, "."); !named[host] && (hostname.IsWildcard(host) || !named["*."+parent]) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}
