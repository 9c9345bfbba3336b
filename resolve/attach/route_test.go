package attach_test

import (
	"fmt"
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
	edge    = "{namespace: infra, name: edge}"
	fromAll = "allowedRoutes: {namespaces: {from: All}}"
	open    = "{name: http, port: 80, protocol: HTTP, " + fromAll + "}"
)

// listener returns an HTTP listener for all namespaces.
func listener(name string, port int, hostname string) string {
	if hostname != "" {
		hostname = "hostname: '" + hostname + "', "
	}
	return fmt.Sprintf("{name: %s, port: %d, protocol: HTTP, %s%s}", name, port, hostname, fromAll)
}

func start(t *testing.T, objects string, opts ...attach.Option) *feedtest.Feed {
	f := feedtest.Start(t, routefeed.Resolve(attach.New(opts...)))
	f.Apply(st.EdgeClass + objects)
	return f
}

func parentsOf(t *testing.T, f *feedtest.Feed, r source.Resource, name string) []attach.Parent {
	t.Helper()
	parents, ok := attach.ParentsFact.Get(f.Report(r, "shop", name).Facts)
	require.True(t, ok)
	return parents
}

func TestParentRefs(t *testing.T) {
	const rejected = "error not-attached spec.parentRefs[0] NoMatchingParent"
	gateway := st.Gateway("infra/edge", listener("a", 80, "")+","+listener("b", 81, "")+","+listener("c", 81, "c.test"))
	with := func(members string) string { return "{namespace: infra, name: edge, " + members + "}" }
	for name, test := range map[string]struct{ parents, attached, findings string }{
		"every listener":            {parents: edge, attached: "* a; * b; c.test c"},
		"a section":                 {parents: with("sectionName: b"), attached: "* b"},
		"a port":                    {parents: with("port: 81"), attached: "* b; c.test c"},
		"both match":                {parents: with("sectionName: b, port: 81"), attached: "* b"},
		"both must match":           {parents: with("sectionName: b, port: 80"), findings: rejected},
		"an unknown section":        {parents: with("sectionName: d"), findings: rejected},
		"an unknown port":           {parents: with("port: 82"), findings: rejected},
		"the route's own namespace": {parents: "{name: edge}", findings: rejected},
		"a mistaken kind":           {parents: with("kind: Service"), findings: rejected},
		"one good parent suffices":  {parents: "{name: gone}, " + with("port: 80"), attached: "* a", findings: rejected},
		"one listener named twice":  {parents: with("sectionName: a") + "," + with("port: 80"), attached: "* a"},
		"a mesh parent":             {parents: "{group: '', kind: Service, name: web}", findings: "note unsupported spec.parentRefs[0]"},
		"no parent":                 {findings: "warning not-attached spec.parentRefs"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, gateway+st.HTTPRoute("shop/web", test.parents, "", ""))
			assert.Equal(t, st.Lines("web ", test.attached), st.Attached(f))
			assert.Equal(t, st.Lines("web: ", test.findings), st.Findings(f))
			assert.NotEmpty(t, f.Claims(), "a route that is not attached is still a claim")
		})
	}
}

