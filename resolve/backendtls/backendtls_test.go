package backendtls_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/policystate"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/resolve/backendtls"
	st "github.com/routefeed/routefeed/resolve/internal/scenetest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/reach"
)

const (
	toCart   = "{group: '', kind: Service, name: cart}"
	toAdmin  = "{group: '', kind: Service, name: cart, sectionName: admin}"
	bySystem = "hostname: cart.test, wellKnownCACertificates: System"
	byCA     = "hostname: cart.test, caCertificateRefs: [{group: '', kind: ConfigMap, name: ca}]"
)

func policy(id, targets, validation string) string {
	return st.Object("BackendTLSPolicy", id, fmt.Sprintf("spec: {targetRefs: [%s], validation: {%s}}", targets, validation))
}

// A rig has the Service cart, whose ports 80 and 90 are in use.
type rig struct {
	*feedtest.Feed
	t        *testing.T
	backends *feedtest.Recorder
}

func start(t *testing.T, opts ...backendtls.Option) rig {
	backends := feedtest.NewRecorder(sink.Needs{Items: []source.ItemType{source.BackendItem}})
	r := rig{feedtest.Start(t, routefeed.Resolve(backendtls.New(opts...)), routefeed.To(backends)), t, backends}
	r.Apply(st.EdgeClass + gateway("edge") +
		st.Object("Service", "cart", "spec: {ports: [{name: web, port: 80}, {name: admin, port: 90}]}") +
		st.HTTPRoute("cart", "{name: edge}", "", "backendRefs: [{name: cart, port: 80}, {name: cart, port: 90}]"))
	return r
}

func gateway(id string) string { return st.Gateway(id, "{name: web, protocol: HTTP, port: 80}") }

// policies returns the policy of each port of cart that has one.
func (r rig) policies() map[string]reach.Trust {
	policies := map[string]reach.Trust{}
	for _, b := range feedtest.Items[*source.Backend](r.backends) {
		if p, ok := backendtls.Attachment.Get(b.Attachments); ok {
			policies[b.PortName] = p
		}
	}
	return policies
}

// governors returns the names of the policies of the ports web and admin.
func (r rig) governors() []string {
	policies := r.policies()
	return []string{policies["web"].Origin.Name, policies["admin"].Origin.Name}
}

func (r rig) status(name string) policystate.Status {
	status, ok := policystate.Fact.Get(r.Report(kinds.BackendTLSPolicy, "default", name).Facts)
	require.True(r.t, ok)
	return status
}

// reasons returns those of Accepted and of ResolvedRefs.
func (r rig) reasons(name string) string {
	s := r.status(name)
	assert.Equal(r.t, s.Accepted.Reason == "Accepted", s.Accepted.Status)
	assert.Equal(r.t, s.ResolvedRefs.Reason == "ResolvedRefs", s.ResolvedRefs.Status)
	return s.Accepted.Reason + " " + s.ResolvedRefs.Reason
}

func TestAPortsPolicyComesFirstAndThenTheOldest(t *testing.T) {
	r := start(t)
	r.Apply(policy(st.Created("young", 2003), toCart, bySystem) + policy(st.Created("old", 2001), toCart, bySystem) +
		policy(st.Created("elsewhere/oldest", 2000), toCart, bySystem))
	assert.Equal(t, []string{"old", "old"}, r.governors())
	assert.Equal(t, "Conflicted ResolvedRefs", r.reasons("young"))
	assert.Contains(t, r.status("young").Accepted.Message, "BackendTLSPolicy default/old")

	r.Apply(policy(st.Created("port", 2005), toAdmin, bySystem))
	assert.Equal(t, []string{"old", "port"}, r.governors())
	assert.Equal(t, "Accepted ResolvedRefs", r.reasons("port"))

	r.Delete(kinds.BackendTLSPolicy, "default", "old")
	assert.Equal(t, []string{"young", "port"}, r.governors())
	assert.Equal(t, "Accepted ResolvedRefs", r.reasons("young"))
	r.Delete(kinds.BackendTLSPolicy, "default", "young")
	assert.Equal(t, []string{"", "port"}, r.governors())
}

