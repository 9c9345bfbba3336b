package nginx

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/policy"
)

func (ing *ingress) readTuning(a keys) {
	c := ing.controller
	ing.replacements = ing.replacements.with(a, true)
	ing.tuning = slices.Concat(a.cors(), ing.bodyLimit(a), ing.controllerHeaders(a))
	if name := "custom-headers"; a.text(name) != "" {
		headers, bad := ing.ownHeaderMap(a, name, true)
		switch i := slices.IndexFunc(headers, func(h policy.Header) bool { return !slices.Contains(c.allowedHeaders, h.Name) }); {
		case i < 0:
		case c.ref.Name == "":
			a.find(source.Note, source.CodeAssumed, name, "the controller's ConfigMap is taken to allow these headers; name it with --nginx-configmap to check that")
		default:
			bad = append(bad, *a.refuse(name, "the header %q is not among the global-allowed-response-headers of the controller's ConfigMap", headers[i].Name))
		}
		ing.guards, ing.tuning = append(ing.guards, bad...), append(ing.tuning, early(filterOf(a, name, policy.SetHeaders, policy.Headers{Response: headers}))...)
	}
	if a.choice("affinity", "cookie") != "" {
		ing.session = cmp.Or(a.text("session-cookie-name"), "INGRESSCOOKIE")
	}
}

// forwarding returns what a location does on the way to its backend.
func (ing *ingress) forwarding(l *location) []source.Filter {
	a, filters := ing.annotations(), ing.controller.forwarding
	if !reflect.DeepEqual(ing.upstream, ing.controller.upstream) {
		filters = filterOf(a, "upstream-hash-by", policy.Forwarding, ing.upstream)
		dialect.UsualUpstream.Set(&ing.Facts, ing.controller.upstream)
	}
	filters = slices.Concat(filters, a.requestHeader("upstream-vhost", "Host"), ing.replacements.filters(a))
	if ing.rewrites(l) {
		filters = append(filters, a.requestHeader("x-forwarded-prefix", "X-Forwarded-Prefix")...)
	}
	if ing.session != "" {
		sameSite := map[string]string{"none": "None", "lax": "Lax", "strict": "Strict"}[a.choiceInAnyCase("session-cookie-samesite", "none", "lax", "strict")]
		filters = append(filters, filterOf(a, "affinity", policy.Affinity, policy.Session{
			Name: ing.session, Path: cmp.Or(a.text("session-cookie-path"), l.path), Domain: a.text("session-cookie-domain"), SameSite: sameSite,
			// Where sessions stay with a canary or its primary, they have routes of their own.
			Redraw: true,

			MaxAge: cmp.Or(a.count("session-cookie-max-age", 0), a.count("session-cookie-expires", 0)), Secure: a.flag("session-cookie-secure", false),
		})...)
	}
	if target := a.text("mirror-target"); target != "" {
		mirror := policy.Copy{URL: policy.Template(target), Host: policy.Template(a.text("mirror-host")), NoBody: a.text("mirror-request-body") == "off"}
		filters = append(filters, filterOf(a, "mirror-target", policy.MirrorURL, mirror)...)
	}
	return filters
}

// requestHeader uses a plain filter where it can, which every consumer knows.
func (a keys) requestHeader(name, header string) []source.Filter {
	switch value := a.matching(name, serverNames); {
	case value == "":
		return nil
	case strings.Contains(value, "$"):
		return filterOf(a, name, policy.SetHeaders, policy.Headers{Request: []policy.Header{{Name: header, Value: policy.Template(value)}}})
	case header == "Host":
		return []source.Filter{{Rewrite: &source.Rewrite{Host: value}}}
	default:
		return []source.Filter{{RequestHeaders: &source.HeaderFilter{Set: []source.Header{{Name: header, Value: value}}}}}
	}
}

// bodyLimit is a guard only if it is stricter than the controller's own, which is none.
func (ing *ingress) bodyLimit(a keys) []source.Filter {
	general := ing.controller.maxBody
	switch ing.maxBody {
	case general:
		return ing.controller.bodyLimit
	case 0:
		return nil
	}
	filters := early(filterOf(a, "proxy-body-size", policy.BodyLimit, policy.Body{MaxBytes: ing.maxBody}))
	if general != 0 && ing.maxBody > general {
		filters[0].Extension = nil
	}
	return filters
}

// early moves new policies ahead of redirects and guards, where nginx applies them.
func early(filters []source.Filter) []source.Filter {
	for _, f := range filters {
		f.Policy.Phase = source.PhaseAnswer + 1
	}
	return filters
}

func asDefaults(filters ...[]source.Filter) (defaults []source.Filter) {
	for _, f := range slices.Concat(filters...) {
		defaults = append(defaults, f.AsDefault())
	}
	return defaults
}

func (ing *ingress) errorPages(l *location) []source.Filter {
	if len(ing.errorStatuses) == 0 {
		return nil
	}
	pages, backend := policy.Pages{Statuses: ing.errorStatuses}, ing.defaultBackend
	if len(l.route.Targets) == 0 {
		backend = nil // the annotation is for the paths that are written
	}
	if general := ing.generalFallback(); backend == nil && general != nil {
		backend = &general.Targets[0]
	}
	failing := &source.Target{}
	if len(l.route.Targets) > 0 {
		failing = &l.route.Targets[0]
	}
	for _, h := range ing.errorHeaders(failing) {
		pages.Headers = append(pages.Headers, policy.Header{Name: h.Name, Value: policy.Literal(h.Value)})
	}
	pages.Headers = append(pages.Headers, policy.Header{Name: "X-Format", Value: "$http_accept"}, policy.Header{Name: "X-Original-Uri", Value: "$request_uri"},
		policy.Header{Name: "X-Forwarded-For", Value: "$remote_addr"}, policy.Header{Name: "X-Scheme"})
	namespace := ing.Origin.Namespace
	if backend != nil {
		namespace, pages.Service = backend.Namespace, &policy.Service{Name: backend.Name, Port: backend.Port}
	}
	filters := filterOf(ing.annotations(), "custom-http-errors", policy.ErrorPages, pages)
	for i := range filters {
		filters[i] = filters[i].In(namespace)
	}
	return filters
}

