package traefik

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/internal/rawspec"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// A middleware has the fields of the CRD that are modelled. One type is set.
type middleware struct {
	Chain *struct {
		Middlewares []reference `json:"middlewares"`
	} `json:"chain"`
	AddPrefix *struct {
		Prefix string `json:"prefix"`
	} `json:"addPrefix"`
	StripPrefix *struct {
		Prefixes   []string `json:"prefixes"`
		ForceSlash bool     `json:"forceSlash"`
	} `json:"stripPrefix"`
	StripPrefixRegex *struct {
		Regex []string `json:"regex"`
	} `json:"stripPrefixRegex"`
	ReplacePath *struct {
		Path string `json:"path"`
	} `json:"replacePath"`
	ReplacePathRegex *replacement `json:"replacePathRegex"`
	RedirectRegex    *struct {
		replacement
		Permanent bool `json:"permanent"`
	} `json:"redirectRegex"`
	RedirectScheme *redirectScheme `json:"redirectScheme"`
	Headers        *headers        `json:"headers"`
	IPAllowList    *allowList      `json:"ipAllowList"`
	IPWhiteList    *allowList      `json:"ipWhiteList"`
	BasicAuth      *basicAuth      `json:"basicAuth"`
	ForwardAuth    *forwardAuth    `json:"forwardAuth"`

	// harmless is the type of one that is not modelled, and keeps no request out.
	harmless, digest string
	fault            error
}

type replacement struct {
	Regex       string `json:"regex"`
	Replacement string `json:"replacement"`
}

var middlewares = resolve.NewInput(middlewareKind, func(u *unstructured.Unstructured) (*middleware, bool) {
	types, _ := u.Object["spec"].(map[string]any)
	if len(types) != 1 {
		return &middleware{fault: errors.New("it must have just one type")}, true
	}
	for _, name := range []string{"compress", "retry", "contentType", "errors", "circuitBreaker"} {
		if _, ok := types[name]; ok {
			return &middleware{harmless: name, digest: rawspec.Digest(types)}, true
		}
	}
	m, unknown, err := rawspec.Decode[middleware](u)
	if m.fault = err; len(unknown) > 0 {
		m.fault = fmt.Errorf("its %s is not modelled", unknown[0])
	}
	return &m, true
})

var errSeesEdits = errors.New("a request that an earlier Middleware has changed is not modelled here; put this one first")

// apply adds the middleware to a chain, or says why the route has to refuse.
func (m *middleware) apply(c *chain, ref reference) error {
	switch {
	case m.fault != nil:
		return m.fault
	case m.harmless != "":
		c.o.Findf(source.Warning, source.CodeUnsupported, c.route.Field, "Middleware %s is skipped, since %s is not modelled (content %.4s)", ref.Name, m.harmless, m.digest)
		return nil
	case m.Chain != nil:
		for _, link := range m.Chain.Middlewares {
			c.use(reference{link.Name, cmp.Or(link.Namespace, ref.Namespace)})
		}
		return nil
	case m.AddPrefix != nil:
		return c.addPrefix(m.AddPrefix.Prefix)
	case m.StripPrefix != nil:
		return c.stripPrefix(m.StripPrefix.Prefixes, m.StripPrefix.ForceSlash)
	case m.StripPrefixRegex != nil:
		return c.stripPatterns(m.StripPrefixRegex.Regex)
	case m.ReplacePath != nil:
		c.path, c.edited = &source.PathRewrite{Type: source.RewriteFull, Value: urlpath.Normalize(m.ReplacePath.Path)}, true
		return nil
	case m.ReplacePathRegex != nil:
		return c.replacePattern(*m.ReplacePathRegex)
	case m.RedirectScheme != nil:
		return m.RedirectScheme.apply(c, ref)
	case m.Headers != nil:
		return m.Headers.apply(c)
	case m.IPAllowList != nil || m.IPWhiteList != nil:
		networks, err := policy.ParseNetworks(cmp.Or(m.IPAllowList, m.IPWhiteList).SourceRange...)
		if err != nil {
			return fmt.Errorf("sourceRange: %w", err)
		}
		return guard(c, ref, policy.AddressList, policy.Addresses{Allow: networks})
	case m.BasicAuth != nil && !c.editsHeader("Authorization") && !c.editsHeader(m.BasicAuth.HeaderField):
		b := m.BasicAuth
		return guard(c, ref, policy.BasicLogin, policy.Basic{
			Secret: policy.Secret{Name: b.Secret}, AnyKey: true, Realm: cmp.Or(b.Realm, "traefik"), KeepHeader: !b.RemoveHeader, UserHeader: b.HeaderField,
		})
	case m.RedirectRegex != nil && !c.editsHeader("Host"):
		r := m.RedirectRegex
		return guard(c, ref, policy.RedirectURL, policy.URLRedirect{Pattern: r.Regex, Replacement: r.Replacement, Path: c.path, Permanent: r.Permanent})
	case m.BasicAuth != nil, c.edited:
		return errSeesEdits
	case m.ForwardAuth != nil:
		return guard(c, ref, policy.ExternalLogin, m.ForwardAuth.external())
	}
	return errors.New("it is empty")
}