func TestCAsFollowTheirConfigMap(t *testing.T) {
	r, first, second := start(t), testcert.New(t, "first"), testcert.New(t, "second")
	r.Apply(policy("tls", toCart, byCA))
	unusable := func(why string) {
		t.Helper()
		assert.Equal(t, "NoValidCACertificate InvalidCACertificateRef", r.reasons("tls"))
		invalid := r.policies()["web"].Invalid
		require.NotNil(t, invalid)
		assert.Equal(t, backendtls.CodeMissingCA, invalid.Code)
		assert.Contains(t, invalid.Message, "spec.validation.caCertificateRefs[0]: ConfigMap default/ca "+why)
	}
	trusts := func(want string) {
		t.Helper()
		assert.Empty(t, r.Findings())
		assert.Nil(t, r.policies()["web"].Invalid)
		assert.Equal(t, want, r.policies()["web"].CAs)
	}
	unusable("does not exist")
	r.Apply(first.ConfigMap("ca"))
	trusts(first.Certificate)

	r.Apply(testcert.Identity{Certificate: "# ours\n" + strings.ReplaceAll(first.Certificate, "\n", "\r\n") + first.Key + second.Certificate}.ConfigMap("ca"))
	trusts(first.Certificate + second.Certificate) // and holds no key
	r.Apply(st.Object("ConfigMap", "ca", "binaryData: {ca.crt: "+base64.StdEncoding.EncodeToString([]byte(second.Certificate))+"}"))
	trusts(second.Certificate)
	assert.Zero(t, st.Runs(r.Feed, st.Object("ConfigMap", "ca", fmt.Sprintf("data: {ca.crt: %q, note: new}", second.Certificate))))

	r.Apply(testcert.Identity{Certificate: first.Key}.ConfigMap("ca"))
	unusable("has no certificate")
	r.Apply(st.Object("ConfigMap", "ca", fmt.Sprintf("data: {tls.crt: %q}", first.Certificate)))
	unusable("does not exist or lacks the key ca.crt")
}

func TestMistakes(t *testing.T) {
	const ca, absent = "{group: '', kind: ConfigMap, name: ca}", "{group: '', kind: ConfigMap, name: absent}"
	const secret = "{group: '', kind: Secret, name: ca}"
	const valid, invalid, none = "valid", "invalid", "none"
	refs := func(list string) string { return "hostname: cart.test, caCertificateRefs: [" + list + "]" }
	names := func(entry string) string { return bySystem + ", subjectAltNames: [{" + entry + "}]" }
	for name, c := range map[string]struct{ targets, validation, outcome, reasons, findings string }{
		"no hostname":    {toCart, "wellKnownCACertificates: System", invalid, "Invalid ResolvedRefs", "error invalid spec.validation.hostname Invalid"},
		"no trust":       {toCart, "hostname: cart.test", invalid, "Invalid ResolvedRefs", "error invalid spec.validation Invalid"},
		"two trusts":     {toCart, byCA + ", wellKnownCACertificates: System", invalid, "Invalid ResolvedRefs", "error invalid spec.validation Invalid"},
		"unknown set":    {toCart, "hostname: cart.test, wellKnownCACertificates: example.com/own", invalid, "Invalid ResolvedRefs", "error invalid spec.validation.wellKnownCACertificates Invalid"},
		"empty name":     {toCart, names("type: Hostname"), invalid, "Invalid ResolvedRefs", "error invalid spec.validation.subjectAltNames[0].hostname Invalid"},
		"relative URI":   {toCart, names("type: URI, uri: cart"), invalid, "Invalid ResolvedRefs", "error invalid spec.validation.subjectAltNames[0].uri Invalid"},
		"unknown type":   {toCart, names("type: Email"), invalid, "Invalid ResolvedRefs", "error invalid spec.validation.subjectAltNames[0].type Invalid"},
		"CA in a Secret": {toCart, refs(secret), invalid, "NoValidCACertificate InvalidKind", "error unsupported spec.validation.caCertificateRefs[0] InvalidKind"},
		"one CA of two":  {toCart, refs(ca + ", " + absent), valid, "Accepted InvalidCACertificateRef", "error missing-ca spec.validation.caCertificateRefs[1] InvalidCACertificateRef"},
		"no Service":     {"{group: '', kind: Service, name: absent}", bySystem, none, "TargetNotFound ResolvedRefs", "error missing-backend spec.targetRefs[0] TargetNotFound"},
		"no such port":   {"{group: '', kind: Service, name: cart, sectionName: absent}", bySystem, invalid, "TargetNotFound ResolvedRefs", "error missing-backend spec.targetRefs[0].sectionName TargetNotFound"},
		"one of two":     {toCart + ", {group: '', kind: Service, name: absent}", bySystem, valid, "Accepted ResolvedRefs", "error missing-backend spec.targetRefs[1] TargetNotFound"},
		"misspelt kind":  {"{group: '', kind: Servce, name: cart}", bySystem, invalid, "Invalid ResolvedRefs", "error invalid spec.targetRefs[0] Invalid"},
		"misspelt group": {"{group: core, kind: Service, name: cart}", bySystem, invalid, "Invalid ResolvedRefs", "error invalid spec.targetRefs[0] Invalid"},
		"another kind":   {"{group: apps, kind: Deployment, name: cart}", bySystem, none, "Invalid ResolvedRefs", "error invalid spec.targetRefs Invalid; warning unsupported spec.targetRefs[0]"},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			r.Apply(testcert.New(t, "ca").ConfigMap("ca") + policy("tls", c.targets, c.validation))
			assert.Equal(t, c.reasons, r.reasons("tls"))
			assert.ElementsMatch(t, st.Lines("tls: ", c.findings), st.Findings(r.Feed))
			p, attached := r.policies()["web"]
			require.Equal(t, c.outcome != none, attached)
			if attached {
				_, err := p.ClientConfig()
				assert.Equal(t, c.outcome == invalid, err != nil, "%v", err)
			}
		})
	}
}

