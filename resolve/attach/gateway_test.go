package attach_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/attach"
	st "github.com/routefeed/routefeed/resolve/internal/scenetest"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func stateOf(t *testing.T, f *feedtest.Feed, r source.Resource, namespace, name string) *attach.Gateway {
	t.Helper()
	g, ok := attach.GatewayFact.Get(f.Report(r, namespace, name).Facts)
	require.True(t, ok)
	return g
}

// verdict returns an object's Accepted condition, then its listeners' reasons.
func verdict(g *attach.Gateway) string {
	text := fmt.Sprintf("%t %s:", g.Accepted.Status, g.Accepted.Reason)
	for _, l := range g.Listeners {
		text += " " + l.Accepted.Reason
	}
	return text
}

func TestClassOfAGateway(t *testing.T) {
	gateway := func(class string) string {
		return strings.Replace(st.Gateway("infra/edge", open), "ClassName: edge", "ClassName: "+class, 1)
	}
	const excluded = "edge: note not-attached spec.gatewayClassName; web: note not-attached spec.parentRefs[0]"
	for name, test := range map[string]struct {
		opt              attach.Option
		class            string
		assume, attached bool
		findings         string
	}{
		"any class":                      {class: "edge", attached: true},
		"a missing class":                {class: "typo", findings: "edge: error not-attached spec.gatewayClassName Pending; web: error not-attached spec.parentRefs[0]"},
		"an assumed class":               {class: "typo", assume: true, attached: true, findings: "edge: note assumed spec.gatewayClassName"},
		"a listed class needs no object": {opt: attach.WithClasses("mine"), class: "mine", attached: true},
		"a class that is not listed":     {opt: attach.WithClasses("mine"), class: "edge", findings: excluded},
		"another's class may be missing": {opt: attach.WithClasses("mine"), class: "typo", findings: excluded},
		"our controller":                 {opt: attach.WithControllers("example.com/edge"), class: "edge", attached: true},
		"another controller":             {opt: attach.WithControllers("example.com/mine"), class: "edge", findings: excluded},
	} {
		t.Run(name, func(t *testing.T) {
			var opts []attach.Option
			if test.opt != nil {
				opts = append(opts, test.opt)
			}
			f := start(t, gateway(test.class)+st.HTTPRoute("shop/web", edge, "", ""), opts...)
			f.Assume(kinds.GatewayClass, test.assume)
			assert.Equal(t, test.attached, f.Match("http://a.test/") != nil)
			assert.Equal(t, st.Lines("", test.findings), st.Findings(f))
			assert.Equal(t, test.findings == excluded, stateOf(t, f, kinds.Gateway, "infra", "edge").Excluded)
			assert.Equal(t, test.findings == excluded, parentsOf(t, f, kinds.HTTPRoute, "web")[0].Excluded)

			class, _ := attach.ClassFact.Get(f.Report(kinds.GatewayClass, "", "edge").Facts)
			assert.Equal(t, attach.Class{Controller: "example.com/edge", Excluded: test.opt != nil && name != "our controller"}, class)
		})
	}
}

func TestParameters(t *testing.T) {
	gateway := st.Gateway("infra/edge", open, "infrastructure: {parametersRef: {group: example.com, kind: Tuning, name: fast}}")
	check := func(want string, opts ...attach.Option) {
		assert.Equal(t, want, verdict(stateOf(t, start(t, gateway, opts...), kinds.Gateway, "infra", "edge")))
	}
	check("true Accepted: Accepted")
	check("true Accepted: Accepted", attach.WithParameterKinds(source.Kind{Group: "example.com", Kind: "Tuning"}))
	check("false InvalidParameters: Accepted", attach.WithParameterKinds())
}

