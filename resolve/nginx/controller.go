package nginx

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/policy"
)

// A controller is the ConfigMap, checked. All Ingresses share it and its filters.
type controller struct {
	inherited
	// ref is zero if no ConfigMap is followed.
	ref      source.Ref
	findings []source.Finding

	redirectStatus, rateStatus, connectionStatus int
	// plainPaths are not redirected to HTTPS, and openPaths need no login, so that
	// certificates can be issued.
	plainPaths, openPaths                 []string
	snippets, crossNamespace, strictPaths bool
	addresses                             policy.Addresses
	login                                 *policy.External
	allowedHeaders                        []string
	addHeaders, setHeaders                string

	// guards are those that no annotation can lift, and everyAnswer also applies to redirects.
	guards, everyAnswer            []source.Filter
	headers, bodyLimit, forwarding []source.Filter
	// unrouted are the filters of the controller's own default backend.
	unrouted []source.Filter
}

func (r *resolver) followConfigMap() resolve.Dependency {
	r.configured = resolve.NewInput(kinds.ConfigMap, func(m *corev1.ConfigMap) (*controller, bool) {
		if m.Namespace != r.configMap.Namespace || m.Name != r.configMap.Name {
			return nil, false
		}
		data := maps.Clone(r.presets)
		maps.Copy(data, m.Data)
		return readController(r.configMap, data), true
	})
	return r.configured
}

// configMapReporter returns the resolver that reports on the ConfigMap itself.
func (r *resolver) configMapReporter() resolve.Resolver {
	return resolve.New(resolve.Description{
		Name: "nginx-configmap", Inputs: []resolve.Dependency{r.configured}, Subjects: []source.Resource{kinds.ConfigMap},
	}, func(o *resolve.Object) error {
		if o.Is(kinds.ConfigMap) {
			if c, ok := r.configured.Get(o, o.Origin.Namespace, o.Origin.Name); ok {
				o.Findings = append(o.Findings, c.findings...)
			}
		}
		return nil
	})
}

func (r *resolver) controllerOf(o *resolve.Object) *controller {
	if r.configured == nil {
		return r.unconfigured
	}
	if c, ok := r.configured.Get(o, r.configMap.Namespace, r.configMap.Name); ok {
		return c
	}
	closed := *r.unconfigured
	closed.ref = r.configMap
	why := &source.Problem{Code: source.CodeInvalid, Message: fmt.Sprintf("the controller's %s is not known, and may restrict access; create it, or let the source read it", r.configMap)}
	o.Findf(source.Error, why.Code, "", "%s", why.Message)
	closed.guards = []source.Filter{policy.AddressList.Invalid(closed.place(""), why)}
	closed.unrouted = closed.guards
	return &closed
}

func (c *controller) place(name string) source.Extension {
	return source.Extension{Kind: kinds.ConfigMap.Kind.Kind, Name: strings.TrimSpace(c.ref.Name + " " + name)}
}

// placed returns keys whose guards say that they come from the ConfigMap.
func (c *controller) placed(a keys) keys {
	a.from = c.place
	return a
}

func readController(ref source.Ref, data map[string]string) *controller {
	c := &controller{ref: ref}
	a := keys{
		lookup: func(name string) (string, bool) { return data[name], data[name] != "" },
		find: func(severity source.Severity, code source.Code, name, format string, args ...any) {
			c.findings = append(c.findings, source.Finding{Severity: severity, Code: code, Field: "data[" + name + "]", Message: fmt.Sprintf(format, args...)})
		},
		from: c.place,
	}
	for _, name := range slices.Sorted(maps.Keys(data)) {
		c.sortKey(a, name)
	}
	base := builtIn
	base.retriesUnsafe = a.flag("retry-non-idempotent", false)
	base.replacements = base.replacements.with(a, false)
	c.inherited = base.with(a)
	c.redirectStatus = int(a.number("http-redirect-code", http.StatusMovedPermanently, http.StatusPermanentRedirect, http.StatusPermanentRedirect))
	c.rateStatus = int(a.number("limit-req-status-code", 400, 599, http.StatusServiceUnavailable))
	c.connectionStatus = int(a.number("limit-conn-status-code", 400, 599, http.StatusServiceUnavailable))
	paths := func(name string) []string {
		if _, set := data[name]; set {
			return a.list(name)
		}
		return []string{"/.well-known/acme-challenge"}
	}
	c.plainPaths, c.openPaths = paths("no-tls-redirect-locations"), paths("no-auth-locations")
	c.snippets, c.crossNamespace = a.flag("allow-snippet-annotations", false), a.flag("allow-cross-namespace-resources", false)
	c.strictPaths = a.flag("strict-validate-path-type", true)
	c.allowedHeaders, c.addHeaders, c.setHeaders = a.list("global-allowed-response-headers"), a.text("add-headers"), a.text("proxy-set-headers")
	c.readGuards(a)
	c.readDefaults(a)
	return c
}

