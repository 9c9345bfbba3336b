package certificates_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/certificates"
	st "github.com/routefeed/routefeed/resolve/internal/scenetest"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func start(t *testing.T) *feedtest.Feed {
	return feedtest.Start(t, routefeed.Without("endpoints"), routefeed.Resolve(certificates.New()))
}

func https(certificates string) string {
	return "{name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [" + certificates + "]}}"
}

func TestSecrets(t *testing.T) {
	ingress := func(tls string) string { return st.Ingress("infra/web", "a.test", "number: 80", "tls: ["+tls+"]") }
	const ref = "spec.listeners[0].tls.certificateRefs[0]"
	for name, test := range map[string]struct {
		objects  string
		assume   bool
		findings string
	}{
		"a listener's exists":        {objects: st.Gateway("infra/edge", https("{name: cert}"))},
		"a listener's is missing":    {objects: st.Gateway("infra/edge", https("{name: gone}")), findings: "edge: error missing-secret " + ref + " InvalidCertificateRef"},
		"a listener's is assumed":    {objects: st.Gateway("infra/edge", https("{name: gone}")), assume: true, findings: "edge: note assumed " + ref},
		"what exists stays hidden":   {objects: st.Gateway("infra/edge", https("{namespace: vault, name: gone}")), findings: "edge: error not-permitted " + ref + " RefNotPermitted"},
		"another kind":               {objects: st.Gateway("infra/edge", https("{kind: Vault, name: cert}")), findings: "edge: warning unsupported " + ref + " InvalidCertificateRef"},
		"a set's is missing":         {objects: st.Gateway("infra/edge", "{name: http, port: 80, protocol: HTTP}", "allowedListeners: {namespaces: {from: All}}") + st.ListenerSet("shop/set", https("{name: cert}")), findings: "set: error missing-secret " + ref + " InvalidCertificateRef"},
		"the client's is missing":    {objects: st.Gateway("infra/edge", https("{name: cert}"), "tls: {backend: {clientCertificateRef: {name: gone}}}"), findings: "edge: error missing-secret spec.tls.backend.clientCertificateRef InvalidClientCertificateRef"},
		"an Ingress's exists":        {objects: ingress("{secretName: cert}")},
		"the controller's default":   {objects: ingress("{hosts: [a.test]}")},
		"an Ingress's is missing":    {objects: ingress("{secretName: cert}, {secretName: gone}"), findings: "web: warning missing-secret spec.tls[1].secretName InvalidCertificateRef"},
		"after a rejected TLS entry": {objects: ingress("{secretName: Bad_Name}, {secretName: gone}"), findings: "web: error invalid spec.tls[0].secretName; web: warning missing-secret spec.tls InvalidCertificateRef"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.Assume(kinds.Secret, test.assume)
			f.Apply(st.EdgeClass + st.Object("Secret", "infra/cert", "") + test.objects)
			assert.Equal(t, st.Lines("", test.findings), st.Findings(f))
		})
	}
}

func TestASecretComesAndGoes(t *testing.T) {
	f := start(t)
	f.Apply(st.EdgeClass + st.Gateway("infra/edge", https("{name: cert}")) + st.HTTPRoute("infra/web", "{name: edge}", "", ""))
	problem := func() *source.Problem { return f.Match("https://a.test/").Entry.Listener.Certificates[0].Invalid }
	assert.Equal(t, source.CodeMissingSecret, problem().Code)
	f.Apply(st.Object("Secret", "infra/cert", ""))
	assert.Nil(t, problem())
	assert.Zero(t, st.Runs(f, st.Object("Secret", "infra/cert", "stringData: {tls.crt: renewed}")))
	f.Delete(kinds.Secret, "infra", "cert")
	assert.Equal(t, source.CodeMissingSecret, problem().Code)
}

func TestOnlyMetadataIsFetched(t *testing.T) {
	objects := map[source.Kind]source.Object{}
	for _, w := range start(t).Feed.Watches() {
		objects[w.Kind] = w.Object
	}
	assert.IsType(t, &metav1.PartialObjectMetadata{}, objects[kinds.Secret.Kind])
}
