package command

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"
)

// requestFlags describe a request as curl's do. It is never sent.
type requestFlags struct {
	method  string
	headers []string
}

func addRequest(cmd *cobra.Command) *requestFlags {
	f := &requestFlags{}
	cmd.Flags().StringVarP(&f.method, "method", "X", http.MethodGet, "the request's `METHOD`")
	cmd.Flags().StringArrayVarP(&f.headers, "header", "H", nil, "a request header, as `'NAME: VALUE'` (repeatable)")
	complete(cmd, "method", cobra.FixedCompletions(
		strings.Fields("GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT TRACE"), cobra.ShellCompDirectiveNoFileComp))
	complete(cmd, "header", cobra.NoFileCompletions)
	return f
}

var hasScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)

// request builds the request for a URL, whose scheme defaults to http.
func (f *requestFlags) request(text string) (*http.Request, error) {
	if !hasScheme.MatchString(text) {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil {
		return nil, err
	}
	switch u.Scheme {
	case "http", "https":
	case "ws", "wss":
		u.Scheme = "http" + strings.TrimPrefix(u.Scheme, "ws")
	default:
		return nil, fmt.Errorf("URL %q: the scheme must be http or https", u.Redacted())
	}
	if u.Hostname() == "" {
		return nil, withHint(fmt.Errorf("URL %q has no host", u.Redacted()), "give a whole URL, such as http://shop.example.com/cart")
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return nil, fmt.Errorf("URL %q: the port must be between 1 and 65535", u.Redacted())
	}
	u.User, u.Fragment, u.RawFragment = nil, "", ""

	// A method is a token, as a header's name is.
	if !httpguts.ValidHeaderFieldName(f.method) {
		return nil, fmt.Errorf("--method: %q is no HTTP method", f.method)
	}
	r := &http.Request{Method: strings.ToUpper(f.method), URL: u, Host: u.Host, Header: http.Header{}}
	for _, header := range f.headers {
		name, value, ok := strings.Cut(header, ":")
		if value = strings.TrimSpace(value); !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("--header: %q is not 'NAME: VALUE'", header)
		}
		if strings.EqualFold(name, "Host") {
			r.Host, u.Host = value, value
		} else {
			r.Header.Add(name, value)
		}
	}
	return r, nil
}
