// Package clientcert applies [policy.ClientCertificate]. Whoever ends TLS must ask
// for a certificate on the route's host, as Gateway mode does, and need not check it.
package clientcert

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source/policy"
)

// New returns the handler.
func New() handler.Handler {
	return handler.New(policy.ClientCertificate, func(_ context.Context, c policy.Certificate, s *handler.Setup) (handler.Middleware, error) {
		v, err := newVerifier(c, s.Secrets[0].Reveal())
		return handler.Each(v.serve), err
	})
}

type verifier struct {
	policy.Certificate
	roots   *x509.CertPool
	lists   []*x509.RevocationList
	subject *regexp.Regexp
	// good has the time until which a leaf need not be checked again.
	good *lru.Cache[[sha256.Size]byte, time.Time]
}

func newVerifier(c policy.Certificate, data map[string][]byte) (*verifier, error) {
	v := &verifier{Certificate: c, roots: x509.NewCertPool(), subject: regexp.MustCompile(c.Subject)} // the policy has checked it
	v.good, _ = lru.New[[sha256.Size]byte, time.Time](1024)
	if !v.roots.AppendCertsFromPEM(data["ca.crt"]) {
		return v, errors.New(`the Secret has no certificate under "ca.crt"`)
	}
	for rest := bytes.TrimSpace(data["ca.crl"]); len(rest) > 0; rest = bytes.TrimSpace(rest) {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return v, errors.New(`the Secret's "ca.crl" is not PEM`)
		}
		list, err := x509.ParseRevocationList(block.Bytes)
		if err != nil {
			return v, fmt.Errorf(`the Secret's "ca.crl": %w`, err)
		}
		v.lists = append(v.lists, list)
	}
	return v, nil
}

func (v *verifier) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	asked := handler.CallOf(r).Request
	var chain []*x509.Certificate
	if asked.TLS != nil {
		if chain = asked.TLS.PeerCertificates; len(chain) == 0 && asked.TLS.ServerName != "" && !strings.EqualFold(asked.TLS.ServerName, asked.Hostname()) {
			handler.Refuse(w, r, http.StatusMisdirectedRequest, "") // that host's handshake may not have asked for one
			return
		}
	}
	result, subject, issuer, leaf := "NONE", "", "", ""
	if len(chain) > 0 {
		result, subject, issuer = "FAILED:the certificate is not trusted", chain[0].Subject.String(), chain[0].Issuer.String()
		if v.verifies(chain) {
			result = "SUCCESS"
		}
		if v.Forward {
			leaf = url.PathEscape(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: chain[0].Raw})))
			leaf = strings.NewReplacer("+", "%2B", "=", "%3D").Replace(leaf)
		}
	}
	switch admitted := result == "SUCCESS" || v.Unverified || v.Optional && len(chain) == 0; {
	case !admitted && v.ErrorPage != "":
		w.Header().Set("Location", v.ErrorPage)
		w.WriteHeader(http.StatusFound)
	case !admitted:
		handler.Refuse(w, r, http.StatusBadRequest, "a valid client certificate is required")
	case !v.subject.MatchString(subject):
		handler.Refuse(w, r, http.StatusForbidden, "client certificate unauthorized")
	default:
		for name, value := range map[string]string{"Ssl-Client-Verify": result, "Ssl-Client-Subject-Dn": subject, "Ssl-Client-Issuer-Dn": issuer, "Ssl-Client-Cert": leaf} {
			if handler.SetHeader(r, name); value != "" {
				r.Header.Set(name, escapeControls(value))
			}
		}
		next.ServeHTTP(w, r)
	}
}

var control = regexp.MustCompile(`[[:cntrl:]]`)

func escapeControls(name string) string {
	return control.ReplaceAllStringFunc(name, func(c string) string { return fmt.Sprintf(`\%02X`, c[0]) })
}

func (v *verifier) verifies(chain []*x509.Certificate) bool {
	key, now := sha256.Sum256(chain[0].Raw), time.Now()
	if until, ok := v.good.Get(key); ok && now.Before(until) && now.Before(chain[0].NotAfter) {
		return true
	}
	intermediates := x509.NewCertPool()
	for _, c := range chain[1:] {
		intermediates.AddCert(c)
	}
	chains, _ := chain[0].Verify(x509.VerifyOptions{Roots: v.roots, Intermediates: intermediates, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	const leafAndRoot = 2
	ok := slices.ContainsFunc(chains, func(path []*x509.Certificate) bool {
		return len(path)-leafAndRoot <= v.Depth && !slices.ContainsFunc(path, v.isRevoked)
	})
	if ok {
		v.good.Add(key, now.Add(time.Minute))
	}
	return ok
}

// isRevoked believes the lists unsigned, since they come from the Secret of the CA.
func (v *verifier) isRevoked(c *x509.Certificate) bool {
	return slices.ContainsFunc(v.lists, func(list *x509.RevocationList) bool {
		return bytes.Equal(list.RawIssuer, c.RawIssuer) && slices.ContainsFunc(list.RevokedCertificateEntries, func(e x509.RevocationListEntry) bool {
			return e.SerialNumber.Cmp(c.SerialNumber) == 0
		})
	})
}
