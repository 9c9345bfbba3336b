// Package request builds requests from what a user types. They are never sent.
package request

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/idna"
)

var hasScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)

// HasScheme reports whether text starts as a URL does.
func HasScheme(text string) bool { return hasScheme.MatchString(text) }

// The errors that callers may add advice to. Each completes a sentence.
var (
	ErrNoHost = errors.New("has no host")
	ErrMethod = errors.New("is no HTTP method")
	ErrHeader = errors.New("is not 'NAME: VALUE'")
)

// New builds a request. The method defaults to GET and the URL's scheme to http.
// Each header is "NAME: VALUE", and one named Host replaces the URL's.
func New(method, text string, headers ...string) (*http.Request, error) {
	if !hasScheme.MatchString(text) {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil {
		return nil, err
	}
	switch u.Scheme {
	case "http", "https", "tls", "tcp", "udp":
	case "ws", "wss":
		u.Scheme = "http" + strings.TrimPrefix(u.Scheme, "ws")
	default:
		return nil, fmt.Errorf("URL %q: the scheme must be http or https, or for a stream tls, tcp or udp", u.Redacted())
	}
	if u.Hostname() == "" {
		return nil, fmt.Errorf("URL %q %w", u.Redacted(), ErrNoHost)
	}
	// The parser holds only http and https to this.
	if strings.Contains(u.Hostname(), ":") && !strings.HasPrefix(u.Host, "[") {
		return nil, fmt.Errorf("URL %q: put an IPv6 address in brackets", u.Redacted())
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return nil, fmt.Errorf("URL %q: the port must be between 1 and 65535", u.Redacted())
	}
	if name := u.Hostname(); strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		ascii, err := idna.Lookup.ToASCII(name) // as a browser sends it
		if err != nil {
			return nil, fmt.Errorf("URL %q: %w", u.Redacted(), err)
		}
		u.Host = ascii + strings.TrimPrefix(u.Host, name)
	}
	u.User, u.Fragment, u.RawFragment = nil, "", ""

	// A method is a token, as a header's name is.
	if method = cmp.Or(method, http.MethodGet); !httpguts.ValidHeaderFieldName(method) {
		return nil, fmt.Errorf("%q %w", method, ErrMethod)
	}
	r := &http.Request{Method: strings.ToUpper(method), URL: u, Host: u.Host, Header: http.Header{}}
	for _, header := range headers {
		name, value, ok := strings.Cut(header, ":")
		if value = strings.TrimSpace(value); !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("%q %w", header, ErrHeader)
		}
		if strings.EqualFold(name, "Host") {
			r.Host, u.Host = value, value
		} else {
			r.Header.Add(name, value)
		}
	}
	if StreamOf(r) != "" {
		return asStream(r)
	}
	return r, nil
}
