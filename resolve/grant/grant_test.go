package grant_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/attach"
	st "github.com/routefeed/routefeed/resolve/internal/scenetest"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const (
	edge   = "{namespace: infra, name: edge}"
	cart   = "{namespace: store, name: cart, port: 80}"
	denied = "web: error not-permitted spec.rules[0].backendRefs[0] RefNotPermitted"
)

var (
	world = st.EdgeClass + st.Gateway("infra/edge", "{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}") +
		st.Object("Service", "store/cart", "spec: {ports: [{port: 80}]}") + st.Object("Service", "shop/own", "spec: {ports: [{port: 80}]}")
	web      = st.HTTPRoute("shop/web", edge, "a.test", "backendRefs: ["+cart+"]")
	services = st.Grant("store/g", "HTTPRoute", "shop", "kind: Service")
)

func TestBackends(t *testing.T) {
	const from, to = "{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: shop},", "{group: '', kind: Service},"
	grant := func(from, to string) string {
		return st.Object("ReferenceGrant", "store/g", "spec: {from: ["+from+"], to: ["+to+"]}")
	}
	for name, test := range map[string]struct{ objects, findings string }{
		"no grant":                     {web, denied},
		"all Services":                 {web + services, ""},
		"in v1beta1":                   {web + strings.Replace(services, "/v1", "/v1beta1", 1), ""},
		"this Service":                 {web + st.Grant("store/g", "HTTPRoute", "shop", "kind: Service, name: cart"), ""},
		"another Service":              {web + st.Grant("store/g", "HTTPRoute", "shop", "kind: Service, name: till"), denied},
		"to another kind":              {web + st.Grant("store/g", "HTTPRoute", "shop", "kind: Secret"), denied},
		"to another group":             {web + grant(from, "{group: example.com, kind: Service}"), denied},
		"from another namespace":       {web + st.Grant("store/g", "HTTPRoute", "other", "kind: Service"), denied},
		"from another group":           {web + grant("{group: example.com, kind: HTTPRoute, namespace: shop}", to), denied},
		"in the route's namespace":     {web + st.Grant("shop/g", "HTTPRoute", "shop", "kind: Service"), denied},
		"any from with any to":         {web + grant("{group: '', kind: Pod, namespace: x},"+from, to+"{group: '', kind: Secret}"), ""},
		"no pairs across grants":       {web + st.Grant("store/g", "HTTPRoute", "shop", "kind: Secret") + st.Grant("store/h", "Gateway", "shop", "kind: Service"), denied},
		"not for a GRPCRoute":          {strings.Replace(web, "HTTPRoute", "GRPCRoute", 1) + services, denied},
		"for a GRPCRoute":              {strings.ReplaceAll(web+services, "HTTPRoute", "GRPCRoute"), ""},
		"the own namespace needs none": {st.HTTPRoute("shop/web", edge, "a.test", "backendRefs: [{namespace: shop, name: own, port: 80}]"), ""},
		"what exists stays hidden":     {strings.Replace(web, "cart", "gone", 1), denied},
		"at the CRD's limit":           {web + grant(strings.Repeat(from, 16), strings.Repeat(to, 16)), ""},
		"past the CRD's limit":         {web + grant(from, strings.Repeat(to, 17)), denied + "; g: error invalid spec.to"},
		"an empty list":                {web + grant("", to), denied + "; g: error invalid spec.from"},
	} {
		t.Run(name, func(t *testing.T) {
			f := feedtest.Start(t)
			f.Assume(kinds.ReferenceGrant, true) // which must count for nothing
			f.Apply(world + test.objects)
			assert.Equal(t, st.Lines("", test.findings), st.Findings(f))
			target := f.Claims()[0].Targets[0]
			assert.Equal(t, test.findings == "", target.Invalid == nil)
			assert.EqualValues(t, 1, target.Weight, "it keeps its share")
		})
	}
}

func TestMirrors(t *testing.T) {
	const mirror = "filters: [{type: RequestMirror, requestMirror: {backendRef: " + cart + "}}]"
	f := feedtest.Start(t)
	f.Apply(world + st.HTTPRoute("shop/web", edge, "a.test", mirror+", backendRefs: [{name: own, port: 80, "+mirror+"}]"))
	for _, permitted := range []bool{false, true} {
		route := f.Match("http://a.test/")
		assert.Nil(t, route.Targets[0].Invalid, "only the copy is dropped")
		assert.Equal(t, permitted, route.Filters[0].Mirror.Target.Invalid == nil)
		assert.Equal(t, permitted, route.Targets[0].Filters[0].Mirror.Target.Invalid == nil)
		assert.Equal(t, permitted, len(f.Findings()) == 0)
		f.Apply(services)
	}
}