func (a keys) statuses(name string, fallback []int) (statuses []int) {
	for _, text := range a.list(name) {
		if status, err := strconv.Atoi(text); err == nil {
			statuses = append(statuses, status)
		} else {
			a.ignore(name, "%q is no status, and is left out", text)
		}
	}
	if statuses == nil {
		return fallback
	}
	return slices.Compact(slices.Sorted(slices.Values(statuses)))
}

var (
	originList = regexp.MustCompile(`^(\*|(([a-z]+://)?(\*\.)?[A-Za-z0-9.-]*(:\d+)?,?)+)$`)
	origin     = regexp.MustCompile(`^([a-z]+://.+|\*|null)$`)
	wordList   = regexp.MustCompile(`^[\w, -]*$`)
)

func (a keys) cors() []source.Filter {
	if !a.flag("enable-cors", false) {
		return nil
	}
	listOr := func(name, fallback string) []string {
		if a.matching(name, wordList) == "" {
			return strings.Fields(fallback)
		}
		return a.list(name)
	}
	c := &source.CORS{
		Static: true, AllowOrigins: []string{"*"}, AllowMethods: listOr("cors-allow-methods", "GET PUT POST DELETE PATCH OPTIONS"),
		AllowHeaders:  listOr("cors-allow-headers", "DNT Keep-Alive User-Agent X-Requested-With If-Modified-Since Cache-Control Content-Type Range Authorization"),
		ExposeHeaders: a.list("cors-expose-headers"), AllowCredentials: a.flag("cors-allow-credentials", true), MaxAge: int32(a.count("cors-max-age", 1728000)),
	}
	if !wordList.MatchString(strings.ReplaceAll(a.text("cors-expose-headers"), "*", "")) {
		a.ignore("cors-expose-headers", "this is ignored: use a list of header names")
		c.ExposeHeaders = nil
	}
	const name = "cors-allow-origin"
	switch text := strings.ReplaceAll(a.text(name), " ", ""); {
	case text == "":
	case !originList.MatchString(text):
		a.ignore(name, "%q is not a list such as https://a.example.com, https://b.example.com, so ingress-nginx allows every origin", text)
	default:
		c.AllowOrigins = slices.DeleteFunc(a.list(name), func(text string) bool {
			if !origin.MatchString(text) {
				a.ignore(name, "%q is left out: an origin starts with its scheme", text)
			}
			return !origin.MatchString(text)
		})
	}
	return []source.Filter{{CORS: c}}
}

// headerMaps has the ConfigMaps that could be lists of headers.
var headerMaps = resolve.NewInput(kinds.Optional(kinds.ConfigMap), func(m *corev1.ConfigMap) (map[string]string, bool) {
	for _, value := range m.Data {
		if len(value) > 8<<10 || strings.Contains(strings.TrimSpace(value), "\n") {
			return nil, false
		}
	}
	return m.Data, true
})

// headerMap returns the headers in a ConfigMap, and whether it is known.
func (ing *ingress) headerMap(namespace, name string, literal bool) (headers []policy.Header, found bool) {
	data, found := headerMaps.Get(ing.Object, namespace, name)
	for _, name := range slices.Sorted(maps.Keys(data)) {
		value := policy.Template(strings.TrimSpace(data[name]))
		if literal {
			value = policy.Literal(string(value))
		}
		headers = append(headers, policy.Header{Name: name, Value: value})
	}
	return headers, found
}

// ownHeaderMap is headerMap for an annotation, without which the routes are closed.
func (ing *ingress) ownHeaderMap(a keys, name string, literal bool) ([]policy.Header, []source.Filter) {
	ref, bad := ing.reference(a, name)
	if bad != nil {
		return nil, bad
	}
	headers, found := ing.headerMap(cmp.Or(ref.Namespace, ing.Origin.Namespace), ref.Name, literal)
	if !found && headerMaps.Assumed(ing.Object) {
		a.find(source.Note, source.CodeAssumed, name, "ConfigMap %s is assumed to exist; add it to the files to check it", a.text(name))
		ing.caveat(ing.Field(name), "the headers in ConfigMap %s are left out; add it to the files", a.text(name))
	} else if !found {
		return nil, []source.Filter{*a.refuse(name, "ConfigMap %s does not exist, may not be read, or is no list of headers", a.text(name))}
	}
	return headers, nil
}

// controllerHeaders returns those that every route sets.
func (ing *ingress) controllerHeaders(a keys) []source.Filter {
	c := ing.controller
	if c.addHeaders == "" && c.setHeaders == "" {
		return c.headers
	}
	read := func(ref string) []policy.Header {
		namespace, name, _ := strings.Cut(ref, "/")
		headers, found := ing.headerMap(namespace, name, false)
		if ref != "" && !found {
			ing.Findf(source.Warning, source.CodeInvalid, "", "the controller's ConfigMap takes headers from ConfigMap %s, which is not known; create it or correct the name", ref)
		}
		return headers
	}
	more := policy.Headers{Request: read(c.setHeaders), Response: read(c.addHeaders)}
	return slices.Concat(c.headers, asDefaults(early(filterOf(c.placed(a), "add-headers", policy.SetHeaders, more))))
}
