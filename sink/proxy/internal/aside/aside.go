// Package aside builds the requests that handlers make beside a client's: to a login
// server, for an error page, or as a copy.
package aside

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/routefeed/routefeed/internal/outside"
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/sink/proxy/internal/http1"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// Timeout bounds one such request.
const Timeout = time.Minute

// NewTransport returns one for addresses that routing objects have chosen. Unless
// inside is set, it reaches neither loopback or link-local addresses nor our own ports.
// A nil dial is the usual one.
func NewTransport(dial outside.DialFunc, inside bool) *http.Transport {
	if !inside {
		dial = outside.Guard(dial)
	}
	return &http.Transport{
		DialContext: dial, MaxIdleConns: 1024, MaxIdleConnsPerHost: 256, IdleConnTimeout: 30 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second, MaxResponseHeaderBytes: 256 << 10, DisableCompression: true,
	}
}

// via marks each such request, since its URL may lead back to the same route.
const via = "1.1 routefeed-aside"

// NewRequest returns a request with the client's end-to-end headers, and without a body.
func NewRequest(ctx context.Context, client *http.Request, method, address string) (*http.Request, error) {
	const maxDepth = 3
	if strings.Count(strings.Join(client.Header["Via"], ","), via) >= maxDepth {
		return nil, errors.New("the URL leads back to the proxy in a loop")
	}
	r, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, Redact(err)
	}
	for name, values := range client.Header {
		if !IsFraming(name) && name != "Expect" {
			r.Header[name] = slices.Clip(values)
		}
	}
	if _, ok := r.Header["User-Agent"]; !ok {
		r.Header["User-Agent"] = nil // or net/http would send its own
	}
	r.Header.Add("Via", via)
	r.Close = http1.BindsLogin(r.Header) // or the next client would be taken for this one
	return r, nil
}

// Redact takes the URL out of an error, since its query may hold a key.
func Redact(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}

// IsFraming reports whether a header is about one connection, or the length of one message.
func IsFraming(name string) bool {
	switch name {
	case "Connection", "Proxy-Connection", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Http2-Settings", "Content-Length":
		return true
	}
	return false
}

// Headers are compiled ones.
type Headers []header

type header struct {
	name  string
	value func(*source.IngressValues, *source.Request) string
}

// Compile prepares headers for many requests.
func Compile(headers []policy.Header) (compiled Headers) {
	for _, h := range headers {
		compiled = append(compiled, header{http.CanonicalHeaderKey(h.Name), h.Value.Compile()})
	}
	return compiled
}

// All yields each name, and its value for a call.
func (headers Headers) All(c *handler.Call) func(yield func(name, value string) bool) {
	return func(yield func(name, value string) bool) {
		for _, h := range headers {
			if !yield(h.name, h.value(c.Route, c.Request)) {
				return
			}
		}
	}
}

// Set replaces the headers of r. One whose value is empty is only removed.
func (headers Headers) Set(r *http.Request, c *handler.Call) {
	for name, value := range headers.All(c) {
		switch {
		case name == "Host" && value != "":
			r.Host = value
		case value == "":
			handler.SetHeader(r, name)
		default:
			handler.SetHeader(r, name, value)
		}
	}
}

// ErrTooLong is the error of [Body] for one that is over its limit.
var ErrTooLong = errors.New("the body is too long")

// Body reads the client's body, and leaves it for the backend to read again.
func Body(client *http.Request, limit int64) (string, error) {
	if client.ContentLength == 0 || client.Body == nil {
		return "", nil
	}
	if client.ContentLength > limit {
		return "", ErrTooLong
	}
	var text strings.Builder
	n, err := io.Copy(&text, io.LimitReader(client.Body, limit+1))
	client.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader(text.String()), client.Body), client.Body}
	if _, limited := errors.AsType[*http.MaxBytesError](err); limited || n > limit {
		return "", ErrTooLong
	}
	return text.String(), err
}

// SetBody gives r a body, which may be empty.
func SetBody(r *http.Request, body string) {
	if body != "" {
		r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
		r.Body, r.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
	}
}
