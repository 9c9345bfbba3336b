package proxy

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/source"
)

// Nothing writes to these, and an append copies them.
var (
	upgradeValue  = []string{"Upgrade"}
	trailersValue = []string{"trailers"}
)

// outgoing returns the request for the backend, as yet without an endpoint or a body.
func (x *exchange) outgoing(in *http.Request) *http.Request {
	out := &x.out
	*out = *in // for its context
	// Nothing but the query is taken over: an absolute or opaque request target
	// must not decide where the request goes.
	// HTTP/2 lets a space through, which would split a request line.
	x.url = url.URL{RawQuery: strings.ReplaceAll(in.URL.RawQuery, " ", "%20"), ForceQuery: in.URL.ForceQuery}
	out.URL, out.RequestURI, out.Close = &x.url, "", false
	out.Body, out.GetBody, out.Trailer, out.TransferEncoding = nil, nil, nil, nil
	if out.Header = x.spare; out.Header == nil {
		out.Header = make(http.Header, len(in.Header)+4)
	}
	copyEndToEnd(out.Header, in.Header)
	if httpguts.HeaderValuesContainsToken(in.Header["Te"], "trailers") {
		out.Header["Te"] = trailersValue
	}
	if mayUpgrade(in) {
		out.Header["Connection"], out.Header["Upgrade"] = upgradeValue, slices.Clip(in.Header["Upgrade"])
	}
	if x.body == nil || !in.ProtoAtLeast(1, 1) {
		delete(out.Header, "Expect")
	}
	x.setForwarded(out.Header)
	x.applyFilters(out)
	return out
}

// copyEndToEnd adds the headers that are not about one connection. It shares their values.
func copyEndToEnd(to, from http.Header) {
	connection := from["Connection"]
	if len(connection) == 1 && connection[0] == "keep-alive" {
		connection = nil
	}
	var named map[string]bool
	for name := range tokens(connection) {
		if named == nil {
			named = map[string]bool{}
		}
		named[http.CanonicalHeaderKey(name)] = true
	}
	for name, values := range from {
		switch name {
		case "Connection", "Proxy-Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
			"Te", "Trailer", "Transfer-Encoding", "Upgrade", "Http2-Settings":
		default:
			if !named[name] {
				to[name] = slices.Clip(values)
			}
		}
	}
}

// tokens yields the members of a header that is a list.
func tokens(values []string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for _, value := range values {
			for token := range strings.SplitSeq(value, ",") {
				if token = strings.TrimSpace(token); token != "" && !yield(token) {
					return
				}
			}
		}
	}
}

// mayUpgrade is false for a switch to another form of HTTP, after which the client
// could ask the backend for any path.
func mayUpgrade(r *http.Request) bool {
	if r.ProtoMajor != 1 || r.ProtoMinor == 0 || !httpguts.HeaderValuesContainsToken(r.Header["Connection"], "Upgrade") {
		return false
	}
	offered := false
	for protocol := range tokens(r.Header["Upgrade"]) {
		name, version, _ := strings.Cut(strings.ToLower(protocol), "/")
		if !httpguts.ValidHeaderFieldName(name+version) || strings.HasPrefix(name, "h2") || name == "http" || name == "tls" {
			return false
		}
		offered = true
	}
	return offered
}

// applyFilters changes the outgoing request, and mirrors it as it is at that point.
func (x *exchange) applyFilters(out *http.Request) {
	x.edited = source.Outgoing{Host: out.Host, Path: x.asked.Path, Header: out.Header}
	adopt := func() {
		out.Host = x.edited.Host
		// The verdict has checked the path. RawPath is sent even if net/url would not.
		urlpath.Set(out.URL, urlpath.Spelling(x.request.URL, x.asked.Path, x.edited.Path))
	}
	x.verdict.EditRequest(&x.edited, func(m *source.Mirror) {
		adopt()
		x.mirror(out, m)
	})
	adopt()
}
