package request

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/routefeed/routefeed/source"
)

// StreamOf returns the protocol of a request that stands for a connection or a
// datagram, as its URL's scheme says, and "" for any other.
func StreamOf(r *http.Request) source.Protocol {
	if r.RequestURI != "" { // a client has chosen that scheme
		return ""
	}
	switch r.URL.Scheme {
	case "tls", "tcp", "udp":
		return source.Protocol(strings.ToUpper(r.URL.Scheme))
	}
	return ""
}

// asStream checks that a request says nothing that a stream lacks.
func asStream(r *http.Request) (*http.Request, error) {
	u := r.URL
	var err error
	switch {
	case u.Port() == "" && u.Scheme != "tls":
		err = fmt.Errorf("give the port, as in %s://%s:5432", u.Scheme, u.Host)
	case cmp.Or(u.Path, "/") != "/" || u.RawQuery != "" || len(r.Header) > 0 || r.Method != http.MethodGet:
		err = errors.New("a stream has no path, query, method or headers")
	}
	if err != nil {
		return nil, fmt.Errorf("URL %q: %w", u, err)
	}
	r.Method, r.URL = "", &url.URL{Scheme: u.Scheme, Host: u.Host}
	return r, nil
}
