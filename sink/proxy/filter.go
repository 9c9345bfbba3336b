package proxy

import (
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/source"
)

// filters yields those of the route and then of the target, as far as they are known.
func (x *exchange) filters(yield func(*source.Filter) bool) {
	var lists [2][]source.Filter
	if x.route != nil {
		lists[0] = x.route.Filters
	}
	if x.target != nil {
		lists[1] = x.target.Filters
	}
	for _, list := range lists {
		for i := range list {
			if !yield(&list[i]) {
				return
			}
		}
	}
}

// answerBy lets the filters that need no backend answer the request.
func (x *exchange) answerBy(filters []source.Filter) (answered bool, err error) {
	for i := range filters {
		switch f := &filters[i]; {
		case f.Extension != nil:
			return false, errBadFilter
		case f.CORS != nil && isPreflight(x.request):
			x.answer(http.StatusNoContent)
			return true, nil
		case f.Redirect != nil:
			if location, ok := f.Redirect.Location(x.route, x.publicURL(), x.path); ok {
				x.writer.Header().Set("Location", location)
				x.answer(f.Redirect.Status)
				return true, nil
			}
		}
	}
	return false, nil
}

func (x *exchange) answer(status int) {
	x.finishHeader(x.writer.Header())
	x.writer.WriteHeader(status)
}

// publicURL returns the request's scheme, host and query as the client sees them.
func (x *exchange) publicURL() *url.URL {
	u := &url.URL{Scheme: x.scheme(), Host: x.request.Host, RawQuery: x.request.URL.RawQuery}
	if local, ok := x.request.Context().Value(http.LocalAddrContextKey).(net.Addr); ok && u.Host == "" {
		u.Host = local.String() // HTTP/1.0 needs no Host
	}
	if x.scope.Port != 0 {
		u.Host = net.JoinHostPort(u.Hostname(), strconv.Itoa(int(x.scope.Port)))
	}
	return u
}

// applyFilters changes the outgoing request, and mirrors it as it is at that point.
func (x *exchange) applyFilters(out *http.Request) error {
	if !setPath(out.URL, x.path) {
		return errBadRewrite
	}
	for f := range x.filters {
		switch {
		case f.RequestHeaders != nil:
			editHeader(out.Header, f.RequestHeaders)
			if host, ok := out.Header["Host"]; ok { // net/http keeps it apart
				out.Host, x.hostSet = host[0], true
				delete(out.Header, "Host")
			}
		case f.Rewrite != nil:
			if err := x.applyRewrite(out, f.Rewrite); err != nil {
				return err
			}
		case f.Mirror != nil:
			x.mirror(out, f.Mirror)
		}
	}
	return nil
}

func (x *exchange) applyRewrite(out *http.Request, rewrite *source.Rewrite) error {
	if rewrite.Host != "" {
		out.Host, x.hostSet = rewrite.Host, true
	}
	if rewrite.Path == nil {
		return nil
	}
	// A group can cut "/app../x" into "../x", which would leave the new prefix.
	if path := rewrite.Path.Apply(x.route, x.path); hasDotSegment(path) || !setPath(out.URL, path) {
		return errBadRewrite
	}
	return nil
}

func editHeader(h http.Header, f *source.HeaderFilter) {
	for _, set := range f.Set {
		h.Set(set.Name, set.Value)
	}
	for _, add := range f.Add {
		h.Add(add.Name, add.Value)
	}
	for _, name := range f.Remove {
		h.Del(name)
	}
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
