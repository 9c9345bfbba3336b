package endpoints_test

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/endpoints"
	st "github.com/routefeed/routefeed/resolve/internal/scenetest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const http = "{name: http, port: 8080}"

func service(spec string) string { return st.Object("Service", "shop/web", "spec: {"+spec+"}") }

var web = service("ports: [{name: http, port: 80, targetPort: 1}]")

func slice(name, ports, endpoints string) string {
	return st.Object("EndpointSlice", "shop/"+name+", labels: {kubernetes.io/service-name: web}",
		"addressType: IPv4, ports: ["+ports+"], endpoints: ["+endpoints+"]")
}

// pod returns an endpoint with the address 10.0.0.n.
func pod(n int, conditions string) string {
	return fmt.Sprintf("{addresses: [10.0.0.%d], conditions: {%s}},", n, conditions)
}

func start(t *testing.T, objects string, opts ...endpoints.Option) (*feedtest.Feed, *feedtest.Recorder) {
	backends := feedtest.NewRecorder(sink.Needs{Items: []source.ItemType{source.BackendItem}})
	f := feedtest.Start(t, routefeed.Resolve(endpoints.New(opts...)), routefeed.To(backends))
	f.Apply(objects)
	return f, backends
}

func TestTargets(t *testing.T) {
	const external = "type: ExternalName, externalName: elsewhere.test"
	for name, test := range map[string]struct {
		service, port string
		assume        bool
		want, problem string
	}{
		"by number":                    {service: web, port: "number: 80", want: "Service 80"},
		"by name":                      {service: web, port: "name: http", want: "Service 80"},
		"headless":                     {service: service("clusterIP: None, ports: [{port: 80}]"), port: "number: 80", want: "Service 80"},
		"ExternalName":                 {service: service(external + ", ports: [{name: tls, port: 443}]"), port: "name: tls", want: "ExternalName 443"},
		"ExternalName without ports":   {service: service(external), port: "number: 443", want: "ExternalName 443"},
		"assumed":                      {assume: true, port: "number: 80", want: "Service 80"},
		"missing":                      {port: "number: 80", problem: "does not exist; create it or correct the name"},
		"in another namespace":         {service: strings.Replace(web, "shop", "other", 1), port: "number: 80", problem: "does not exist; create it or correct the name"},
		"never the target port":        {service: web, port: "number: 1", problem: "has no TCP port 1; add it to the Service or use 80 (http)"},
		"an unknown name":              {service: web, port: "name: www", problem: `has no TCP port "www"; add it to the Service or use 80 (http)`},
		"UDP":                          {service: service("ports: [{port: 80, protocol: UDP}]"), port: "number: 80", problem: "has no TCP port 80; add it to the Service"},
		"a name that no alias defines": {service: service(external), port: "name: tls", problem: `has no TCP port "tls"; add it to the Service`},
	} {
		t.Run(name, func(t *testing.T) {
			f, _ := start(t, test.service+st.Ingress("shop/site", "a.test", test.port))
			f.Assume(kinds.Service, test.assume)
			const field = "spec.rules[0].http.paths[0].backend"
			target := f.Match("http://a.test/").Targets[0]
			switch {
			case test.problem != "":
				assert.Equal(t, &source.Problem{Code: source.CodeMissingBackend, Message: "Service shop/web " + test.problem}, target.Invalid)
				assert.Equal(t, []string{"site: error missing-backend " + field + " BackendNotFound"}, st.Findings(f))
				return
			case test.assume:
				assert.Equal(t, []string{"site: note assumed " + field}, st.Findings(f))
			default:
				assert.Empty(t, st.Findings(f))
			}
			assert.Nil(t, target.Invalid)
			assert.Equal(t, test.want, fmt.Sprint(target.Type, " ", target.Port))
			_, found := f.Table.Backend(f.Match("http://a.test/").Backend(&target))
			assert.Equal(t, !test.assume, found, "the target leads to its backend")
		})
	}
}

func TestMissingServicesHarmOnlyTheirShare(t *testing.T) {
	f, _ := start(t, web+st.EdgeClass+st.Gateway("shop/edge", "{name: http, port: 80, protocol: HTTP}")+st.HTTPRoute("shop/site", "{name: edge}", "",
		"backendRefs: [{name: web, port: 80, weight: 3}, {name: gone, port: 80, weight: 2}], filters: [{type: RequestMirror, requestMirror: {backendRef: {name: copy, port: 80}}}]"))
	route := f.Match("http://a.test/")
	assert.Nil(t, route.Targets[0].Invalid)
	assert.NotNil(t, route.Targets[1].Invalid)
	assert.EqualValues(t, 2, route.Targets[1].Weight)
	assert.NotNil(t, route.Filters[0].Mirror.Target.Invalid)
}