func TestAnInvalidPolicyStillWins(t *testing.T) {
	r := start(t)
	r.Apply(policy(st.Created("typo", 2001), toCart, byCA) + policy(st.Created("lax", 2002), toCart, bySystem))
	assert.Equal(t, []string{"typo", "typo"}, r.governors())
	assert.NotNil(t, r.policies()["web"].Invalid)
}

func TestAnAssumedCATrustsNobody(t *testing.T) {
	r := start(t)
	r.Assume(kinds.ConfigMap, true)
	r.Apply(policy("tls", toCart, byCA))
	assert.Equal(t, "Accepted ResolvedRefs", r.reasons("tls"))
	assert.Equal(t, []string{"tls: note assumed spec.validation.caCertificateRefs[0]"}, st.Findings(r.Feed))
	_, err := new(r.policies()["web"]).ClientConfig()
	assert.ErrorContains(t, err, "no CA certificate")
}

func TestAncestorsAreTheGatewaysThatReachTheService(t *testing.T) {
	r := start(t)
	ancestors := func() (names []string) {
		for _, a := range r.status("tls").Ancestors {
			assert.Equal(t, "example.com/edge", a.Controller)
			names = append(names, a.Ref.Namespace+"/"+a.Ref.Name)
		}
		return names
	}
	r.Apply(policy("tls", toCart, bySystem) + gateway("api") + gateway("idle") + gateway("guest/edge") +
		st.GRPCRoute("api", "{name: api}", "", "backendRefs: [{name: cart, port: 90}]") +
		st.HTTPRoute("again", "{name: edge}, {name: idle, sectionName: absent}", "again.test", "backendRefs: [{name: cart, port: 80}]") +
		st.HTTPRoute("guest/cart", "{name: edge}", "", "backendRefs: [{namespace: default, name: cart, port: 80}]"))
	assert.Equal(t, []string{"default/api", "default/edge"}, ancestors())
	r.Apply(st.Grant("guests", "HTTPRoute", "guest", "kind: Service"))
	r.Delete(kinds.GRPCRoute, "default", "api")
	assert.Equal(t, []string{"default/edge", "guest/edge"}, ancestors())

	r = start(t, backendtls.WithoutAncestors())
	r.Apply(policy("tls", toCart, bySystem))
	assert.Empty(t, ancestors())
	assert.Equal(t, []string{"tls", "tls"}, r.governors())
}

func TestTheStoredFormOfAPolicy(t *testing.T) {
	const sample = `{
		"origin": {"source": "test", "group": "gateway.networking.k8s.io", "kind": "BackendTLSPolicy", "namespace": "default", "name": "tls"},
		"hostname": "cart.test", "dnsNames": ["a.test"], "uris": ["spiffe://test/cart"], "systemCAs": true}`
	r := start(t)
	r.Apply(policy("tls", toCart, bySystem+", subjectAltNames: [{type: Hostname, hostname: a.test}, {type: URI, uri: 'spiffe://test/cart'}]"))
	var stored reach.Trust
	require.NoError(t, json.Unmarshal([]byte(sample), &stored))
	assert.Equal(t, stored, r.policies()["web"])
}