func TestAllowedRoutes(t *testing.T) {
	const refused = "web: error not-attached spec.parentRefs[0] NotAllowedByListeners"
	selecting := func(selector string) string { return "namespaces: {from: Selector, selector: {" + selector + "}}" }
	public, notBanned := selecting("matchLabels: {tier: public}"), selecting("matchExpressions: [{key: tier, operator: NotIn, values: [banned]}]")
	byName := selecting("matchLabels: {kubernetes.io/metadata.name: shop}")
	shop := func(tier string) string { return st.Object("Namespace", "shop, labels: {tier: "+tier+"}", "") }
	for name, test := range map[string]struct {
		allowed, objects string
		assume, attached bool
		findings         string
	}{
		"the same namespace by default":    {findings: refused},
		"all":                              {allowed: "namespaces: {from: All}", attached: true},
		"matching labels":                  {allowed: public, objects: shop("public"), attached: true},
		"other labels":                     {allowed: public, objects: shop("private"), findings: refused},
		"an empty selector":                {allowed: selecting(""), attached: true},
		"the name label that files lack":   {allowed: byName, objects: shop("any"), attached: true},
		"the name label without an object": {allowed: byName, attached: true},
		"not banned":                       {allowed: notBanned, objects: shop("public"), attached: true},
		"banned":                           {allowed: notBanned, objects: shop("banned"), findings: refused},
		"unknown labels may be banned":     {allowed: notBanned, findings: refused},
		"banned and terminating":           {allowed: notBanned, objects: st.Object("Namespace", "shop, labels: {tier: banned}, deletionTimestamp: '2020-01-01T00:00:00Z'", ""), findings: refused},
		"assumed labels":                   {allowed: public, assume: true, attached: true, findings: "web: note assumed"},
		"a name is never assumed":          {allowed: selecting("matchLabels: {kubernetes.io/metadata.name: other}"), assume: true, findings: refused},
		"no selector":                      {allowed: "namespaces: {from: Selector}", findings: "edge: error invalid spec.listeners[0].allowedRoutes.namespaces; " + refused},
		"a bad selector":                   {allowed: selecting("matchExpressions: [{key: a, operator: Near}]"), findings: "edge: error invalid spec.listeners[0].allowedRoutes.namespaces; " + refused},
		"an unknown from":                  {allowed: "namespaces: {from: all}", findings: "edge: error invalid spec.listeners[0].allowedRoutes.namespaces; " + refused},
		"its kind":                         {allowed: "namespaces: {from: All}, kinds: [{kind: HTTPRoute}]", attached: true},
		"another kind":                     {allowed: "namespaces: {from: All}, kinds: [{kind: GRPCRoute}]", findings: refused},
		"its kind beside an unknown one":   {allowed: "namespaces: {from: All}, kinds: [{kind: FooRoute}, {kind: HTTPRoute}]", attached: true, findings: "edge: warning invalid spec.listeners[0].allowedRoutes.kinds[0] InvalidRouteKinds"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, test.objects+st.HTTPRoute("shop/web", edge, "", "")+
				st.Gateway("infra/edge", "{name: http, port: 80, protocol: HTTP, allowedRoutes: {"+test.allowed+"}}"))
			f.Assume(kinds.Namespace, test.assume)
			assert.Equal(t, test.attached, f.Match("http://a.test/") != nil)
			assert.Equal(t, test.attached, parentsOf(t, f, kinds.HTTPRoute, "web")[0].Accepted.Status)
			assert.Equal(t, st.Lines("", test.findings), st.Findings(f))
		})
	}
}

func TestHostnameIntersection(t *testing.T) {
	const disjoint = "error not-attached spec.parentRefs[0] NoMatchingListenerHostname"
	for name, test := range map[string]struct{ listener, route, attached, findings string }{
		"neither has one":           {attached: "* l"},
		"only the listener has one": {listener: "*.a.test", attached: "*.a.test l"},
		"only the route has one":    {route: "a.test", attached: "a.test l"},
		"any depth":                 {listener: "*.a.test", route: "x.y.a.test", attached: "x.y.a.test l"},
		"the route's wildcard":      {listener: "x.y.a.test", route: "'*.a.test'", attached: "x.y.a.test l"},
		"the narrower wildcard":     {listener: "*.y.a.test", route: "'*.a.test'", attached: "*.y.a.test l"},
		"never the bare domain":     {listener: "*.a.test", route: "a.test", findings: disjoint},
		"never part of a label":     {listener: "*.a.test", route: "xa.test", findings: disjoint},
		"two that narrow to one":    {listener: "x.a.test", route: "'*.test', x.a.test, '*.a.test'", attached: "x.a.test l"},
		"one of two is dropped":     {listener: "*.a.test", route: "b.test, x.a.test", attached: "x.a.test l", findings: "warning not-attached spec.hostnames"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, st.Gateway("infra/edge", listener("l", 80, test.listener))+st.HTTPRoute("shop/web", edge, test.route, ""))
			assert.Equal(t, st.Lines("web ", test.attached), st.Attached(f))
			assert.Equal(t, st.Lines("web: ", test.findings), st.Findings(f))
		})
	}
}

