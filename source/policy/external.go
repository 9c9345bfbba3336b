package policy

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/source"
)

// ExternalLogin asks a server about each request, and answers 500 if that cannot be reached.
var ExternalLogin = source.NewGuard[External]("external-login", source.PhaseLogin)

// External says whom to ask, what to tell it, and what to do with its answer. A
// status from 200 to 299 admits the request. By default 401 and 403 refuse it with
// that status, and any other is a failure.
type External struct {
	// URL is what is asked for. With Service it is only a path, by default "/".
	URL     Template `json:"url,omitempty"`
	Service *Service `json:"service,omitempty"`
	// Method is GET by default. It may be "$request_method".
	Method Template `json:"method,omitempty"`
	// RequestHeaders are those of the client that the server sees; by default all.
	RequestHeaders []string `json:"requestHeaders,omitempty"`
	// Headers are added to them. One whose value is empty is left out.
	Headers []Header `json:"headers,omitempty"`
	// MaxBody, if set, sends the body too. A longer one gets 413.
	MaxBody int64 `json:"maxBody,omitempty"`

	// Only200 admits with no other status.
	Only200 bool `json:"only200,omitempty"`
	// ResponseHeaders are copied from the answer to the backend's request, and the
	// client's own are removed. AllResponseHeaders copies every one that the answer has.
	ResponseHeaders    []string `json:"responseHeaders,omitempty"`
	AllResponseHeaders bool     `json:"allResponseHeaders,omitempty"`
	// Relay gives the client any answer that does not admit, as it is.
	Relay bool `json:"relay,omitempty"`
	// SignIn, if set, is where a 401 redirects to.
	SignIn  Template `json:"signIn,omitempty"`
	Cookies Cookies  `json:"cookies,omitempty"`
	Cache   *Cache   `json:"cache,omitempty"`
}

// Cookies says when the client gets the cookies that a login server sets.
type Cookies string

// The choices. By default only a relayed answer has them.
const (
	CookiesOnSuccess Cookies = "OnSuccess" // with a status below 400
	CookiesAlways    Cookies = "Always"
)

// A Cache keeps a login server's answers.
type Cache struct {
	// Key must hold all that the answer depends on.
	Key Template `json:"key"`
	// Seconds says how long, by status. The status 0 stands for all others.
	Seconds map[int]int `json:"seconds"`
}

// String implements [fmt.Stringer]. It leaves out the query, which may hold a key.
func (e External) String() string {
	if e.Service != nil {
		return "login at Service " + e.Service.Name
	}
	return "login at " + e.URL.withoutSecrets()
}

// Validate implements [source.Validator].
func (e External) Validate() error {
	err := cmp.Or(e.Service.validate(), in("url", e.URL.Validate()), in("signIn", e.SignIn.Validate()), checkHeaders("headers", e.Headers),
		check(e.Method == "" || e.Method == "$request_method" || httpguts.ValidHeaderFieldName(string(e.Method)), "method", "use one such as GET"),
		checkHeaderNames("requestHeaders", e.RequestHeaders...), checkHeaderNames("responseHeaders", e.ResponseHeaders...),
		check(e.MaxBody >= 0 && e.MaxBody <= 16<<20, "maxBody", "use a number of bytes up to 16 MiB"),
		check(slices.Contains([]Cookies{"", CookiesOnSuccess, CookiesAlways}, e.Cookies), "cookies", "use OnSuccess or Always"))
	if e.Cache != nil {
		err = cmp.Or(err, in("cache.key", e.Cache.Key.Validate()), check(strings.Contains(string(e.Cache.Key), "$"), "cache.key", "without a variable, one login would admit everybody"))
	}
	if e.Service != nil {
		return cmp.Or(err, check(e.URL == "" || e.URL[0] == '/' || e.URL[0] == '$', "url", "beside a service, use a path that starts with a slash"))
	}
	return cmp.Or(err, in("url", checkURL(e.URL)))
}

// ServiceRefs implements [source.ServiceUser].
func (e External) ServiceRefs() []source.Target { return e.Service.refs() }

func checkURL(t Template) error {
	sample := t.Expand(nil, &source.Request{Scheme: "http", Host: "example.com", Path: "/"})
	if u, err := url.Parse(sample); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("use a URL such as http://login.example.com/check")
	}
	return nil
}
