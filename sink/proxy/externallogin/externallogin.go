// Package externallogin applies [policy.ExternalLogin].
//
// A URL is an address that a route's author has chosen. By default it reaches neither
// the proxy's own ports nor loopback or link-local addresses, and the certificate of
// an HTTPS server is verified.
package externallogin

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/sink/proxy/internal/aside"
	"github.com/routefeed/routefeed/sink/proxy/internal/login"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// A Client says how login servers that have a URL are reached. The zero value is the default.
type Client struct {
	// Dial, if set, replaces the dialer. It is then for Dial to check what a name resolves to.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Inside lifts the check on addresses.
	Inside bool
	TLS    *tls.Config
}

// New returns the handler.
func New(c Client) handler.Handler {
	return handler.New(policy.ExternalLogin, func(ctx context.Context, e policy.External, s *handler.Setup) (handler.Middleware, error) {
		return login.Any(c.NewChecker(ctx, e, s)), nil
	})
}

type text = func(*source.IngressValues, *source.Request) string

type checker struct {
	policy.External
	transport           http.RoundTripper
	url, method, signIn text
	headers             aside.Headers
	// followsHost is set if the request has a say in which server is asked.
	followsHost bool
	cache       *cache
	logger      *slog.Logger
	warnings    rate.Sometimes
}

var variableHost = regexp.MustCompile(`^[^/]*//[^/?$]*\$\{?(best_http_host|http_|host|server_name)`)

// NewChecker is for the handler that combines logins.
func (c Client) NewChecker(ctx context.Context, e policy.External, s *handler.Setup) login.Checker {
	k := &checker{
		External: e, method: cmp.Or(e.Method, http.MethodGet).Compile(), signIn: e.SignIn.Compile(), headers: aside.Compile(e.Headers),
		cache: newCache(e.Cache), logger: s.Logger, warnings: rate.Sometimes{Interval: time.Second},
	}
	if e.Service != nil {
		k.transport, k.url = s.Services[0], (policy.Literal("http://"+e.Service.Name) + cmp.Or(e.URL, "/")).Compile()
		return k
	}
	transport := aside.NewTransport(c.Dial, c.Inside)
	transport.TLSClientConfig = c.TLS.Clone()
	context.AfterFunc(ctx, transport.CloseIdleConnections)
	k.transport, k.url, k.followsHost = transport, e.URL.Compile(), variableHost.MatchString(string(e.URL))
	return k
}

func (c *checker) Check(r *http.Request) login.Outcome {
	call := handler.CallOf(r)
	a, err := c.cache.get(call, func() (*answer, error) { return c.ask(r, call) })
	switch {
	case errors.Is(err, aside.ErrTooLong):
		return login.Outcome{Status: http.StatusRequestEntityTooLarge}
	case err != nil:
		return c.fail(r, "error", aside.Redact(err))
	case a.status == http.StatusOK || a.status/100 == 2 && !c.Only200:
		return login.Outcome{Admit: func(w http.ResponseWriter, r *http.Request) http.ResponseWriter { return c.admit(w, r, a) }}
	case c.Relay || a.status == http.StatusUnauthorized || a.status == http.StatusForbidden:
		return login.Outcome{Status: a.status, Refuse: func(w http.ResponseWriter, r *http.Request) { c.refuse(w, r, a) }}
	}
	return c.fail(r, "status", a.status)
}

func (c *checker) fail(r *http.Request, why ...any) login.Outcome {
	if r.Context().Err() == nil {
		c.warnings.Do(func() { c.logger.Warn("the login server has failed, so requests are refused", why...) })
	}
	return login.Outcome{Status: http.StatusInternalServerError}
}

// maxAnswer is the most of a login server's body that is read.
const maxAnswer = 256 << 10

func (c *checker) ask(r *http.Request, call *handler.Call) (*answer, error) {
	if c.followsHost && call.Route.Host == "" {
		return nil, errors.New("on a route for any host, the client could pick the login server; name it in the URL")
	}
	ctx, cancel := context.WithTimeout(r.Context(), aside.Timeout)
	defer cancel()
	out, err := aside.NewRequest(ctx, r, c.method(call.Route, call.Request), c.url(call.Route, call.Request))
	if err != nil {
		return nil, err
	}
	if len(c.RequestHeaders) > 0 {
		maps.DeleteFunc(out.Header, func(name string, values []string) bool {
			return name != "Via" && values != nil && !slices.ContainsFunc(c.RequestHeaders, func(kept string) bool { return strings.EqualFold(kept, name) })
		})
	}
	c.headers.Set(out, call)
	if c.MaxBody > 0 {
		body, err := aside.Body(r, c.MaxBody)
		if err != nil {
			return nil, err
		}
		aside.SetBody(out, body)
	}
	res, err := c.transport.RoundTrip(out)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	a := &answer{status: res.StatusCode, header: res.Header}
	if a.body, err = io.ReadAll(io.LimitReader(res.Body, maxAnswer)); !c.Relay {
		a.body = nil // read only so that the connection can be used again
	}
	return a, err
}

func (c *checker) Strip(r *http.Request) {
	for _, name := range c.ResponseHeaders {
		handler.SetHeader(r, name)
	}
}
