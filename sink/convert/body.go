package convert

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// A body is what a rule does. What the API cannot say is left out if that is safe, for
// the proof to show, and otherwise closes the rule.
type body struct {
	*output
	*rule
	secure bool
	// kind and namespace are those of the object that it is written in.
	kind, namespace string
	// dry is true while the text is only compared, and must leave no trace.
	dry bool
}

func (b *body) use(feature string) {
	if !b.dry {
		b.features[feature] = true
	}
}

func (b *body) lines() (lines block) {
	filters, answered := b.filters(b.route.Filters, b.rule.closed)
	lines.add("filters", filters)
	if answered {
		return lines
	}
	lines.add("backendRefs", b.backends())
	if b.kind == "HTTPRoute" {
		lines = append(lines, b.limits()...)
	}
	return lines
}

// placeholder is a filter that no controller resolves.
func placeholder(name, why string) []string {
	return []string{comment("TODO: this rule answers 500, since %s.", why), comment("Put your controller's own filter here."),
		"type: ExtensionRef", "extensionRef: " + flow("group", "todo.invalid", "kind", "ReplaceMe", "name", scalar(cmp.Or(slug(name), "filter")))}
}

func (b *body) filters(all []source.Filter, closed string) (lines block, answered bool) {
	var todo block
	refuse := func(name, why string) {
		if len(todo) < 8*4 { // of the 16 filters that a rule may have
			todo.item(placeholder(name, why)...)
		}
		if !b.dry {
			b.doubt(b.route, "the rule is written to answer 500, since %s", why)
		}
	}
	if closed != "" {
		refuse("rule", closed)
	}
	var guards []*source.Policy
	var request, response source.HeaderFilter
	var rewrite source.Rewrite
	var redirect *source.Redirect
	var cors *source.CORS
	var mirrors block
	for _, f := range all {
		switch {
		case f.ResponseHeaders != nil:
			addEdits(&response, f.ResponseHeaders)
		case redirect != nil, f.IsDefault():
		case redirects(f, b.secure):
			redirect = f.Redirect
		case f.IsGuard() && f.Policy != nil && f.Policy.Type == policy.BackendTLS.Name && b.trustBackends():
		case f.IsGuard() && b.canGuard(f.Policy, guards):
			guards = append(guards, f.Policy)
		case f.IsGuard():
			refuse(f.Extension.Name, "the Gateway API has nothing for the guard "+describe.Guard(f))
		case f.RequestHeaders != nil:
			addEdits(&request, f.RequestHeaders)
		case f.Rewrite != nil:
			rewrite = source.Rewrite{Host: cmp.Or(f.Rewrite.Host, rewrite.Host), Path: cmp.Or(f.Rewrite.Path, rewrite.Path)}
		case f.CORS != nil:
			cors = f.CORS
		case f.Mirror != nil && len(mirrors) < 2*2:
			b.use("HTTPRouteRequestMirror")
			mirrors.item("type: RequestMirror", "requestMirror: "+flow("backendRef", flow(b.reference(&f.Mirror.Target)...),
				"fraction", flow("numerator", number(f.Mirror.Numerator), "denominator", number(f.Mirror.Denominator))))
		default:
			if h, ok := policy.SetHeaders.Get(f.Policy); ok {
				addEdits(&request, fixedHeaders(h.Request))
				addEdits(&response, fixedHeaders(h.Response))
			}
		}
	}
	if i := slices.IndexFunc(request.Set, func(h source.Header) bool { return strings.EqualFold(h.Name, "Host") }); i >= 0 {
		rewrite.Host, request.Set = request.Set[i].Value, slices.Delete(request.Set, i, i+1)
	}
	if cors != nil && b.kind == "HTTPRoute" {
		b.use("HTTPRouteCORS")
		lines.item(corsLines(cors)...)
	}
	lines = append(lines, b.guardLines(guards)...)
	if edits := editsOf(&response); edits != "{}" {
		b.use("HTTPRouteResponseHeaderModification")
		lines.item("type: ResponseHeaderModifier", "responseHeaderModifier: "+edits)
	}
	if redirect != nil {
		if text, why := b.redirect(redirect); why != "" {
			refuse("redirect", why)
		} else {
			lines.item("type: RequestRedirect", "requestRedirect: "+text)
		}
		return append(todo, lines...), true
	}
	if edits := editsOf(&request); edits != "{}" {
		lines.item("type: RequestHeaderModifier", "requestHeaderModifier: "+edits)
	}
	switch text, why := b.rewrite(&rewrite); {
	case why != "" && closed == "":
		refuse("rewrite", why)
	case why == "" && text != "{}":
		lines.item("type: URLRewrite", "urlRewrite: "+text)
	}
	return slices.Concat(todo, lines, mirrors), false
}

