package memory

import (
	"errors"
	"net/http"
	"net/url"
	"unsafe"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/source"
)

// A Match is the answer to a lookup.
type Match struct {
	Route *source.IngressValues
	// TooCostly is true, without a Route, if the request is too long to hold
	// against all the patterns that come into question.
	TooCostly bool

	path, rawPath string // as in the request's URL
}

// Path returns the request's path as it was matched: escaped and normalised.
// A proxy must forward this path, not the request's own. It allocates only if
// the two are spelled differently.
func (m Match) Path() string { return urlpath.Of(&url.URL{Path: m.path, RawPath: m.rawPath}) }

// Lookup returns the route that wins the request, among all entries.
//
// The scheme of a server's request is that of its connection, whatever its
// request line claims; that of a client's request is in its URL.
func (t *Table) Lookup(r *http.Request) (Match, bool) {
	var s search
	s.read(r)
	return t.lookup(&s, r.URL)
}

// LookupIn is [Table.Lookup] among the entries of a scope.
func (t *Table) LookupIn(scope Scope, r *http.Request) (Match, bool) {
	var s search
	s.read(r)
	s.narrow(scope)
	return t.lookup(&s, r.URL)
}

func (t *Table) lookup(s *search, u *url.URL) (Match, bool) {
	// Most paths need no normalising. Bytes that are yet to be escaped match no
	// route either way, unless it has an escape, a mark or a pattern.
	settled := false
	if u.RawPath == "" && urlpath.IsTidy(u.Path) {
		t.run(s, u.Path)
		settled = !s.sawPattern && s.view.escaped+s.view.decoded+s.view.guarded == 0 || urlpath.IsBare(u.Path)
	}
	if !settled {
		buf := scratch.Get().(*buffer)
		t.run(s, buf.hold(urlpath.AppendOf(buf.bytes[:0], u)))
		scratch.Put(buf)
	}
	if s.best == nil {
		return Match{TooCostly: s.meter.Exhausted()}, false
	}
	return Match{s.best.route, false, u.Path, u.RawPath}, true
}

// run walks until one view has lasted for a whole walk.
func (t *Table) run(s *search, path string) {
	if s.port == 0 {
		s.port = 80
		if s.secure {
			s.port = 443
		}
	}
	s.view, s.path = nil, path
	for v := t.view.Load(); v != s.view; v = t.view.Load() {
		s.view, s.best, s.meter = v, nil, pattern.Meter{}
		if s.trace != nil {
			*s.trace = nil
		}
		if v.decoded > 0 && urlpath.MayDecode(path) {
			s.walkBothReadings(path)
		} else {
			s.walk()
		}
		if v.guarded > 0 && s.best != nil && (urlpath.MayDecode(path) || v.hasFences(spellingFence)) {
			s.keepFromGuarded(path)
		}
	}
}

func (s *search) read(r *http.Request) {
	s.authority, s.method, s.header, s.query = r.Host, r.Method, r.Header, r.URL.RawQuery
	if s.authority == "" {
		s.authority = r.URL.Host
	}
	if s.method == "" {
		s.method = http.MethodGet
	}
	s.host, s.port = hostname.Split(s.authority)
	s.secure = r.TLS != nil || r.RequestURI == "" && (r.URL.Scheme == "https" || r.URL.Scheme == "wss")
}

func (s *search) narrow(scope Scope) {
	s.scope, s.scoped = scope, true
	if scope.Scheme != "" {
		s.secure = scope.Scheme == "https"
	}
	if scope.Port != 0 {
		s.port = scope.Port
	}
}

// The errors of [Table.Get].
var (
	ErrNoRoute  = errors.New("no route matches")
	ErrNoTarget = errors.New("the route has no target that takes requests")
)

// Get returns the names of the targets that a GET without headers would reach:
// over HTTP, or over HTTPS if that reaches none. The path is escaped, and may
// have a query. See [source.IngressValues.TargetNames] for which targets count.
// The result is shared and must not be changed.
func (t *Table) Get(host, path string) ([]string, error) {
	s := search{authority: host, method: http.MethodGet}
	if path, s.query = cut(path, '?'); !urlpath.IsPlain(path) {
		buf := scratch.Get().(*buffer)
		defer scratch.Put(buf)
		path = buf.hold(urlpath.Append(buf.bytes[:0], path))
	}
	err := ErrNoRoute
	for _, secure := range [...]bool{false, true} {
		s.secure = secure
		s.host, s.port = hostname.Split(host)
		if t.run(&s, path); s.meter.Exhausted() {
			break
		} else if s.best == nil {
			continue
		}
		if names := s.best.names(); len(names) > 0 {
			return names, nil
		}
		err = ErrNoTarget
	}
	return nil, err
}

func (n *node) names() []string {
	if hasPlainTarget(n.route) {
		return unsafe.Slice(&n.route.Targets[0].Name, 1) // spares nearly every route a slice of its own
	}
	return n.extra.names
}
