package builtin_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/sink/handler/handlertest"
	"github.com/routefeed/routefeed/sink/proxy/builtin"
	"github.com/routefeed/routefeed/sink/proxy/externallogin"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

func TestEachHandlerKeepsTheContract(t *testing.T) {
	shadow := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(shadow.Close)
	toShadow := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, shadow.Listener.Addr().String())
	}
	from := source.Extension{Kind: "Sample"}
	office, err := policy.ParseNetworks("192.0.2.0/24")
	require.NoError(t, err)
	elsewhere := func(r *http.Request) { r.RemoteAddr = "203.0.113.1:1" }
	users := []map[string][]byte{{"auth": []byte("ann:{SHA}GpHWL3ymc5liWkNopqtdSjuqYHM=\n")}}
	basic := policy.Basic{Secret: policy.Secret{Name: "users"}}
	logIn := func(password string) func(*http.Request) {
		return func(r *http.Request) { r.SetBasicAuth("ann", password) }
	}
	service := &policy.Service{Name: "login", Port: 80}
	login := []http.Handler{http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "pw" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})}
	ca := testcert.New(t, "ca")
	trusted := []map[string][]byte{{"ca.crt": []byte(ca.Certificate)}}
	showing := func(id testcert.Identity) func(*http.Request) {
		return func(r *http.Request) {
			r.TLS = &tls.ConnectionState{PeerCertificates: []*x509.Certificate{id.Pair.Leaf}}
		}
	}

	subjects := map[string]handlertest.Subject{}
	for _, s := range []handlertest.Subject{
		{Policy: policy.AddressList.Filter(from, policy.Addresses{Allow: office}), Reject: elsewhere},
		{Policy: policy.BasicLogin.Filter(from, basic), Secrets: users, Admit: logIn("pw"), Reject: logIn("wrong")},
		{Policy: policy.ExternalLogin.Filter(from, policy.External{Service: service}), Services: login, Admit: logIn("pw"), Reject: logIn("wrong")},
		{Policy: policy.AnyLogin.Filter(from, policy.AnyOf{Addresses: &policy.Addresses{Allow: office}, Basic: &basic}), Secrets: users, Reject: elsewhere},
		{
			Policy: policy.ClientCertificate.Filter(from, policy.Certificate{Secret: policy.Secret{Name: "ca"}}), Secrets: trusted,
			Admit: showing(ca.Issue(t, "ann")), Reject: showing(testcert.New(t, "ann")),
		},
		{Policy: policy.BodyLimit.Filter(from, policy.Body{MaxBytes: 1}), Reject: func(r *http.Request) { r.ContentLength = 2 }},
		// What these three refuse is not a matter of one request, so the kit runs them as tuning.
		{Policy: policy.RateLimit.Filter(from, policy.Rate{Requests: 100}).AsDefault()},
		{Policy: policy.ConnectionLimit.Filter(from, policy.Connections{Max: 100}).AsDefault()},
		{Policy: policy.BackendTLS.Filter(from, policy.Peer{Secret: &policy.Secret{Name: "ca"}, Verify: true, Name: "backend"}).AsDefault(), Secrets: trusted},
		{Policy: policy.Affinity.Filter(from, policy.Session{Name: "s"})},
		{Policy: policy.Forwarding.Filter(from, policy.Upstream{HashBy: "$uri", Failover: &policy.Failover{Tries: 2, OnError: true}})},
		{Policy: policy.TrustedProxies.Filter(from, policy.Trust{Peers: office, Header: "X-Forwarded-For"})},
		{Policy: policy.SetHeaders.Filter(from, policy.Headers{Request: []policy.Header{{Name: "X-Real-Ip", Value: "$remote_addr"}}, RequestID: true})},
		{Policy: policy.StrictTransport.Filter(from, policy.HSTS{MaxAge: 1})},
		{Policy: policy.ErrorPages.Filter(from, policy.Pages{Statuses: []int{404}, Service: service}), Services: login},
		{
			Policy: policy.RedirectURL.Filter(from, policy.URLRedirect{Pattern: "/old$", Replacement: "/new"}),
			Reject: func(r *http.Request) { r.URL.Path = "/old" },
		},
		{Policy: policy.MirrorURL.Filter(from, policy.Copy{URL: "http://198.51.100.1$request_uri"})},
	} {
		subjects[s.Policy.Policy.Type] = s
	}
	for _, h := range builtin.Handlers(externallogin.Client{Dial: toShadow}) {
		t.Run(h.Kind().Name, func(t *testing.T) {
			s, ok := subjects[h.Kind().Name]
			require.True(t, ok, "there is no sample")
			s.Handler = h
			handlertest.Run(t, s)
		})
	}
}