func TestARejectedRouteIsCheckedToo(t *testing.T) {
	f, _ := start(t, st.HTTPRoute("shop/site", "{name: gone}", "", "backendRefs: [{name: gone, port: 80}]"))
	assert.Contains(t, st.Findings(f), "site: error missing-backend spec.rules[0].backendRefs[0] BackendNotFound")
}

func TestEndpoints(t *testing.T) {
	const draining = "ready: false, serving: true, terminating: true"
	one := slice("a", http, pod(1, ""))
	ipv6 := func(address string) string {
		return strings.Replace(slice("b", http, "{addresses: ['"+address+"']}"), "IPv4", "IPv6", 1)
	}
	for name, test := range map[string]struct{ objects, usable, unusable, finding string }{
		"no slice":                    {objects: web},
		"all slices are joined":       {objects: web + slice("a", http, pod(2, "")) + slice("b", http, pod(1, "")), usable: "10.0.0.1:8080 10.0.0.2:8080"},
		"each slice has its own port": {objects: web + one + slice("b", "{name: admin, port: 1}, {name: http, port: 9090}", pod(2, "")), usable: "10.0.0.1:8080 10.0.0.2:9090"},
		"a port without a name":       {objects: service("ports: [{port: 80}]") + slice("a", "{port: 81}", pod(1, "")), usable: "10.0.0.1:81"},
		"a port of another name":      {objects: web + slice("a", "{port: 80}", pod(1, ""))},
		"a port without a number":     {objects: web + slice("a", "{name: http}", pod(1, ""))},
		"a UDP port":                  {objects: web + slice("a", "{name: http, port: 80, protocol: UDP}", pod(1, ""))},
		"another Service's":           {objects: web + strings.Replace(one, "service-name: web", "service-name: other", 1)},
		"another namespace's":         {objects: web + strings.Replace(one, "shop", "other", 1)},
		"only the first address":      {objects: web + slice("a", http, "{addresses: [10.0.0.2, 10.0.0.1]}"), usable: "10.0.0.2:8080"},
		"ready ones come first":       {objects: web + slice("a", http, pod(1, "ready: false")+pod(2, "")+pod(3, draining)), usable: "10.0.0.2:8080", unusable: "10.0.0.1:8080 10.0.0.3:8080"},
		"then draining ones":          {objects: web + slice("a", http, pod(1, "ready: false")+pod(2, draining)+pod(3, "ready: false, serving: false, terminating: true")), usable: "10.0.0.2:8080", unusable: "10.0.0.1:8080 10.0.0.3:8080"},
		"published though not ready":  {objects: service("publishNotReadyAddresses: true, ports: [{name: http, port: 80}]") + slice("a", http, pod(1, "ready: false")), usable: "10.0.0.1:8080"},
		"the healthier duplicate":     {objects: web + slice("a", http, pod(1, draining)+pod(2, "")) + slice("b", http, pod(1, "")+pod(2, draining)), usable: "10.0.0.1:8080 10.0.0.2:8080"},
		"dual stack":                  {objects: web + one + ipv6("fd00::1"), usable: "10.0.0.1:8080 [fd00::1]:8080"},
		"headless":                    {objects: service("clusterIP: None, ports: [{name: http, port: 80}]") + one, usable: "10.0.0.1:8080"},
		"ExternalName has none":       {objects: service("type: ExternalName, externalName: x.test, ports: [{name: http, port: 80}]") + one},
		"the wrong family":            {objects: web + one + ipv6("10.0.0.2"), usable: "10.0.0.1:8080", finding: "warning invalid"},
		"no address":                  {objects: web + slice("a", http, pod(1, "")+"{addresses: []}"), usable: "10.0.0.1:8080", finding: "warning invalid"},
		"a port out of range":         {objects: web + slice("a", "{name: http, port: 65616}", pod(1, "")), finding: "warning invalid"},
		"FQDN":                        {objects: web + strings.Replace(one, "IPv4", "FQDN", 1), finding: "warning unsupported"},
	} {
		t.Run(name, func(t *testing.T) {
			f, _ := start(t, test.objects+st.Ingress("shop/site", "a.test", "number: 80"))
			route := f.Match("http://a.test/")
			backend, ok := f.Table.Backend(route.Backend(&route.Targets[0]))
			require.True(t, ok)
			addresses := map[bool][]string{}
			for _, e := range backend.Endpoints {
				usable := slices.Contains(backend.Usable(), e)
				addresses[usable] = append(addresses[usable], e.Address.String())
			}
			assert.Equal(t, test.usable, strings.Join(addresses[true], " "))
			assert.Equal(t, test.unusable, strings.Join(addresses[false], " "))
			assert.Equal(t, st.Lines("web: ", test.finding), st.Findings(f))
		})
	}
}

