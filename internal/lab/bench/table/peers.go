package main

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/julienschmidt/httprouter"
	"github.com/sirupsen/logrus"
	"github.com/zalando/skipper/eskip"
	"github.com/zalando/skipper/routing"
	"github.com/zalando/skipper/routing/testdataclient"
)

// A router is routefeed or a peer, loaded with a workload.
type router interface {
	// finds reports whether a route matches. Only this is timed.
	finds(r *http.Request) bool
	// service returns where the request goes, or "".
	service(r *http.Request) string
	// retarget sends route i to another Service, as the router does in
	// production, and returns once lookups see that.
	retarget(i int, service string)
	close()
}

// hostMap is the floor: it knows nothing of paths.
type hostMap map[string]struct{}

func newHostMap(w *workload) hostMap {
	m := hostMap{}
	for _, r := range w.routes {
		m[r.host] = struct{}{}
	}
	return m
}

func (m hostMap) finds(r *http.Request) bool {
	_, ok := m[r.Host]
	return ok
}

// serveMux cannot drop a pattern, so a change builds it anew.
type serveMux struct {
	*workload
	mux *http.ServeMux
}

// maxServeMux is the most routes that it builds in well under a minute.
const maxServeMux = 10_000

type namedHandler struct {
	http.Handler
	service string
}

func newServeMux(w *workload) router {
	m := &serveMux{workload: w}
	m.retarget(0, w.routes[0].service)
	return m
}

func (m *serveMux) retarget(i int, service string) {
	m.routes[i].service = service
	m.mux = http.NewServeMux()
	for _, r := range m.routes {
		m.mux.Handle(r.host+r.path+"/", &namedHandler{service: r.service})
	}
}

func (m *serveMux) finds(r *http.Request) bool {
	_, pattern := m.mux.Handler(r)
	return pattern != ""
}

func (m *serveMux) service(r *http.Request) string {
	handler, _ := m.mux.Handler(r)
	if named, ok := handler.(*namedHandler); ok {
		return named.service
	}
	return ""
}

func (*serveMux) close() {}

// routerMap has an httprouter for each host, and a change builds that one anew.
type routerMap struct {
	*workload
	routers map[string]*httprouter.Router
	byHost  map[string][]*route
	called  string
}

func newRouterMap(w *workload) router {
	m := &routerMap{workload: w, routers: map[string]*httprouter.Router{}, byHost: map[string][]*route{}}
	for i, r := range w.routes {
		m.byHost[r.host] = append(m.byHost[r.host], &w.routes[i])
	}
	for host := range m.byHost {
		m.build(host)
	}
	return m
}

func (m *routerMap) build(host string) {
	built := httprouter.New()
	for _, r := range m.byHost[host] {
		service := r.service
		built.GET(r.path+"/*rest", func(http.ResponseWriter, *http.Request, httprouter.Params) { m.called = service })
	}
	m.routers[host] = built
}

func (m *routerMap) retarget(i int, service string) {
	m.routes[i].service = service
	m.build(m.routes[i].host)
}

func (m *routerMap) handle(r *http.Request) (handle httprouter.Handle) {
	if own := m.routers[r.Host]; own != nil {
		handle, _, _ = own.Lookup(r.Method, r.URL.Path)
	}
	return handle
}

func (m *routerMap) finds(r *http.Request) bool { return m.handle(r) != nil }

func (m *routerMap) service(r *http.Request) string {
	m.called = ""
	if handle := m.handle(r); handle != nil {
		handle(nil, r, nil)
	}
	return m.called
}

func (*routerMap) close() {}

// skipper has the routes that its own Ingress controller would make.
type skipper struct {
	*workload
	client  *testdataclient.Client
	routing *routing.Routing
}

func newSkipper(w *workload) router {
	logrus.SetOutput(io.Discard)
	s := &skipper{workload: w}
	routes := make([]*eskip.Route, len(w.routes))
	for i := range routes {
		routes[i] = s.route(i)
	}
	s.client = testdataclient.New(routes)
	s.routing = routing.New(routing.Options{
		DataClients: []routing.DataClient{s.client}, PollTimeout: time.Microsecond, SuppressLogs: true, SignalFirstLoad: true,
	})
	<-s.routing.FirstLoad()
	return s
}

func (s *skipper) route(i int) *eskip.Route {
	r := s.routes[i]
	return &eskip.Route{
		Id:          fmt.Sprintf("route%d", i),
		HostRegexps: []string{"^(" + regexp.QuoteMeta(r.host) + "[.]?(:[0-9]+)?)$"},
		Predicates:  []*eskip.Predicate{{Name: "PathSubtree", Args: []any{r.path}}},
		Backend:     "http://" + r.service,
	}
}

func (s *skipper) retarget(i int, service string) {
	s.routes[i].service = service
	s.client.Update([]*eskip.Route{s.route(i)}, nil)
	for r := s.routes[i].request(); s.service(r) != service; {
		runtime.Gosched()
	}
}

func (s *skipper) finds(r *http.Request) bool {
	found, _ := s.routing.Route(r)
	return found != nil
}

func (s *skipper) service(r *http.Request) string {
	if found, _ := s.routing.Route(r); found != nil {
		return strings.TrimPrefix(found.Backend, "http://")
	}
	return ""
}

func (s *skipper) close() {
	s.routing.Close()
	s.client.Close()
}