func TestListeners(t *testing.T) {
	l := func(name string, port int, protocol, more string) string {
		return fmt.Sprintf("{name: %s, port: %d, protocol: %s, %s, %s},", name, port, protocol, fromAll, more)
	}
	a := l("a", 80, "HTTP", "")
	for name, test := range map[string]struct{ listeners, verdict, attached string }{
		"distinct hostnames":         {a + l("b", 80, "HTTP", "hostname: b.test"), "true Accepted: Accepted Accepted", "* a; b.test b"},
		"equal ones all lose":        {a + l("b", 80, "HTTP", "") + l("c", 81, "HTTP", ""), "true ListenersNotValid: HostnameConflict HostnameConflict Accepted", "* c"},
		"two protocols on one port":  {a + l("b", 80, "HTTPS", "hostname: b.test"), "false ListenersNotValid: ProtocolConflict ProtocolConflict", ""},
		"TCP on the port of HTTP":    {l("b", 80, "TCP", "") + a, "false ListenersNotValid: ProtocolConflict ProtocolConflict", ""},
		"UDP on the port of HTTP":    {l("b", 80, "UDP", "") + a, "true Accepted: Accepted Accepted", "* a"},
		"UDP twice":                  {l("b", 53, "UDP", "") + l("c", 53, "UDP", "") + a, "true ListenersNotValid: ProtocolConflict ProtocolConflict Accepted", "* a"},
		"TCP with a hostname":        {l("b", 81, "TCP", "hostname: b.test") + a, "true ListenersNotValid: UnsupportedValue Accepted", "* a"},
		"TLS and HTTPS for one host": {l("a", 443, "HTTPS", "") + l("b", 443, "TLS", "tls: {mode: Passthrough}"), "false ListenersNotValid: HostnameConflict HostnameConflict", ""},
		"TLS beside HTTPS":           {l("a", 443, "HTTPS", "") + l("b", 443, "TLS", "hostname: b.test, tls: {mode: Passthrough}"), "true Accepted: Accepted Accepted", "* a"},
		"no supported protocol":      {l("a", 53, "example.com/DNS", "") + l("b", 54, "SMTP", ""), "false ListenersNotValid: UnsupportedProtocol UnsupportedProtocol", ""},
		"a repeated name":            {a + l("a", 81, "HTTP", "hostname: b.test"), "true ListenersNotValid: Accepted UnsupportedValue", "* a"},
		"a bad port":                 {a + l("b", 65536, "HTTP", ""), "true ListenersNotValid: Accepted UnsupportedValue", "* a"},
		"a bad hostname":             {a + l("b", 80, "HTTP", "hostname: '*'"), "true ListenersNotValid: Accepted UnsupportedValue", "* a"},
		"HTTP with tls":              {a + l("b", 80, "HTTP", "tls: {}"), "true ListenersNotValid: Accepted UnsupportedValue", "* a"},
		"HTTPS passed through":       {l("a", 443, "HTTPS", "tls: {mode: Passthrough}"), "false ListenersNotValid: UnsupportedValue", ""},
		"none":                       {"", "false ListenersNotValid:", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, st.Gateway("infra/edge", test.listeners)+st.HTTPRoute("shop/web", edge, "", ""))
			g := stateOf(t, f, kinds.Gateway, "infra", "edge")
			assert.Equal(t, test.verdict, verdict(g))
			assert.Equal(t, st.Lines("web ", test.attached), st.Attached(f))
			findings := strings.Join(st.Findings(f), "\n")
			for i, l := range g.Listeners {
				assert.Equal(t, strings.HasSuffix(l.Accepted.Reason, "Conflict"), l.Conflicted.Status)
				assert.Equal(t, l.Accepted.Status, l.Usable)
				assert.Equal(t, !l.Accepted.Status, strings.Contains(findings, fmt.Sprintf("spec.listeners[%d] %s", i, l.Accepted.Reason)), findings)
			}
		})
	}
}

func TestRoutesCountOnListenersThatAreNotAccepted(t *testing.T) {
	f := start(t, st.Gateway("infra/edge", listener("a", 80, "")+","+listener("b", 80, ""))+st.HTTPRoute("shop/web", edge, "", ""))
	parent := parentsOf(t, f, kinds.HTTPRoute, "web")[0]
	assert.True(t, parent.Accepted.Status)
	assert.Equal(t, []string{"a", "b"}, parent.Listeners)
	assert.Contains(t, f.Claims()[0].Unattached, `the listener "a" of Gateway infra/edge is not accepted`)
}

