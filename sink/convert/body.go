package convert

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// A body is what a rule does. What the API cannot say is left out if that is safe, for
// the proof to show, and otherwise closes the rule.
type body struct {
	*output
	*rule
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
	if b.refuses() {
		return b.refusal()
	}
	filters, answered := b.filters(b.route.Filters, b.closed)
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
func placeholder(d door) []string {
	lines := []string{comment("TODO: this rule answers 500, since %s.", d.why), comment("%s", d.advice)}
	if d.waiver != "" {
		lines = append(lines, comment("If the rule may be open all the same, convert with --waive %s", word(d.waiver)))
	}
	return append(lines, "type: ExtensionRef", "extensionRef: "+flow("group", "todo.invalid", "kind", "ReplaceMe", "name", scalar(cmp.Or(slug(d.place.Name), "filter"))))
}

// maxPlaceholders leaves room among the 16 filters that a rule may have.
const maxPlaceholders = 8

func (b *body) filters(all []source.Filter, closed string) (lines block, answered bool) {
	var todo block
	var placed int
	shut := func(d door) {
		if placed++; placed <= maxPlaceholders {
			todo.item(placeholder(d)...)
		}
		if flags := d.flags(); len(flags) > 0 {
			d.why += "; " + strings.Join(flags, " or ") + " leaves it open"
		}
		if !b.dry {
			b.doubt(b.route, "the rule is written to answer 500, since %s", d.why)
		}
	}
	refuse := func(name, why string) {
		shut(door{place: source.Extension{Name: name}, why: why, advice: useOwnFilter})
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
		switch mirror := foreign.MirrorOf(&f, b.route.AllFilters()); {
		case f.ResponseHeaders != nil:
			addEdits(&response, f.ResponseHeaders)
		case redirect != nil, f.IsDefault():
		case redirects(f, b.secure):
			redirect = f.Redirect
		case f.IsGuard() && f.Policy != nil && f.Policy.Type == policy.BackendTLS.Name && b.trustBackends():
		case f.IsGuard() && b.canGuard(f.Policy, guards):
			guards = append(guards, f.Policy)
		case f.IsGuard():
			shut(b.doorOf(f))
		case f.RequestHeaders != nil:
			addEdits(&request, f.RequestHeaders)
		case f.Rewrite != nil:
			rewrite = source.Rewrite{Host: cmp.Or(f.Rewrite.Host, rewrite.Host), Path: cmp.Or(f.Rewrite.Path, rewrite.Path)}
		case f.CORS != nil:
			cors = f.CORS
		case mirror != nil && len(mirrors) < 2*2:
			mirrors.item("type: RequestMirror", "requestMirror: "+b.mirror(mirror))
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
	if b.options.CoreRedirects && status == http.StatusPermanentRedirect {
		status = http.StatusMovedPermanently
	} else if b.options.CoreRedirects && status != http.StatusMovedPermanently {
		status = http.StatusFound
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