func TestListenerIsolation(t *testing.T) {
	on := func(section string) string {
		return st.HTTPRoute("shop/"+section, "{namespace: infra, name: edge, sectionName: "+section+"}", "", "")
	}
	f := start(t, on("any")+on("wide")+on("deep")+st.Gateway("infra/edge",
		listener("any", 80, "")+","+listener("wide", 80, "*.a.test")+","+listener("deep", 80, "*.y.a.test")+","+listener("idle", 80, "idle.a.test")))
	for host, route := range map[string]string{"a.test": "any", "x.z.a.test": "wide", "x.y.a.test": "deep"} {
		assert.Equal(t, route, f.Match("http://"+host+"/").Origin.Name, host)
	}
	assert.Nil(t, f.Match("http://idle.a.test/"), "a listener without routes hides the broader ones")
}

func TestOthersStatusIsIgnored(t *testing.T) {
	status := func(accepted string) string {
		return "status: {parents: [{parentRef: " + edge + ", controllerName: example.com/edge, conditions: [{type: Accepted, status: '" + accepted + "'}]}]}"
	}
	f := start(t, st.Gateway("infra/edge", listener("l", 80, "a.test"))+
		st.Object("HTTPRoute", "shop/good", "spec: {parentRefs: ["+edge+"]}, "+status("False"))+
		st.Object("HTTPRoute", "shop/bad", "spec: {parentRefs: ["+edge+"], hostnames: [b.test]}, "+status("True")))
	assert.Equal(t, []string{"good a.test l"}, st.Attached(f))
}

func TestAssumedParent(t *testing.T) {
	f := start(t, st.HTTPRoute("shop/web", "{name: edge, port: 8080}", "a.test", ""))
	f.Assume(kinds.Gateway, true)
	assert.True(t, f.Match("https://a.test:8080/").Entry.Listener.Assumed)
	assert.Equal(t, []string{"web: note assumed spec.parentRefs[0]"}, st.Findings(f))
	f.Assume(kinds.Gateway, false)
	assert.Nil(t, f.Match("https://a.test:8080/"))
}

func TestHTTPAndGRPCRoutesShareNoHostname(t *testing.T) {
	gateway := st.Gateway("infra/edge", open+","+listener("other", 81, ""))
	const first = "{namespace: infra, name: edge, sectionName: http}"
	http := func(name string, year int, host string) string {
		return st.HTTPRoute(st.Created("shop/"+name, year), first, host, "")
	}
	grpc := func(year int, parent, host string) string {
		return st.GRPCRoute(st.Created("shop/grpc", year), parent, host, "matches: [{method: {service: Cart}}]")
	}
	for name, test := range map[string]struct {
		objects, attached, loser string
		opts                     []attach.Option
	}{
		"separate hosts":          {objects: http("web", 2020, "a.test") + grpc(2021, first, "b.test"), attached: "grpc b.test http; web a.test http"},
		"the HTTPRoute is older":  {objects: http("web", 2020, "a.test") + grpc(2021, first, "a.test"), attached: "web a.test http", loser: "grpc"},
		"the GRPCRoute is older":  {objects: http("web", 2022, "a.test") + grpc(2021, first, "a.test"), attached: "grpc a.test http", loser: "web"},
		"an older wildcard":       {objects: http("web", 2020, "'*.test'") + grpc(2021, first, "x.a.test"), attached: "web *.test http", loser: "grpc"},
		"a younger catch-all":     {objects: http("web", 2020, "a.test") + grpc(2021, first, ""), attached: "web a.test http", loser: "grpc"},
		"only on that listener":   {objects: http("web", 2020, "a.test") + grpc(2021, edge, "a.test"), attached: "grpc a.test other; web a.test http", loser: "grpc"},
		"a loser blocks no third": {objects: http("web", 2020, "a.test") + grpc(2021, first, "a.test, b.test") + http("z", 2022, "b.test"), attached: "web a.test http; z b.test http", loser: "grpc"},
		"sharing is allowed":      {objects: http("web", 2020, "a.test") + grpc(2021, first, "a.test"), opts: []attach.Option{attach.WithSharedHostnames()}, attached: "grpc a.test http; web a.test http"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, gateway+test.objects, test.opts...)
			assert.Equal(t, st.Lines("", test.attached), st.Attached(f))
			if test.loser == "" {
				assert.Empty(t, st.Findings(f))
				return
			}
			assert.Equal(t, []string{test.loser + ": error conflict spec.parentRefs[0] HostnameConflict"}, st.Findings(f))
			if test.loser == "grpc" {
				f.Delete(kinds.HTTPRoute, "shop", "web")
				assert.True(t, parentsOf(t, f, kinds.GRPCRoute, "grpc")[0].Accepted.Status, "once the older route is gone")
			}
		})
	}
}

