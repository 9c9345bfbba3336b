package http1

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// check refuses a request that a server could read otherwise than it is meant.
func check(req *http.Request) error {
	splits := func(c rune) bool { return c <= ' ' || c == 0x7f }
	switch {
	case !httpguts.ValidHeaderFieldName(req.Method): // both are tokens
		return fmt.Errorf("invalid method %q", req.Method)
	case !httpguts.ValidHostHeader(req.Host):
		return fmt.Errorf("invalid host %q", req.Host)
	case strings.ContainsFunc(req.URL.RawPath, splits) || strings.ContainsFunc(req.URL.RawQuery, splits):
		return errors.New("the path or the query has a space or a control character")
	case req.ContentLength > 0 && (req.Body == nil || req.Body == http.NoBody):
		return errors.New("the request has a length and no body")
	}
	for name, values := range req.Header {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("invalid header name %q", name)
		}
		for _, value := range values {
			if !httpguts.ValidHeaderFieldValue(value) {
				return fmt.Errorf("invalid value of the header %s", name)
			}
		}
	}
	return nil
}

// writeHead writes a request that has been checked, up to its body. The framing
// comes from length alone, which is negative for chunks.
func writeHead(w *bufio.Writer, req *http.Request, length int64) {
	put := func(parts ...string) {
		for _, part := range parts {
			_, _ = w.WriteString(part) // Flush reports it
		}
	}
	path := req.URL.RawPath
	if path == "" {
		path = cmp.Or(req.URL.EscapedPath(), "/")
	}
	put(req.Method, " ", path)
	if req.URL.RawQuery != "" || req.URL.ForceQuery {
		put("?", req.URL.RawQuery)
	}
	put(" HTTP/1.1\r\nHost: ", cmp.Or(req.Host, req.URL.Host), "\r\n")
	for name, values := range req.Header {
		if !isFraming(name) {
			for _, value := range values {
				put(Spell(name), ": ", value, "\r\n")
			}
		}
	}
	switch m := req.Method; {
	case length < 0:
		put("Transfer-Encoding: chunked\r\n")
	case length > 0 || req.Header["Content-Length"] != nil || m == http.MethodPost || m == http.MethodPut || m == http.MethodPatch:
		put("Content-Length: ", strconv.FormatInt(length, 10), "\r\n")
	}
	put("\r\n")
}

func isFraming(name string) bool {
	for _, framing := range [...]string{"Host", "Content-Length", "Transfer-Encoding", "Trailer"} {
		if len(name) == len(framing) && strings.EqualFold(name, framing) {
			return true
		}
	}
	return false
}

// Spell undoes what net/http does to the names of WebSocket's headers, which some
// clients and servers compare by case.
func Spell(name string) string {
	if rest, ok := strings.CutPrefix(name, "Sec-Websocket-"); ok {
		return "Sec-WebSocket-" + rest
	}
	return name
}