// addEdits makes one filter of two, since a rule may have only one.
func addEdits(sum, next *source.HeaderFilter) {
	forget := func(name string) {
		named := func(h source.Header) bool { return strings.EqualFold(h.Name, name) }
		sum.Set, sum.Add = slices.DeleteFunc(sum.Set, named), slices.DeleteFunc(sum.Add, named)
		sum.Remove = slices.DeleteFunc(sum.Remove, func(other string) bool { return strings.EqualFold(other, name) })
	}
	for _, h := range next.Set {
		forget(h.Name)
		sum.Set = append(sum.Set, h)
	}
	for _, h := range next.Add {
		if !slices.ContainsFunc(sum.Add, func(other source.Header) bool { return strings.EqualFold(other.Name, h.Name) }) {
			sum.Add = append(sum.Add, h)
		}
	}
	for _, name := range next.Remove {
		forget(name)
		sum.Remove = append(sum.Remove, name)
	}
}

// fixedHeaders sets those without a variable. It removes the others, so that a client
// cannot send what the proxy would have.
func fixedHeaders(headers []policy.Header) *source.HeaderFilter {
	f := &source.HeaderFilter{}
	for _, h := range headers {
		if h.Value != "" && !strings.Contains(string(h.Value), "$") {
			f.Set = append(f.Set, source.Header{Name: h.Name, Value: string(h.Value)})
		} else if !strings.EqualFold(h.Name, "Host") {
			f.Remove = append(f.Remove, h.Name)
		}
	}
	return f
}

// The API's limits on a list in a rule, and on a header's value.
const (
	maxItems = 16
	maxValue = 4096
)

func isHeaderName(name string) bool { return len(name) <= 256 && httpguts.ValidHeaderFieldName(name) }