func TestSupportedKinds(t *testing.T) {
	custom := source.Kind{Group: "example.com", Kind: "FooRoute"}
	gateway := st.Gateway("infra/edge", open+", {name: b, port: 81, protocol: HTTP, allowedRoutes: {kinds: [{group: example.com, kind: FooRoute}, {kind: HTTPRoute}]}}")

	g := stateOf(t, start(t, gateway), kinds.Gateway, "infra", "edge")
	assert.Equal(t, []source.Kind{kinds.HTTPRoute.Kind, kinds.GRPCRoute.Kind}, g.Listeners[0].SupportedKinds)
	assert.Equal(t, []source.Kind{kinds.HTTPRoute.Kind}, g.Listeners[1].SupportedKinds)
	assert.Equal(t, "InvalidRouteKinds", g.Listeners[1].ResolvedRefs.Reason)
	assert.False(t, g.ResolvedRefs.Status)

	g = stateOf(t, start(t, gateway, attach.WithRouteKinds(custom)), kinds.Gateway, "infra", "edge")
	assert.Equal(t, []source.Kind{custom, kinds.HTTPRoute.Kind}, g.Listeners[1].SupportedKinds)
	assert.True(t, g.ResolvedRefs.Status)
}

const (
	allSets = "allowedListeners: {namespaces: {from: All}}"
	theSet  = "{kind: ListenerSet, name: set}"
)

func TestAllowedListeners(t *testing.T) {
	selecting := "allowedListeners: {namespaces: {from: Selector, selector: {matchLabels: {tier: public}}}}"
	for name, test := range map[string]struct{ objects, reason string }{
		"none by default":       {st.Gateway("infra/edge", open), "NotAllowed"},
		"the same namespace":    {st.Gateway("infra/edge", open, "allowedListeners: {namespaces: {from: Same}}"), "NotAllowed"},
		"all":                   {st.Gateway("infra/edge", open, allSets), "Accepted"},
		"matching labels":       {st.Gateway("infra/edge", open, selecting) + st.Object("Namespace", "shop, labels: {tier: public}", ""), "Accepted"},
		"other labels":          {st.Gateway("infra/edge", open, selecting) + st.Object("Namespace", "shop", ""), "NotAllowed"},
		"no Gateway":            {"", "ParentNotAccepted"},
		"an unaccepted Gateway": {st.Gateway("infra/edge", "{name: a, port: 53, protocol: SMTP}", allSets), "ParentNotAccepted"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, test.objects+st.ListenerSet("shop/set", "{name: own, port: 81, protocol: HTTP}")+st.HTTPRoute("shop/web", theSet, "", ""))
			accepted := test.reason == "Accepted"
			assert.Equal(t, test.reason, stateOf(t, f, kinds.ListenerSet, "shop", "set").Accepted.Reason)
			assert.Equal(t, accepted, parentsOf(t, f, kinds.HTTPRoute, "web")[0].Accepted.Status)
			assert.Equal(t, accepted, f.Match("http://a.test:81/") != nil)
			if test.objects != "" {
				assert.Equal(t, accepted, len(stateOf(t, f, kinds.Gateway, "infra", "edge").ListenerSets) == 1)
			}
		})
	}
}

func TestRoutesAttachOnlyToTheirDirectParent(t *testing.T) {
	f := start(t, st.Gateway("infra/edge", open, allSets)+st.ListenerSet("shop/set", listener("own", 80, "set.test"))+
		st.HTTPRoute("shop/on-gateway", edge, "", "")+st.HTTPRoute("shop/on-set", theSet, "", "")+
		st.HTTPRoute("shop/stray", "{namespace: infra, name: edge, sectionName: own}, {kind: ListenerSet, name: set, sectionName: http}", "", ""))
	assert.Equal(t, []string{"on-gateway * http", "on-set set.test own"}, st.Attached(f))
	entry := f.Match("http://set.test/").Entry
	assert.Equal(t, "ListenerSet shop/set/own", entry.String())
	assert.Equal(t, "Gateway infra/edge", entry.Listener.Gateway.String())
	assert.Equal(t, "example.com/edge", entry.Controller)
}

