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

// challengePath is never redirected to HTTPS, so that certificates can be issued.
const challengePath = "/.well-known/acme-challenge"

// redirectsFirst is where all the dialect's redirects run: nginx rewrites before it
// checks access.
const redirectsFirst = source.PhaseCORS

var toHTTPS = source.Filter{Redirect: &source.Redirect{Status: http.StatusPermanentRedirect, Scheme: "https", FromScheme: "http", Before: redirectsFirst}}

// addFilters adds the redirects and the rewrite of a route whose match is set. A
// redirect for all requests comes before the one to HTTPS.
func (ing *ingress) addFilters(route *source.IngressValues, at place) {
	var filters []source.Filter
	switch {
	case ing.redirect != nil:
		filters = append(filters, *ing.redirect)
	case ing.rewrites(at):
		filters = append(filters, ing.rewriteFilter(route))
	}
	switch {
	case len(filters) > 0 && filters[0].Redirect != nil:
		ing.dropTargets(route)
	case strings.HasPrefix(at.path, challengePath):
	case ing.forceSSLRedirect || ing.sslRedirect && ing.hostHas(at.host, hasTLS):
		filters = slices.Insert(filters, 0, toHTTPS)
	}
	route.Filters = slices.Concat(route.Filters, filters)
}

// dropTargets forgets a backend that no request reaches. An Ingress must name
// one, so it is often made up.
func (ing *ingress) dropTargets(route *source.IngressValues) {
	for _, t := range route.Targets {
		ing.Findings = slices.DeleteFunc(ing.Findings, func(f source.Finding) bool {
			return f.Field == t.Field && (f.Code == source.CodeMissingBackend || f.Code == source.CodeAssumed)
		})
	}
	route.Targets = nil
}

func (a annotations) redirect() *source.Filter {
	temporal := a.redirectTo("temporal-redirect", http.StatusFound, http.StatusTemporaryRedirect)
	permanent := a.redirectTo("permanent-redirect", http.StatusMovedPermanently, http.StatusPermanentRedirect)
	if temporal != nil && permanent != nil {
		a.ignore("permanent-redirect", "it has no effect beside temporal-redirect; remove one of them")
	}
	return cmp.Or(temporal, permanent)
}

func (a annotations) redirectTo(name string, status, highest int32) *source.Filter {
	text := a.Annotation(name)
	status = a.number(name+"-code", http.StatusMultipleChoices, highest, status)
	if text == "" {
		return nil
	}
	fixed, keepsRequest := strings.CutSuffix(text, "$request_uri")
	to, err := parseURL(fixed)
	switch {
	case strings.Contains(fixed, "$") || keepsRequest && err == nil && to.Path.Value+*to.Query != "":
		return a.refuse(name, text, "of nginx's variables, only $request_uri right after the host is known")
	case err != nil:
		a.ignore(name, "%q is ignored: %v", text, err)
		return nil
	case strings.Contains(fixed, "#"):
		return a.refuse(name, text, "it has a fragment")
	case keepsRequest:
		to.Path, to.Query = nil, nil
	}
	to.Status = int(status)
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
	to.Scheme, to.Host, to.Port = u.Scheme, u.Hostname(), int32(port)
	return to, nil
}

func toPath(u *url.URL) *source.Redirect {
	return &source.Redirect{Path: &source.PathRewrite{Type: source.RewriteFull, Value: u.EscapedPath()}, Query: &u.RawQuery, Before: redirectsFirst}
}

func (a annotations) appRoot() string {
	const name = "app-root"
	text := a.Annotation(name)
	switch _, err := url.ParseRequestURI(text); {
	case text == "":
	case err != nil || text[0] != '/':
		a.ignore(name, "%q is ignored: use a path that starts with a slash", text)
	case strings.ContainsAny(text, "$#"):
		a.find(source.Warning, source.CodeUnsupported, name, "%q is ignored: nginx variables and fragments cannot be modelled", text)
	default:
		return text
	}
	return ""
}

// redirectRoot adds the route for app-root, unless an older Ingress does.
func (ing *ingress) redirectRoot(host string) {
	if ing.appRoot == "" {
		return
	}
	field := ing.Field("app-root")
	switch first := ing.oldest(byTrait.List(ing.Object, ing.self.traitKey(host, hasAppRoot))); {
	case first == ing.self:
		u, _ := url.ParseRequestURI(ing.appRoot) // checked as it was read
		to := toPath(u)
		to.Status = http.StatusFound
		ing.addRedirect(source.IngressValues{Host: host, PathType: source.PathExact, Rank: &source.Rank{Order: rankAppRoot}, Field: field}, to)
	case first.appRoot != ing.appRoot:
		ing.Findf(source.Warning, source.CodeConflict, field,
			"%s sets the app-root of %q to %q, and wins; remove one of the annotations", first.origin.Ref, host, first.appRoot)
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
	switch {
	case ing.hostHas(twin, isServed):
		ing.Findf(source.Note, source.CodeConflict, field, "%q is not redirected to %q, since an Ingress serves it", twin, host)
	case ing.oldest(byTrait.List(ing.Object, ing.self.traitKey(host, hasTwin))) == ing.self:
		ing.addRedirect(source.IngressValues{Host: twin, Field: field}, &source.Redirect{Status: http.StatusPermanentRedirect, Host: host, Before: redirectsFirst})
	}
}

func (ing *ingress) addRedirect(route source.IngressValues, to *source.Redirect) {
	route.Path, route.Entry, route.TLS, route.Filters = "/", ing.entry, ing.tls, []source.Filter{{Redirect: to}}
	ing.Routes = append(ing.Routes, route)
}