// restrictive finds the names of keys that a later release might restrict access by.
var restrictive = regexp.MustCompile(`auth|(white|black|allow|deny|block)-?list|source-range|^block-|snippet|modsecurity|owasp|waf|plugins|client-cert|verify`)

func (c *controller) sortKey(a keys, name string) {
	k, known := configMapKeysByName[name]
	switch text := a.text(name); {
	case text == "" || text == "false" && (!known || k.Support == refused):
	case known && k.Support == refused:
		c.guards = append(c.guards, *a.refuse(name, "this may restrict access, and is not supported"))
	case known:
		k.report(a)
	case restrictive.MatchString(name):
		c.guards = append(c.guards, *a.refuse(name, "this key is not known, and looks as if it restricts access"))
	default:
		a.find(source.Warning, source.CodeUnmodelled, name, "this is no key of ingress-nginx, and has no effect; remove it or correct its name")
	}
}

func (c *controller) readGuards(a keys) {
	allow, badAllow := a.networks(policy.Networks{}, "whitelist-source-range")
	deny, badDeny := a.networks(policy.Networks{}, "denylist-source-range")
	blocked, badBlocked := a.networks(policy.Networks{}, "block-cidrs")
	c.addresses, c.guards = policy.Addresses{Allow: allow, Deny: deny}, slices.Concat(c.guards, badAllow, badDeny, badBlocked)
	if !blocked.IsZero() {
		c.guards = append(c.guards, filterOf(a, "block-cidrs", policy.AddressList, policy.Addresses{Deny: blocked})...)
	}
	if login := a.externalLogin("global-auth-"); login != nil {
		if filters := filterOf(a, "global-auth-url", policy.ExternalLogin, *login); filters[0].Policy.Invalid != nil {
			c.guards = append(c.guards, filters...)
		} else {
			c.login = login
		}
	}
}

func (c *controller) readDefaults(a keys) {
	if forwarded := a.flag("use-forwarded-headers", false); forwarded || a.flag("enable-real-ip", false) {
		everybody := policy.NetworksOf(netip.PrefixFrom(netip.IPv4Unspecified(), 0))
		peers, bad := a.networks(everybody, "proxy-real-ip-cidr")
		if c.guards = append(c.guards, bad...); slices.Equal(peers.Ranges(), everybody.Ranges()) {
			a.find(source.Warning, source.CodeAmbiguous, "proxy-real-ip-cidr", "any client can claim any address, as with ingress-nginx; list the ranges of your load balancers here")
		}
		c.everyAnswer = asDefaults(filterOf(a, "forwarded-for-header", policy.TrustedProxies, policy.Trust{
			Peers: peers, Header: cmp.Or(a.text("forwarded-for-header"), "X-Forwarded-For"), AddressOnly: !forwarded, KeepChain: a.flag("compute-full-forwarded-for", false),
		}))
	}
	if a.flag("hsts", true) {
		hsts := policy.HSTS{MaxAge: a.count("hsts-max-age", 31536000), Subdomains: a.flag("hsts-include-subdomains", true), Preload: a.flag("hsts-preload", false)}
		c.everyAnswer = append(c.everyAnswer, asDefaults(filterOf(a, "hsts", policy.StrictTransport, hsts))...)
	}
	headers := policy.Headers{
		DropUnderscores: !a.flag("enable-underscores-in-headers", false), RequestID: a.flag("generate-request-id", true), MaxLine: 8 << 10,
		Request: []policy.Header{
			{Name: "X-Real-Ip", Value: "$remote_addr"}, {Name: "X-Forwarded-Port", Value: "$server_port"}, {Name: "X-Forwarded-Scheme", Value: "$scheme"},
			{Name: "X-Scheme", Value: "$scheme"}, {Name: "Proxy"},
			{Name: "X-Original-Forwarded-For", Value: "$http_x_forwarded_for"},
		},
	}
	if buffers := strings.Fields(a.text("large-client-header-buffers")); len(buffers) == 2 {
		sizes := a
		sizes.lookup = func(string) (string, bool) { return buffers[1], true }
		headers.MaxLine = int(sizes.size("large-client-header-buffers", 8<<10))
	}
	if a.flag("proxy-add-original-uri-header", false) {
		headers.Request = append(headers.Request, policy.Header{Name: "X-Original-Uri", Value: "$request_uri"})
	}
	for _, name := range a.list("hide-headers") {
		headers.Response = append(headers.Response, policy.Header{Name: name})
	}
	c.headers = asDefaults(early(filterOf(a, "hide-headers", policy.SetHeaders, headers)))
	if c.maxBody > 0 {
		c.bodyLimit = asDefaults(early(filterOf(a, "proxy-body-size", policy.BodyLimit, policy.Body{MaxBytes: c.maxBody})))
	}
	c.forwarding = asDefaults(filterOf(a, "upstream-hash-by", policy.Forwarding, c.upstream))
	c.unrouted = slices.Concat(c.guards, c.everyAnswer, c.headers, c.bodyLimit, c.forwarding)
}