func TestRejectionsSayWhatToDo(t *testing.T) {
	f := start(t, st.Gateway("infra/edge", "{name: own, port: 80, protocol: HTTP},"+listener("named", 81, "b.test"))+st.HTTPRoute("shop/web",
		"{name: gone}, {namespace: infra, name: edge, port: 80}, {namespace: infra, name: edge, port: 81}, {namespace: infra, name: edge, sectionName: own, port: 82}", "a.test", ""))
	var messages []string
	for _, p := range parentsOf(t, f, kinds.HTTPRoute, "web") {
		messages = append(messages, p.Accepted.Message)
	}
	assert.Equal(t, []string{
		"Gateway shop/gone does not exist; create it or correct the reference",
		`the listener "own" of Gateway infra/edge allows routes from the namespace "infra", which leaves out "shop"; change its allowedRoutes or the route's namespace`,
		`no listener of Gateway infra/edge that allows the route covers any of its hostnames ("named" has b.test); change the hostnames or add a listener`,
		`Gateway infra/edge has no listener "own" on the port 82; add it or correct the reference`,
	}, messages)
	assert.Equal(t, messages[0], f.Claims()[0].Unattached)
}

func TestAChangeReachesOnlyItsDependents(t *testing.T) {
	const routes = 20
	selective := func(port int) string {
		return fmt.Sprintf("{name: http, port: %d, protocol: HTTP, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {tier: public}}}}}", port)
	}
	const sets = "allowedListeners: {namespaces: {from: All}}"
	objects := st.Gateway("infra/edge", open, sets) + st.Gateway("infra/picky", selective(80)) +
		st.HTTPRoute("shop/picky", "{namespace: infra, name: picky}", "", "") + st.HTTPRoute("shop/early", "{namespace: infra, name: late}", "", "")
	for i := range routes {
		objects += st.HTTPRoute(fmt.Sprint("shop/web-", i), edge, fmt.Sprintf("web-%d.test", i), "")
	}
	f := start(t, objects)

	assert.Equal(t, 1, st.Runs(f, st.Object("Namespace", "shop, labels: {tier: public}", "")), "the route behind the selector")
	assert.Zero(t, st.Runs(f, st.Object("Namespace", "other, labels: {tier: public}", "")))
	assert.Zero(t, st.Runs(f, st.Object("Namespace", "shop, labels: {tier: public}, annotations: {a: b}", "")))
	assert.Equal(t, 2, st.Runs(f, st.Gateway("infra/picky", selective(81))), "the Gateway and its route")
	assert.Equal(t, 2, st.Runs(f, st.Gateway("infra/late", open)), "the Gateway and the route that waited for it")
	assert.Equal(t, 1, st.Runs(f, st.Gateway("infra/edge, annotations: {a: b}", open, sets)), "routes see nothing of that")
	assert.Equal(t, 1, st.Runs(f, st.HTTPRoute("shop/web-0", edge, "renamed.test", "")))
	assert.Less(t, st.Runs(f, st.ListenerSet("shop/set", listener("extra", 81, ""))), 6, "the set and its Gateway settle without the Gateway's routes")
	assert.Equal(t, 1+routes, st.Runs(f, st.Gateway("infra/edge", listener("http", 8080, ""), sets)))

	f.Apply(st.GRPCRoute("shop/grpc", edge, "grpc.test", ""))
	assert.Equal(t, 1, st.Runs(f, st.GRPCRoute("shop/second", edge, "second.test", "")), "it overlaps with no HTTPRoute")
}