func TestDeletingAGrantRevokesIt(t *testing.T) {
	f := feedtest.Start(t)
	f.Apply(world + web + st.HTTPRoute("shop/local", edge, "b.test", "backendRefs: [{name: own, port: 80}]") +
		st.HTTPRoute("other/web", edge, "c.test", "backendRefs: ["+cart+"]"))
	assert.Equal(t, 2, st.Runs(f, services), "the grant and the one route that it concerns")
	assert.Equal(t, 1, st.Runs(f, strings.Replace(services, "name: g", "name: h", 1)), "a second grant changes no answer")

	f.Delete(kinds.ReferenceGrant, "store", "g")
	assert.Nil(t, f.Match("http://a.test/").Targets[0].Invalid)
	f.Delete(kinds.ReferenceGrant, "store", "h")
	assert.Equal(t, &source.Problem{
		Code:    source.CodeNotPermitted,
		Message: `Service store/cart is in another namespace; add a ReferenceGrant in "store" from HTTPRoute in "shop" to this Service`,
	}, f.Match("http://a.test/").Targets[0].Invalid)
}

func TestAGrantCountsOnlyInItsSource(t *testing.T) {
	other := feedtest.NewSource()
	f := feedtest.Start(t, routefeed.From(other))
	other.Send(feedtest.Events(t, f.Feed.Watches(), services)...)
	f.Apply(world + web)
	assert.Equal(t, []string{denied}, st.Findings(f))
}

func TestCertificates(t *testing.T) {
	https := func(port string) string {
		return "{name: https, port: " + port + ", protocol: HTTPS, tls: {certificateRefs: [{namespace: vault, name: cert}]}}"
	}
	objects := st.EdgeClass + st.Gateway("infra/edge", https("443"), "allowedListeners: {namespaces: {from: Same}}") +
		st.ListenerSet("infra/set", https("444")) + st.HTTPRoute("infra/web", edge+", {kind: ListenerSet, name: set}", "", "")
	for _, granted := range []string{"Gateway", "ListenerSet", "HTTPRoute"} {
		t.Run(granted, func(t *testing.T) {
			f := feedtest.Start(t)
			f.Apply(objects + st.Grant("vault/g", granted, "infra", "kind: Secret"))
			require.Len(t, f.Claims(), 2)
			for _, route := range f.Claims() {
				l := route.Entry.Listener
				permitted := l.Parent.Kind == granted // a grant passes in neither direction
				assert.Equal(t, permitted, l.Certificates[0].Invalid == nil, l.Parent)

				report := f.Report(source.Resource{Kind: l.Parent.GroupKind()}, "infra", l.Parent.Name)
				state, _ := attach.GatewayFact.Get(report.Facts)
				assert.Equal(t, permitted, state.Listeners[0].Usable)
				if !permitted {
					assert.Equal(t, "RefNotPermitted", state.Listeners[0].ResolvedRefs.Reason)
					assert.Contains(t, st.Findings(f), l.Parent.Name+": error not-permitted spec.listeners[0].tls.certificateRefs[0] RefNotPermitted")
				}
			}
		})
	}
}

func TestAListenerWithoutItsCAIsClosed(t *testing.T) {
	f := feedtest.Start(t)
	f.Apply(st.EdgeClass + st.HTTPRoute("infra/web", edge, "", "") + st.Gateway("infra/edge", "{name: https, port: 443, protocol: HTTPS}",
		"tls: {frontend: {default: {validation: {caCertificateRefs: [{group: '', kind: ConfigMap, namespace: vault, name: ca}]}}}}"))
	assert.Nil(t, f.Match("https://a.test/"))
	f.Apply(st.Grant("vault/g", "Gateway", "infra", "kind: ConfigMap"))
	assert.NotNil(t, f.Match("https://a.test/"))
	f.Delete(kinds.ReferenceGrant, "vault", "g")
	assert.Nil(t, f.Match("https://a.test/"))
}
