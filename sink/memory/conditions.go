package memory

import (
	"strings"
	"sync"
	"unsafe"

	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/source"
)

// extra is what the table prepares for the routes that need more than a key.
// Routes with the same needs share one, which so stays in the processor's cache.
type extra struct {
	listener       *source.Listener
	method         string
	path           *pathPattern
	headers, query []predicate
	grpc           []predicate // the service, then the method
	names          []string    // Get's answer, unless the route has a plain target
	err            error       // why the route cannot be matched
}

// An extraID has all that an extra is made from.
type extraID struct {
	listener *source.Listener
	text     string
}

type predicate struct {
	name, value string
	re          *pattern.Metered
}

func (p *predicate) matches(value string, m *pattern.Meter) bool {
	if p.re != nil {
		return p.re.Match(value, m)
	}
	return p.value == value
}

// extraOf returns nil for a route that needs none.
func (w *writer) extraOf(route *source.IngressValues) *extra {
	var parts []string
	hasRegexp := false
	add := func(role string, p source.Predicate) {
		hasRegexp = hasRegexp || p.Regexp
		parts = append(parts, role, p.Name, p.Value)
	}
	if route.Method != "" {
		add("method", source.Predicate{Value: route.Method})
	}
	if route.PathType == source.PathRegexp || route.PCRE != "" {
		add("path", source.Predicate{Value: route.Path, Regexp: true})
	}
	for _, p := range route.Headers {
		add("header", p)
	}
	for _, p := range route.Query {
		add("query", p)
	}
	if g := route.GRPC; g != nil {
		add("grpc", source.Predicate{Name: g.Service, Value: g.Method, Regexp: g.Regexp})
	}
	if !hasPlainTarget(route) {
		add("names", source.Predicate{Value: source.JoinID(route.TargetNames()...)})
	}
	if hasRegexp {
		return compile(route) // sharing would keep a large program alive after its route
	}
	id := extraID{listener: route.Listener()}
	if len(parts) > 0 {
		id.text = source.JoinID(parts...)
	} else if id.listener == nil {
		return nil
	}
	return w.extras.Get(id, func(extraID) *extra { return compile(route) })
}

func compile(route *source.IngressValues) *extra {
	e := &extra{listener: route.Listener(), method: route.Method}
	compileOne := func(expr string, isRegexp bool) (re *pattern.Metered) {
		if isRegexp && e.err == nil {
			re, e.err = pattern.NewMetered(expr)
		}
		return re
	}
	compileAll := func(predicates ...source.Predicate) (compiled []predicate) {
		for _, p := range predicates {
			compiled = append(compiled, predicate{p.Name, p.Value, compileOne(p.Value, p.Regexp)})
		}
		return compiled
	}
	e.path, e.err = compilePath(route)
	e.headers, e.query = compileAll(route.Headers...), compileAll(route.Query...)
	if g := route.GRPC; g != nil && g.Service+g.Method != "" {
		e.grpc = compileAll(source.Predicate{Value: g.Service, Regexp: g.Regexp}, source.Predicate{Value: g.Method, Regexp: g.Regexp})
	}
	if !hasPlainTarget(route) {
		e.names = route.TargetNames()
	}
	return e
}

// hasPlainTarget reports whether Get's answer is the name of the only target.
func hasPlainTarget(route *source.IngressValues) bool {
	return len(route.Targets) == 1 && route.Targets[0].Reachable() && len(route.Filters)+len(route.Targets[0].Filters) == 0
}

// unmet returns the first of the conditions that the request fails.
func (s *search) unmet(e *extra) Mismatch {
	if e.listener != nil {
		if mismatch := s.closedBy(e.listener); mismatch != "" {
			return mismatch
		}
	}
	s.sawPattern = s.sawPattern || e.path != nil || e.grpc != nil
	if e.path != nil && !e.path.matches(s.path, &s.meter) {
		return MismatchPath
	}
	if e.method != "" && e.method != s.method {
		return MismatchMethod
	}
	if e.grpc != nil && !matchesCall(&e.grpc[0], &e.grpc[1], s.path, &s.meter) {
		return MismatchPath
	}
	for i := range e.headers {
		if !s.hasHeader(&e.headers[i]) {
			return MismatchHeader
		}
	}
	for i := range e.query {
		if !hasParameter(s.query, &e.query[i], &s.meter) {
			return MismatchQuery
		}
	}
	return ""
}

func matchesCall(service, method *predicate, path string, m *pattern.Meter) bool {
	serviceName, methodName, _ := strings.Cut(path[1:], "/")
	return serviceName != "" && methodName != "" && !strings.Contains(methodName, "/") &&
		(service.value == "" || service.matches(serviceName, m)) && (method.value == "" || method.matches(methodName, m))
}

func (s *search) hasHeader(p *predicate) bool {
	if p.name == "Host" { // net/http moves it out of the headers
		return p.matches(s.authority, &s.meter)
	}
	values := s.header[p.name]
	return len(values) > 0 && p.matches(values[0], &s.meter)
}

// hasParameter reads the query only as far as the parameter, in one pass.
func hasParameter(query string, p *predicate, m *pattern.Meter) bool {
	for start := 0; start < len(query); {
		end, nameEnd := start, len(query)
		for ; end < len(query) && query[end] != '&'; end++ {
			switch query[end] {
			case '%', '+':
				return hasEscapedParameter(query[start:], p, m)
			case '=':
				nameEnd = min(nameEnd, end)
			}
		}
		if query[start:min(nameEnd, end)] == p.name {
			return p.matches(query[min(nameEnd+1, end):end], m)
		}
		start = end + 1
	}
	return false
}

func hasEscapedParameter(query string, p *predicate, m *pattern.Meter) bool {
	buf := scratch.Get().(*buffer)
	defer scratch.Put(buf)
	for pair := range strings.SplitSeq(query, "&") {
		if name, value := cut(pair, '='); buf.hold(urlpath.AppendQueryPart(buf.bytes[:0], name)) == p.name {
			return p.matches(buf.hold(urlpath.AppendQueryPart(buf.bytes[:0], value)), m)
		}
	}
	return false
}

// cut is strings.Cut for a byte, which is quicker on a few bytes of text.
func cut(s string, separator byte) (before, after string) {
	if i := strings.IndexByte(s, separator); i >= 0 {
		return s[:i], s[i+1:]
	}
	return s, ""
}

// scratch lends buffers for respelling a part of a request without allocating.
var scratch = sync.Pool{New: func() any { return &buffer{make([]byte, 0, 256)} }}

type buffer struct{ bytes []byte }

// hold keeps text as the buffer's contents, and returns it as a string that is
// valid until the buffer goes back to the pool.
func (b *buffer) hold(text []byte) string {
	b.bytes = text
	return unsafe.String(unsafe.SliceData(text), len(text))
}
