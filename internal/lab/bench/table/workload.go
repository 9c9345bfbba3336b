package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
)

// A route sends a prefix of a host to a Service.
type route struct{ host, path, service string }

// A workload is a table, and which of its routes share an object.
type workload struct {
	name      string
	routes    []route
	perObject int
}

// routesPerService gives a workload of n routes n/10 Services.
const routesPerService = 10

func serviceName(i int) string { return fmt.Sprintf("service-%d", i) }

func hostName(i int) string { return fmt.Sprintf("app-%d.team-%d.example.com", i, i%100) }

func newWorkload(name string, n, perObject int, place func(i int) (host, path string)) *workload {
	w := &workload{name: name, routes: make([]route, n), perObject: perObject}
	for i := range w.routes {
		host, path := place(i)
		w.routes[i] = route{host, path, serviceName(i % (n / routesPerService))}
	}
	return w
}

var sections = [...]string{"/api", "/static", "/login", "/docs", "/account"}

// wide has n/5 hosts with the same five prefixes, and an object for each host.
func wide(n int) *workload {
	return newWorkload("wide", n, len(sections), func(i int) (string, string) {
		return hostName(i / len(sections)), sections[i%len(sections)]
	})
}

// deep has ten hosts with n/10 prefixes each, and an object for each route.
func deep(n int) *workload {
	return newWorkload("deep", n, 1, func(i int) (string, string) { return hostName(i % 10), deepPath(i / 10) })
}

// oneHost is deep with all paths on one host.
func oneHost(n int) *workload {
	return newWorkload("one host", n, 1, func(i int) (string, string) { return hostName(0), deepPath(i) })
}

// deepPath has two to four segments. None contains another, which httprouter
// could not hold.
func deepPath(i int) string {
	path := sections[i%len(sections)]
	if i%3 > 0 {
		path += fmt.Sprintf("/v%d", i%7)
	}
	if i%3 > 1 {
		path += fmt.Sprintf("/group-%d", i%31)
	}
	return fmt.Sprintf("%s/item-%d", path, i)
}

// A probe is a host and a path, and the Service that they must reach, if any.
type probe struct{ host, path, want string }

// A request is filled anew for each probe. Like one that a server has just
// read, it is in the processor's cache.
type request struct {
	http.Request
	url url.URL
}

func newRequest() *request {
	r := &request{url: url.URL{RawQuery: "page=7&debug=1"}}
	r.Request = http.Request{Method: http.MethodGet, URL: &r.url, RequestURI: "/", Header: http.Header{
		"Accept": {"*/*"}, "User-Agent": {"bench"}, "X-Version": {"2"},
	}}
	return r
}

func (r *request) of(p *probe) *http.Request {
	r.Host, r.url.Path = p.host, p.path
	return &r.Request
}

const probeCount = 1 << 16

// probes returns seeded random hits, each with a segment or two after the prefix.
func (w *workload) probes() []probe {
	random := rand.New(rand.NewPCG(1, 2))
	probes := make([]probe, probeCount)
	for i := range probes {
		r := w.routes[random.IntN(len(w.routes))]
		rest := fmt.Sprintf("/page-%d", random.IntN(1000))
		if random.IntN(2) == 0 {
			rest += "/index.html"
		}
		text := r.host + r.path + rest // apart from the table's own strings
		probes[i] = probe{text[:len(r.host)], text[len(r.host):], r.service}
	}
	return probes
}

// request returns a request that the route matches.
func (r route) request() *http.Request {
	return &http.Request{Method: http.MethodGet, Host: r.host, URL: &url.URL{Path: r.path}}
}