func TestBackendsOfAService(t *testing.T) {
	id := func(name string, port int32) source.BackendID {
		return source.BackendID{Source: feedtest.SourceName, Namespace: "shop", Name: name, Port: port}
	}
	_, backends := start(t, st.Object("Service", "shop/alias", "spec: {type: ExternalName, externalName: x.test}")+
		service("clusterIPs: [10.1.0.1, 'fd01::1'], ports: [{name: http, port: 80, appProtocol: kubernetes.io/h2c}, {name: ws, port: 81}, {name: dns, port: 53, protocol: UDP}]")+
		slice("a", "{name: ws, port: 8081, appProtocol: kubernetes.io/ws}", "{addresses: [10.0.0.1], nodeName: n1, zone: z1, targetRef: {kind: Pod, name: web-1}}"))
	ips := []netip.Addr{netip.MustParseAddr("10.1.0.1"), netip.MustParseAddr("fd01::1")}
	assert.Equal(t, []*source.Backend{
		{BackendID: id("alias", 0), ExternalName: "x.test"},
		{BackendID: id("web", 80), PortName: "http", AppProtocol: "kubernetes.io/h2c", ClusterIPs: ips},
		{BackendID: id("web", 81), PortName: "ws", AppProtocol: "kubernetes.io/ws", ClusterIPs: ips, Endpoints: []source.Endpoint{
			{Address: netip.MustParseAddrPort("10.0.0.1:8081"), Ready: true, Serving: true, Pod: "web-1", Node: "n1", Zone: "z1"},
		}},
	}, feedtest.Items[*source.Backend](backends))
}

func TestWithoutSlices(t *testing.T) {
	f, backends := start(t, web+slice("a", http, pod(1, "")), endpoints.WithoutSlices())
	assert.False(t, slices.ContainsFunc(f.Feed.Watches(), func(w source.Watch) bool { return w.Kind == kinds.EndpointSlice.Kind }))
	assert.Empty(t, feedtest.Items[*source.Backend](backends)[0].Endpoints)
}

func TestASliceChangeRunsNoRoute(t *testing.T) {
	const routes = 50
	objects := web + slice("a", http, pod(1, "")) + st.Ingress("other/site", "other.test", "number: 80")
	for i := range routes {
		objects += st.Ingress(fmt.Sprint("shop/site-", i), fmt.Sprintf("site-%d.test", i), "name: http")
	}
	f, backends := start(t, objects)
	route, sent := f.Match("http://site-0.test/"), backends.Count()

	assert.Equal(t, 1, st.Runs(f, slice("a", http, pod(2, ""))), "the Service alone")
	assert.Equal(t, sent+1, backends.Count())
	assert.Same(t, route, f.Match("http://site-0.test/"))
	assert.Zero(t, st.Runs(f, slice("a, annotations: {touched: again}", http, pod(2, ""))))
	assert.Zero(t, st.Runs(f, service("selector: {app: web}, ports: [{name: http, port: 80, targetPort: 1, nodePort: 30080}]")))

	assert.Equal(t, 2, st.Runs(f, strings.Replace(web, "shop", "other", 1)), "the new Service and the route that waited for it")
	assert.Equal(t, 1+routes, st.Runs(f, service("ports: [{name: http, port: 81}]")))
	assert.EqualValues(t, 81, f.Match("http://site-0.test/").Targets[0].Port)

	f.Delete(kinds.Service, "shop", "web")
	assert.Len(t, feedtest.Items[*source.Backend](backends), 1, "the other namespace's")
}

func TestATargetCanNameThePodsPort(t *testing.T) {
	for ports, want := range map[string]int32{
		"{name: other, port: 8080, targetPort: 1}, {name: http, port: 80, targetPort: 8080}": 80,
		"{name: http, port: 8080}":                8080,
		"{name: http, port: 81, targetPort: web}": 81,
		"{name: http, port: 8080, targetPort: 1}": 0,
	} {
		byPodPort := resolve.New(resolve.Description{Name: "pod-port"}, func(o *resolve.Object) error {
			for target := range o.Targets() {
				target.Type, target.Port = source.TargetPodPort, 8080
			}
			return nil
		})
		f := feedtest.Start(t, routefeed.Resolve(byPodPort))
		f.Apply(service("ports: ["+ports+"]") + slice("a", "{name: http, port: 8080}", pod(1, "")) + st.Ingress("shop/site", "site.test", "number: 1"))
		target := f.Match("http://site.test/").Targets[0]
		assert.Equal(t, cmp.Or(want, 8080), target.Port, ports)
		assert.Equal(t, want == 0, target.Invalid != nil, ports)
	}
}
