package nginx

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/source"
)

// redirectsFirst is where all the dialect's redirects run: nginx answers preflights,
// then rewrites, and only then checks access.
const redirectsFirst = source.PhaseAddress

// redirects returns those of a location under one of its host's names, and its
// rewrite. A redirect for all requests comes before the one to HTTPS.
func (ing *ingress) redirects(l *location, name string) (filters []source.Filter) {
	switch {
	case l.isCatchAll():
	case ing.redirect != nil:
		filters = append(filters, *ing.redirect)
	case ing.rewrites(l) && (len(l.route.Targets) > 0 || strings.Contains(ing.rewrite, "://")):
		filters = append(filters, ing.rewriteFilter(l, name))
	}
	switch {
	case len(filters) > 0 && filters[0].Redirect != nil:
		// An Ingress must name a backend, so one that no request reaches is often made up.
		for i := range l.route.Targets {
			ing.forgetBackend(&l.route.Targets[i])
		}
		l.route.Targets = nil
	case ing.redirectsToHTTPS(l, name):
		filters = slices.Insert(filters, 0, source.Filter{Redirect: &source.Redirect{
			Status: ing.controller.redirectStatus, Scheme: "https", FromScheme: "http", Before: redirectsFirst,
			ShowPort: ing.portInRedirects, TrimSlash: !ing.keepSlash,
		}})
	}
	return filters
}

func (ing *ingress) redirectsToHTTPS(l *location, name string) bool {
	return !l.isCatchAll() && !l.isUnder(ing.controller.plainPaths) && (ing.forceSSLRedirect || ing.sslRedirect && ing.hasCertificate(l.host, name))
}

// isUnder compares the path as it is written, not a request's.
func (l *location) isUnder(prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(l.path, prefix) })
}

func (a keys) redirect() *source.Filter {
	if text := a.text("temporal-redirect"); text != "" && !strings.HasPrefix(text, "http") {
		a.ignore("temporal-redirect", "%q is ignored, and so are the other redirects: use a URL such as https://example.com/path", text)
		return nil
	}
	temporal := a.redirectTo("temporal-redirect", http.StatusFound, http.StatusTemporaryRedirect)
	permanent := a.redirectTo("permanent-redirect", http.StatusMovedPermanently, http.StatusPermanentRedirect)
	if temporal != nil && permanent != nil {
		a.ignore("permanent-redirect", "it has no effect beside temporal-redirect; remove one of them")
	}
	return cmp.Or(temporal, permanent)
}

func (a keys) redirectTo(name string, status, highest int32) *source.Filter {
	text := a.text(name)
	status = a.number(name+"-code", http.StatusMultipleChoices, highest, status)
	if text == "" {
		return nil
	}
	to, err := parseURL(text)
	if u, pathErr := url.ParseRequestURI(text); text[0] == '/' && pathErr == nil {
		to, err = toPath(u), nil
		to.NoPort = true
	}
	if err != nil {
		return a.refuse(name, "%q cannot be redirected to: %v", text, err)
	}
	to.Status, to.TrimSlash = int(status), !strings.HasSuffix(text, "/")
	return &source.Filter{Redirect: to}
}

// parseURL returns a redirect to just that URL, without a status.
func parseURL(text string) (*source.Redirect, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return nil, errors.New("use a URL such as https://example.com/path")
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16)
	if err != nil {
		return nil, errors.New("the port is out of range")
	}
	to := toPath(u)
	to.Scheme, to.Host, to.Port, to.ShowPort = u.Scheme, u.Hostname(), int32(port), port != 0
	return to, nil
}

func toPath(u *url.URL) *source.Redirect {
	return &source.Redirect{Path: fullPath(u.EscapedPath()), Query: &u.RawQuery, Before: redirectsFirst}
}

func fullPath(path string) *source.PathRewrite {
	return &source.PathRewrite{Type: source.RewriteFull, Value: path}
}

func (a keys) appRoot() string {
	const name = "app-root"
	switch text := a.matching(name, pathWithGroups); {
	case text == "":
	case text[0] != '/':
		a.ignore(name, "%q is ignored: use a path that starts with a slash", text)
	case strings.Contains(text, "$"):
		a.find(source.Warning, source.CodeUnsupported, name, "%q is ignored: nginx variables cannot be modelled here", text)
	default:
		return text
	}
	return ""
}

// offerAppRoot enters a location for its host's app-root.
func (ing *ingress) offerAppRoot(l *location) {
	if ing.appRoot == "" || l.isCatchAll() {
		return
	}
	if ing.self.appRootBy == nil {
		ing.self.appRootBy = map[string]string{}
	}
	if comparePaths(l.path, ing.self.appRootBy[l.host]) < 0 {
		ing.self.appRootBy[l.host] = l.path
	}
	ing.give(hasAppRoot, l.host)
}

// comparePaths gives the order in which ingress-nginx writes its locations.
func comparePaths(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), strings.Compare(b, a)) }

// redirectRoot adds the route for app-root, unless another Ingress has an earlier location.
func (ing *ingress) redirectRoot(host string) {
	if _, offered := ing.self.appRootBy[host]; !offered {
		return
	}
	field, first := ing.Field("app-root"), ing.self
	for _, m := range byAppRoot.List(ing.Object, ing.self.key(hasAppRoot, host)) {
		if m.origin.Ref != ing.Origin.Ref && cmp.Or(comparePaths(m.appRootBy[host], first.appRootBy[host]), compareAge(m, first)) < 0 {
			first = m
		}
	}
	if first.appRoot != ing.appRoot {
		ing.Findf(source.Warning, source.CodeConflict, field,
			"%s sets the app-root of %q to %q, and wins; remove one of the annotations", first.origin.Ref, host, first.appRoot)
	}
	if first != ing.self {
		return
	}
	route := source.IngressValues{Path: "/", PathType: source.PathExact, Field: field}
	if ing.has(hasPatterns, host) {
		route.Rank = &source.Rank{Order: rankAppRoot}
	}
	for _, name := range ing.namesOf(host) {
		ing.addRedirect(route, &source.Redirect{Status: http.StatusFound, Path: fullPath(ing.appRoot), Query: new("")}, host, name)
	}
}

// redirectTwin adds the route from the host with "www." added or taken away,
// unless an older Ingress does or one serves that host.
func (ing *ingress) redirectTwin(host string) {
	if !ing.fromToWWW || host == "" || hostname.IsWildcard(host) {
		return
	}
	twin, hadWWW := strings.CutPrefix(host, "www.")
	if !hadWWW {
		twin = "www." + host
	}
	field := ing.Field("from-to-www-redirect")
	switch ing.claim(hasTwin, host); {
	case ing.has(isServed, twin):
		ing.Findf(source.Note, source.CodeConflict, field, "%q is not redirected to %q, since an Ingress serves it", twin, host)
	case ing.winner(hasTwin, host) == ing.self:
		to := &source.Redirect{Status: ing.controller.redirectStatus, Host: host, NoPort: true, ShowPort: true, TrimSlash: true}
		ing.addRedirect(source.IngressValues{Path: "/", Field: field}, to, twin, twin)
	}
}

func (ing *ingress) addRedirect(route source.IngressValues, to *source.Redirect, host, name string) {
	to.Before = redirectsFirst
	route.Entry, route.TLS, route.Filters = ing.entry, ing.tls, append(slices.Clip(ing.controller.everyAnswer), source.Filter{Redirect: to})
	ing.add(route, host, name)
}