func editsOf(f *source.HeaderFilter) string {
	pairs := func(headers []source.Header) string {
		var items []string
		for _, h := range headers {
			if isHeaderName(h.Name) && h.Value != "" && len(h.Value) <= maxValue && len(items) < maxItems {
				items = append(items, flow("name", scalar(h.Name), "value", scalar(h.Value)))
			}
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return flow("set", pairs(f.Set), "add", pairs(f.Add), "remove", list(f.Remove[:min(len(f.Remove), maxItems)]))
}

var (
	corsOrigin = regexp.MustCompile(`^(\*|https?://((\*\.)?([a-zA-Z0-9-]+\.)*[a-zA-Z0-9-]+|\*)(:[0-9]{1,5})?)$`)
	methods    = strings.Fields("GET HEAD POST PUT DELETE CONNECT OPTIONS TRACE PATCH")
)

func corsLines(c *source.CORS) block {
	var fields block
	add := func(key string, values []string, valid func(string) bool) {
		var kept []string
		for _, value := range values {
			if valid(value) && !slices.Contains(kept, value) && len(kept) < 64 {
				kept = append(kept, value)
			}
		}
		if slices.Contains(values, "*") {
			kept = []string{"*"}
		}
		if len(kept) > 0 {
			fields = append(fields, key+": "+list(kept))
		}
	}
	add("allowOrigins", c.AllowOrigins, func(origin string) bool { return len(origin) <= 253 && corsOrigin.MatchString(origin) })
	add("allowMethods", c.AllowMethods, func(method string) bool { return slices.Contains(methods, method) })
	add("allowHeaders", c.AllowHeaders, isHeaderName)
	add("exposeHeaders", c.ExposeHeaders, isHeaderName)
	// Browsers send no credentials to a literal "*", but a Gateway would name each origin.
	if c.AllowCredentials && (!c.Static || !slices.Contains(c.AllowOrigins, "*")) {
		fields = append(fields, "allowCredentials: true")
	}
	lines := block{"type: CORS"}
	lines.add("cors", append(fields, "maxAge: "+number(max(c.MaxAge, 1))))
	return lines
}

// newPath returns the path of a redirect or a rewrite, which is empty if it stays.
func (b *body) newPath(p *source.PathRewrite, feature string) (text, why string) {
	if p == nil {
		return "", ""
	}
	if p.Type == source.RewriteGroups || p.Type == source.RewritePrefix && b.pathType != source.PathPrefix {
		groups := p
		switch p = nil; b.pathType {
		case source.PathExact:
			p = &source.PathRewrite{Type: source.RewriteFull, Value: groups.Apply(b.route, b.path)}
		case source.PathPrefix:
			p = replacementOf(b.route, groups, b.path)
		}
		if p == nil {
			return "", fmt.Sprintf("the Gateway API cannot build the path %q from a pattern", groups.Value)
		}
	}
	value := "/" + strings.TrimPrefix(p.Value, "/")
	switch {
	case len(value) > maxPath:
		return "", "the new path is too long"
	case p.Type == source.RewritePrefix && strings.TrimSuffix(value, "/") == strings.TrimSuffix(b.path, "/"):
		return "", ""
	case p.Type == source.RewritePrefix:
		b.use(feature)
		return flow("type", "ReplacePrefixMatch", "replacePrefixMatch", scalar(value)), ""
	}
	b.use(feature)
	return flow("type", "ReplaceFullPath", "replaceFullPath", scalar(value)), ""
}

func isHost(host string) bool { return validate.Host(host) == nil && !strings.HasPrefix(host, "*") }

func (b *body) rewrite(r *source.Rewrite) (text, why string) {
	if r.Host == "" && r.Path == nil {
		return "{}", ""
	}
	path, why := b.newPath(r.Path, "HTTPRoutePathRewrite")
	host := strings.ToLower(r.Host)
	if name, _, _ := strings.Cut(host, ":"); isHost(name) { // the proof shows a lost port
		b.use("HTTPRouteHostRewrite")
		host = name
	} else if host != "" {
		why = fmt.Sprintf("the backend's host %q is no DNS name", r.Host)
	}
	return flow("hostname", scalar(host), "path", path), why
}

func (b *body) redirect(r *source.Redirect) (text, why string) {
	path, why := b.newPath(r.Path, "HTTPRoutePathRedirect")
	host, port, status := strings.ToLower(r.Host), "", r.Status
	if host != "" && !isHost(host) {
		why = fmt.Sprintf("the redirect's host %q is no DNS name", r.Host)
	}
	if r.Scheme != "" {
		b.use("HTTPRouteSchemeRedirect")
	}
	if r.Port != 0 && r.Port != source.UsualDoor(r.Scheme == "https" || r.Scheme == "" && b.secure).Port {
		b.use("HTTPRoutePortRedirect")
		port = number(r.Port)
	}
	switch status {
	case http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		b.use(fmt.Sprintf("HTTPRoute%dRedirectStatusCode", status))
	case http.StatusMovedPermanently:
	default:
		status = http.StatusFound
	}
	return flow("scheme", scalar(r.Scheme), "hostname", scalar(host), "port", port, "path", path, "statusCode", number(status)), why
}

// maxWeight is the API's limit.
const maxWeight = 1_000_000

func (b *body) backends() (lines block) {
	targets := slices.DeleteFunc(slices.Clone(b.route.Targets), func(t source.Target) bool { return t.Weight == 0 && len(b.route.Targets) > maxItems })
	var heaviest int32
	for _, t := range targets {
		heaviest = max(heaviest, t.Weight)
	}
	for i := range targets[:min(len(targets), maxItems)] {
		t, weight := &targets[i], ""
		if len(targets) > 1 || t.Weight == 0 {
			weight = number(int64(math.Ceil(float64(t.Weight) / math.Ceil(float64(max(heaviest, 1))/maxWeight))))
		}
		reference := append(b.reference(t), "weight", weight)
		filters, _ := b.filters(t.Filters, "")
		if len(filters) == 0 {
			lines.item(flow(reference...))
			continue
		}
		b.use("HTTPRouteBackendFilters")
		var item block
		for i := 0; i < len(reference); i += 2 {
			if reference[i+1] != "" {
				item = append(item, reference[i]+": "+reference[i+1])
			}
		}
		item.add("filters", filters)
		lines.item(item...)
	}
	b.noteProtocol()
	return lines
}

// noPort is that of a reference which must stay as unusable as it was.
const noPort = 65535

// portOf guesses the number of a port whose Service is not in the input.
func portOf(t *source.Target) int32 {
	switch {
	case t.Invalid != nil && (t.Invalid.Code != source.CodeMissingBackend || t.Port == 0), t.Type == source.TargetName:
		return noPort
	case t.Port != 0:
		return t.Port
	}
	return source.UsualDoor(t.PortName == "https").Port
}

// reference returns the keys and values of a backendRef.
func (b *body) reference(t *source.Target) []string {
	namespace, kind, port := cmp.Or(t.Namespace, b.namespace), serviceKind, number(portOf(t))
	if t.Resource != nil {
		kind, port = *t.Resource, ""
	}
	if !b.dry && portOf(t) != noPort {
		b.allow(source.Kind{Group: gatewayGroup, Kind: b.kind}, b.namespace, kind, namespace, t.Name)
		if t.Port == 0 && t.Resource == nil {
			b.doubt(b.route, "Service %s/%s is not in the input, so its port %q is taken to be %s; add the Service", namespace, t.Name, t.PortName, port)
		}
	}
	return []string{"group", unless(kind.Group, ""), "kind", unless(kind.Kind, serviceKind.Kind), "name", scalar(t.Name), "namespace", unless(namespace, b.namespace), "port", port}
}

// upstreamOf returns how a route asks to reach its backends, beyond its controller's defaults.
func upstreamOf(route *source.IngressValues) (u policy.Upstream) {
	for f := range route.AllFilters() {
		if own, ok := policy.Forwarding.Get(f.Policy); ok && !f.IsDefault() {
			u = own
		}
	}
	return u
}

func (b *body) limits() (lines block) {
	t := b.route.Timeouts
	// The API cannot bound a silence. A bound on the whole try is the nearest.
	if t.Backend = cmp.Or(t.Backend, upstreamOf(b.route).Timeouts.Read); t.Request > 0 {
		b.use("HTTPRouteRequestTimeout")
		t.Backend = min(t.Backend, t.Request)
	}
	if t.Backend > 0 {
		b.use("HTTPRouteBackendTimeout")
	}
	if t != (source.Timeouts{}) {
		lines = append(lines, "timeouts: "+flow("request", duration(t.Request), "backendRequest", duration(t.Backend)))
	}
	if r := b.route.Retry; r != nil && r.Attempts > 0 && b.options.Experimental {
		b.use("HTTPRouteRetry")
		lines = append(lines, "retry: "+flow("attempts", number(r.Attempts), "codes", strings.ReplaceAll(fmt.Sprint(r.Codes), " ", ", "), "backoff", duration(r.Backoff)))
	}
	for _, f := range b.route.Filters {
		if s, ok := policy.Affinity.Get(f.Policy); ok && b.options.Experimental && len(s.Name) <= 128 {
			b.use("SessionPersistence")
			kind, lifetime := "Cookie", ""
			if s.Header {
				kind = "Header"
			} else if s.MaxAge > 0 {
				lifetime = "{lifetimeType: Permanent}"
			}
			return append(lines, "sessionPersistence: "+flow("type", kind, "sessionName", scalar(s.Name),
				"absoluteTimeout", duration(time.Duration(cmp.Or(s.Lifetime, s.MaxAge))*time.Second), "cookieConfig", lifetime))
		}
	}
	return lines
}

// duration spells d as the API does, and 0 as nothing.
func duration(d time.Duration) (text string) {
	d = min(d+time.Millisecond-1, 99999*time.Hour)
	for i, unit := range [...]time.Duration{time.Hour, time.Minute, time.Second, time.Millisecond} {
		if d >= unit {
			text, d = text+number(int64(d/unit))+[...]string{"h", "m", "s", "ms"}[i], d%unit
		}
	}
	return text
}
