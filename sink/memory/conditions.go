package memory

import (
	"regexp"
	"strings"
	"sync"
	"unsafe"

	"github.com/routefeed/routefeed/internal/pattern"
	"github.com/routefeed/routefeed/internal/urlpath"
	"github.com/routefeed/routefeed/source"
)

// extra is what the table prepares for the few routes that need it.
type extra struct {
	path           *regexp.Regexp
	headers, query []predicate
	grpc           []predicate // the service, then the method
	names          []string    // Get's answer, for a route with several targets
}

type predicate struct {
	name, value string
	re          *regexp.Regexp
}

func (p *predicate) matches(value string) bool {
	if p.re != nil {
		return p.re.MatchString(value)
	}
	return p.value == value
}

func (e *extra) hasConditions() bool {
	return e != nil && (e.path != nil || len(e.headers)+len(e.query)+len(e.grpc) > 0)
}

func compile(route *source.IngressValues) (*extra, error) {
	var (
		e   extra
		err error
	)
	compileOne := func(expr string, isRegexp bool) (re *regexp.Regexp) {
		if isRegexp && err == nil {
			re, err = pattern.Compile(expr)
		}
		return re
	}
	compileAll := func(predicates ...source.Predicate) (compiled []predicate) {
		for _, p := range predicates {
			compiled = append(compiled, predicate{p.Name, p.Value, compileOne(p.Value, p.Regexp)})
		}
		return compiled
	}
	e.path = compileOne(route.Path, route.PathType == source.PathRegexp)
	e.headers, e.query = compileAll(route.Headers...), compileAll(route.Query...)
	if g := route.GRPC; g != nil && g.Service+g.Method != "" {
		e.grpc = compileAll(source.Predicate{Value: g.Service, Regexp: g.Regexp}, source.Predicate{Value: g.Method, Regexp: g.Regexp})
	}
	if len(route.Targets) > 1 {
		e.names = route.TargetNames()
	}
	if err != nil || !e.hasConditions() && e.names == nil {
		return nil, err
	}
	return new(e), nil
}

// unmet returns the first of the node's conditions that the request fails.
func (s *search) unmet(n *node) Mismatch {
	e := n.extra
	if e != nil && e.path != nil && !e.path.MatchString(s.path) {
		return MismatchPath
	}
	if method := n.route.Method; method != "" && method != s.method {
		return MismatchMethod
	}
	if e == nil {
		return ""
	}
	if e.grpc != nil && !matchesCall(&e.grpc[0], &e.grpc[1], s.path) {
		return MismatchPath
	}
	for i := range e.headers {
		if !s.hasHeader(&e.headers[i]) {
			return MismatchHeader
		}
	}
	for i := range e.query {
		if !hasParameter(s.query, &e.query[i]) {
			return MismatchQuery
		}
	}
	return ""
}

func matchesCall(service, method *predicate, path string) bool {
	serviceName, methodName, _ := strings.Cut(path[1:], "/")
	return serviceName != "" && methodName != "" && !strings.Contains(methodName, "/") &&
		(service.value == "" || service.matches(serviceName)) && (method.value == "" || method.matches(methodName))
}

func (s *search) hasHeader(p *predicate) bool {
	if p.name == "Host" { // net/http moves it out of the headers
		return p.matches(s.authority)
	}
	values := s.header[p.name]
	return len(values) > 0 && p.matches(values[0])
}

func hasParameter(query string, p *predicate) bool {
	wanted := predicate{value: p.name}
	for query != "" {
		var pair string
		pair, query, _ = strings.Cut(query, "&")
		if name, value, _ := strings.Cut(pair, "="); wanted.matchesEscaped(name) {
			return p.matchesEscaped(value)
		}
	}
	return false
}

func (p *predicate) matchesEscaped(part string) bool {
	for i := range len(part) {
		if part[i] == '%' || part[i] == '+' {
			buf := scratch.Get().(*buffer)
			matches := p.matches(buf.hold(urlpath.AppendQueryPart(buf.bytes[:0], part)))
			scratch.Put(buf)
			return matches
		}
	}
	return p.matches(part)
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