func TestConflictsBetweenSetsHaveAWinner(t *testing.T) {
	contested := listener("l", 80, "a.test")
	f := start(t, st.Gateway("infra/edge", open, allSets)+
		st.ListenerSet(st.Created("shop/oldest", 2020), contested+","+listener("any", 80, "")+", {name: tls, port: 80, protocol: HTTPS}")+
		st.ListenerSet(st.Created("shop/a", 2021), contested)+st.ListenerSet(st.Created("shop/b", 2021), contested))
	set := func(name string) string { return verdict(stateOf(t, f, kinds.ListenerSet, "shop", name)) }
	assert.Equal(t, "true Accepted: Accepted", verdict(stateOf(t, f, kinds.Gateway, "infra", "edge")))
	assert.Equal(t, "true ListenersNotValid: Accepted HostnameConflict ProtocolConflict", set("oldest"))
	assert.Equal(t, "false ListenersNotValid: HostnameConflict", set("a"))

	f.Delete(kinds.ListenerSet, "shop", "oldest")
	assert.Equal(t, "true Accepted: Accepted", set("a"))
	assert.Equal(t, "false ListenersNotValid: HostnameConflict", set("b"))
	sets := stateOf(t, f, kinds.Gateway, "infra", "edge").ListenerSets
	require.Len(t, sets, 1)
	assert.Equal(t, "a", sets[0].Name)
}

func TestTLSOfAGateway(t *testing.T) {
	https := func(name string, port int) string {
		return fmt.Sprintf("{name: %s, port: %d, protocol: HTTPS, %s, tls: {certificateRefs: [{name: cert}]}},", name, port, fromAll)
	}
	const tls = `tls: {
		backend: {clientCertificateRef: {name: client}},
		frontend: {
			default: {validation: {caCertificateRefs: [{group: '', kind: ConfigMap, name: ca}]}},
			perPort: [
				{port: 444, tls: {validation: {mode: AllowInsecureFallback, caCertificateRefs: [{group: '', kind: ConfigMap, name: lax}]}}},
				{port: 445, tls: {validation: {caCertificateRefs: [{group: '', kind: Service, name: odd}]}}}]}}`
	f := start(t, st.Gateway("infra/edge", https("a", 443)+https("b", 444)+https("c", 445)+open, allSets, strings.Join(strings.Fields(tls), " "))+
		st.ListenerSet("shop/set", https("d", 446))+st.HTTPRoute("shop/web", edge+","+theSet, "", ""))
	g := stateOf(t, f, kinds.Gateway, "infra", "edge")
	assert.Equal(t, "true ListenersNotValid: Accepted Accepted NoValidCACertificate Accepted", verdict(g))
	assert.Equal(t, "InvalidCACertificateKind", g.Listeners[2].ResolvedRefs.Reason)
	assert.True(t, g.InsecureFrontend)

	var got []string
	for _, route := range f.Claims() {
		l := route.Entry.Listener
		client, _ := attach.BackendCertificate.Get(l.Attachments)
		text := l.Name + " " + client.Namespace + "/" + client.Name
		if v, ok := attach.FrontendTLS.Get(l.Attachments); ok {
			text += fmt.Sprint(" ", l.Certificates[0].Namespace, " ", v.CAs[0].Ref, " ", v.AllowInsecure)
		}
		got = append(got, text)
	}
	assert.Equal(t, []string{
		"a infra/client infra ConfigMap infra/ca false",
		"b infra/client infra ConfigMap infra/lax true",
		"http infra/client",
		"d infra/client shop ConfigMap infra/ca false",
	}, got)
}