type allowList struct {
	SourceRange []string `json:"sourceRange"`
}

type basicAuth struct {
	Secret       string `json:"secret"`
	Realm        string `json:"realm"`
	RemoveHeader bool   `json:"removeHeader"`
	HeaderField  string `json:"headerField"`
}

type forwardAuth struct {
	Address               string   `json:"address"`
	AuthRequestHeaders    []string `json:"authRequestHeaders"`
	AuthResponseHeaders   []string `json:"authResponseHeaders"`
	PreserveRequestMethod bool     `json:"preserveRequestMethod"`
	// The proxy's own trust decides what the forwarded headers say, and it bounds the answer.
	TrustForwardHeader  bool  `json:"trustForwardHeader"`
	MaxResponseBodySize int64 `json:"maxResponseBodySize"`
}

func (f *forwardAuth) external() policy.External {
	e := policy.External{
		URL: policy.Literal(f.Address), Relay: true, RequestHeaders: f.AuthRequestHeaders, ResponseHeaders: f.AuthResponseHeaders,
		Headers: []policy.Header{
			{Name: "X-Forwarded-Method", Value: "$request_method"}, {Name: "X-Forwarded-Proto", Value: "$scheme"},
			{Name: "X-Forwarded-Host", Value: "$http_host"}, {Name: "X-Forwarded-Port", Value: "$server_port"},
			{Name: "X-Forwarded-Uri", Value: "$uri$is_args$args"}, {Name: "X-Forwarded-For", Value: "$remote_addr"},
		},
	}
	if f.PreserveRequestMethod {
		e.Method = "$request_method"
	}
	return e
}

type redirectScheme struct {
	Scheme    string `json:"scheme"`
	Port      string `json:"port"`
	Permanent bool   `json:"permanent"`
}

func (r *redirectScheme) apply(c *chain, ref reference) error {
	port, err := strconv.ParseUint(cmp.Or(r.Port, "0"), 10, 16)
	if err != nil || r.Scheme != "http" && r.Scheme != "https" {
		return errors.New("its scheme must be http or https, and its port a number")
	}
	switch door := c.route.Door(""); {
	case door.Scheme() != r.Scheme:
	case port == 0 || int32(port) == door.Port:
		return nil
	default: // only the request tells whether it has come by that port
		return guard(c, ref, policy.RedirectURL, policy.URLRedirect{
			Pattern: `^(\w+://[^/]+?)(?::\d+)?/`, Replacement: fmt.Sprintf("${1}:%d/", port), Path: c.path, Permanent: r.Permanent,
		})
	}
	c.redirect = &source.Redirect{Status: http.StatusTemporaryRedirect, Scheme: r.Scheme, Port: int32(port), Path: c.path}
	if r.Permanent {
		c.redirect.Status = http.StatusPermanentRedirect
	}
	return nil
}
