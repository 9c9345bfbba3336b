package proxytest

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/routefeed/routefeed/internal/testing/fixture"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// marks sets, from labels, what only plugins do: ranks and owned hosts.
var marks = resolve.New(resolve.Description{Name: "proxytest", Stage: resolve.StageShape}, func(o *resolve.Object) error {
	for i := range o.Routes {
		if rank, _ := strconv.Atoi(o.Origin.Labels.Get("rank")); rank != 0 {
			o.Routes[i].Rank = &source.Rank{Order: rank}
		}
		o.Routes[i].OwnsHost = o.Origin.Labels.Get("owner") == "true"
	}
	return nil
})

var services = []string{"red", "green", "blue"}

// setting returns the objects that never change, and starts the backends.
func setting(t *testing.T) string {
	text := testcert.New(t, "proxytest").Secret("tls") + `---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: kit}, spec: {controller: example.com/kit}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: kit}, spec: {controllerName: example.com/kit}}
`
	for _, name := range services {
		backend := httptest.NewServer(echo(name))
		t.Cleanup(backend.Close)
		text += fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}},
 addressType: IPv4, ports: [{port: %d}], endpoints: [{addresses: [127.0.0.1]}]}
`, name, backend.Listener.Addr().(*net.TCPAddr).Port)
	}
	return text
}

type world struct{ fixture.Random }

func (w *world) pick(choices ...string) string { return fixture.Pick(w.Random, choices...) }

func (w *world) list(least, most int, draw func() string) string {
	items := fixture.Some(w.Random, most-least, draw)
	for range least {
		items = append(items, draw())
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// change returns new versions of some objects. Many rounds change only Ingresses,
// which a proxy may take in another way than routes with conditions.
func (w *world) change(all bool) string {
	var objects []string
	if all || w.OneIn(6) {
		objects = append(objects, w.gateway())
	}
	routesToo := w.OneIn(2)
	for i := range 6 {
		if all || w.OneIn(3) {
			objects = append(objects, w.ingress(i))
		}
		if all || routesToo && w.OneIn(2) {
			objects = append(objects, w.route(i))
		}
	}
	return strings.Join(objects, "\n---\n")
}

// Ingresses and routes have hosts of their own, and share only the rules for any host.
func (w *world) host(domain string) string {
	return w.pick("a.", "a.", "b.a.", "c.b.a.", "*.", "*.a.", "*.b.a.") + domain + ".test"
}

func (w *world) path() string {
	return w.pick(w.Path(), w.Path(), w.Path(), "/a;b", "/a%2Fb", "/it's", "/it%27s")
}

func (w *world) ingress(n int) string {
	backend := func() string { return "{service: {name: " + w.pick(services...) + ", port: {number: 80}}}" }
	rules := w.list(1, 2, func() string {
		host := w.host("ingress")
		if w.OneIn(10) {
			host = ""
		}
		return fmt.Sprintf("{host: %q, http: {paths: %s}}", host, w.list(1, 3, func() string {
			return fmt.Sprintf("{path: %q, pathType: %s, backend: %s}", w.pick(w.Path(), w.Path(), "/a;b", "/it's"), w.pick("Prefix", "Prefix", "Exact"), backend())
		}))
	})
	return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i%d, labels: {rank: %q, owner: %q}},
 spec: {ingressClassName: kit, rules: %s%s}}`, n, w.pick("0", "0", "0", "-1", "1"), w.pick("false", "false", "false", "true"), rules,
		w.pick("", "", "", "", "", ", defaultBackend: "+backend()))
}

func (w *world) gateway() string {
	const tls = "protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: tls}]}"
	return fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge}, spec: {gatewayClassName: kit, listeners: [
 {name: http, protocol: HTTP, port: 80}, {name: other, protocol: HTTP, port: 8080}, {name: https, %s},
 {name: named, hostname: %q, %s}]}}`, tls, w.host("gateway"), w.pick("protocol: HTTP, port: 80", tls))
}

func (w *world) route(n int) string {
	return fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: r%d},
 spec: {parentRefs: [{name: edge%s}], hostnames: [%q], rules: %s}}`,
		n, w.pick("", "", "", ", sectionName: http", ", sectionName: https", ", sectionName: named"), w.host("gateway"), w.list(1, 4, w.rule))
}

func (w *world) rule() string {
	path, newPath := fmt.Sprintf("{type: PathPrefix, value: %q}", w.path()), "{type: ReplacePrefixMatch, replacePrefixMatch: "+w.pick("/", "/new", "/new/", `"/it's%20"`)+"}"
	if w.OneIn(2) {
		newPath = "{type: ReplaceFullPath, replaceFullPath: /whole}"
		path = w.pick(path, fmt.Sprintf("{type: Exact, value: %q}", w.path()), fmt.Sprintf("{type: RegularExpression, value: %q}", w.pick(w.Pattern(), "(?i)/A(/.*)?")))
	}
	match := "{path: " + path + w.pick("", "", "", "", ", method: POST", `, headers: [{name: x-a, value: "1"}]`,
		`, headers: [{name: x-b, type: RegularExpression, value: "[12]"}]`, `, queryParams: [{name: q, value: "1"}]`) + "}"
	edit := fmt.Sprintf("{%s: [{name: %s, value: %q}]}", w.pick("set", "add"), editedHeader, w.pick("plain", `it's  100% "${HOME}" \x41 %[src] # }`))
	backends := w.list(1, 2, func() string {
		return fmt.Sprintf("{name: %s, port: 80, weight: %s}", w.pick("red", "green", "blue", "red", "green", "blue", "missing"), w.pick("1", "1", "1", "3", "0"))
	})
	filter := w.pick("", "", "", "",
		"{type: RequestHeaderModifier, requestHeaderModifier: "+edit+"}",
		"{type: ResponseHeaderModifier, responseHeaderModifier: "+edit+"}",
		"{type: URLRewrite, urlRewrite: {"+w.pick("", "hostname: inner.test, ")+"path: "+newPath+"}}",
		"{type: RequestRedirect, requestRedirect: {"+w.pick("scheme: https", "hostname: elsewhere.test, statusCode: 301", "port: 8443", "path: "+newPath)+"}}",
		"{type: ExtensionRef, extensionRef: {group: example.com, kind: Login, name: staff}}")
	if strings.Contains(filter, "Redirect") {
		backends = "[]"
	}
	return fmt.Sprintf("{matches: [%s], filters: [%s], backendRefs: %s}", match, filter, backends)
}

func (w *world) request(door source.Door) *http.Request {
	host := w.pick("a.", "a.", "A.", "b.a.", "c.b.a.", "d.c.b.a.", "x.a.", "x.", "") + w.pick("ingress", "gateway", "gateway") + w.pick(".test", ".test", ".test", ".test.")
	path := strings.Join(fixture.Some(w.Random, 3, func() string {
		return w.pick("/a", "/a", "/a", "/a", "/b", "/b", "/c", "/ab", "/", "/..", "/.", "/a%2fb", "/%61", "/a;b", "/it's", "/it%27s", "/a%3Bb", "/A")
	}), "")
	r, err := http.NewRequest(w.pick(http.MethodGet, http.MethodGet, http.MethodPost),
		door.Scheme()+"://"+door.Authority(host)+path+w.pick("", "", "?q=1", "?q=2&q=1", "?x&%71=%31", "?Q=1", "?x=;q=1"), nil)
	if err != nil {
		panic(err) // the pieces above are valid
	}
	for range w.IntN(4) {
		r.Header.Add(w.pick("x-a", "x-b"), w.pick("1", "2", "1, 2"))
	}
	return r
}
