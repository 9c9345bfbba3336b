package nginx

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/resolve/internal/written"
	"github.com/routefeed/routefeed/source"
)

// A location is a place, with the route that the adapter has made of it.
type location struct {
	place
	route source.IngressValues
	// below narrows a pattern to what follows a slash, and afterBelow takes the rest.
	below, afterBelow bool
}

// takeLocations empties the routes of the Ingress, and returns those of its paths.
func (ing *ingress) takeLocations() (locations []location) {
	for _, route := range ing.Routes {
		switch {
		case !route.Default:
			l := location{place: place{route.Host, written.Path(&route), route.PathType == source.PathExact}, route: route}
			locations = append(locations, l)
			ing.checkAdmission(&l)
		case ing.Spec.DefaultBackend != nil:
			ing.fallback = &route
		}
	}
	ing.Routes = make([]source.IngressValues, 0, len(locations))
	return locations
}

var (
	admittedPath = regexp.MustCompile(`^[[:alnum:]._/-]*$`)
	// barredText looks to the controller like a way out of its configuration.
	barredText = regexp.MustCompile(`_by_lua|/var/run/secrets|/etc/(group|ingress-controller|nginx|passwd|shadow)|(alias|root).*;`)
)

func (ing *ingress) checkAdmission(l *location) {
	if text := barredText.FindString(l.path); text != "" {
		ing.Findf(source.Warning, source.CodeInvalid, l.route.Field+".path", "the webhook of ingress-nginx refuses an Ingress with %q in a path; change it", text)
	}
	if !ing.controller.strictPaths || admittedPath.MatchString(l.path) {
		return
	}
	if p := ing.Path(&l.route); p != nil && p.PathType != nil && *p.PathType != networkingv1.PathTypeImplementationSpecific {
		ing.Findf(source.Warning, source.CodeInvalid, l.route.Field+".pathType",
			"the webhook of ingress-nginx refuses %q with the type %s; use ImplementationSpecific", l.path, *p.PathType)
	}
}

// serveAll adds the routes of an Ingress that is no canary.
func (ing *ingress) serveAll(locations []location) {
	var won, lost []location
	for _, l := range locations {
		if ing.wins(&l, won) {
			won = append(won, l)
		} else {
			lost = append(lost, l)
		}
	}
	won = append(ing.splitRewrites(won), ing.roots(locations)...)
	for _, l := range won {
		if ing.isPattern(&l) {
			ing.give(hasPatterns, l.host)
		}
		ing.offerAppRoot(&l)
	}
	for _, l := range won {
		ing.serve(l, won)
	}
	ing.passThrough(won)
	ing.serveForClass()
	for _, l := range lost {
		ing.concede(l)
	}
	for _, host := range ing.self.hosts {
		ing.redirectRoot(host)
		if slices.ContainsFunc(locations, func(l location) bool { return l.host == host }) {
			ing.redirectTwin(host)
		}
	}
}

func (ing *ingress) wins(l *location, earlier []location) bool {
	return ing.holderOf(l.place) == ing.self && !slices.ContainsFunc(earlier, func(e location) bool { return e.place == l.place }) &&
		(l.place != place{path: "/"} || ing.holder(catchesAll) == nil)
}

// concede leaves a path that is taken to the feed's election, which reports it, if
// that comes out the same way.
func (ing *ingress) concede(l location) {
	first := ing.holderOf(l.place)
	if catchAll := ing.holder(catchesAll); l.place == (place{path: "/"}) && catchAll != nil {
		first = catchAll
	} else if first.origin.Compare(&ing.self.origin) < 0 && !ing.has(hasPatterns, l.host) && (!l.exact || l.path != "/") {
		ing.matchText(&l)
		ing.addFilters(&l, l.host)
		ing.add(l.route, l.host, l.host)
		return
	}
	ing.Findf(source.Warning, source.CodeConflict, l.route.Field, "%s has this host and path too, and ingress-nginx serves that one; remove one of them", first.origin.Ref)
}

// roots returns the "/" that the oldest Ingress of a host implies, with its own
// annotations, where no rule has that path. One that would just answer 404 is left out.
func (ing *ingress) roots(locations []location) (roots []location) {
	if len(ing.Spec.Rules) == 0 && ing.fallback != nil {
		if first := ing.winner(catchesAll); first != ing.self {
			ing.Findf(source.Warning, source.CodeConflict, ing.fallback.Field, "%s is the default backend of all hosts; remove one of them", first.origin.Ref)
			return nil
		}
		return []location{ing.root("", ing.fallback)}
	}
	general := ing.generalFallback()
	for _, host := range ing.self.hosts {
		root := ing.root(host, cmp.Or(ing.fallback, general))
		matters := len(root.route.Targets) > 0 || ing.answersUnmatched() || ing.redirectsToHTTPS(&root, host) ||
			len(ing.guardsOf(host)) > 0 || !slices.ContainsFunc(locations, func(l location) bool { return l.host == host })
		switch {
		case host != "" && (matters || ing.isPattern(&root)) && ing.holderOf(root.place) == nil && ing.winner(isServed, host) == ing.self:
			if matters {
				roots = append(roots, root)
			} else {
				ing.give(hasPatterns, host)
			}
		case ing.fallback == nil:
		case host == "":
			ing.Findf(source.Warning, source.CodeAmbiguous, ing.fallback.Field,
				"ingress-nginx does not use this for the rule without a host; move it to an Ingress without rules to cover all other hosts")
		case ing.holderOf(root.place) == nil:
			ing.Findf(source.Warning, source.CodeConflict, ing.fallback.Field,
				"ingress-nginx takes the default backend of %q from its oldest Ingress, %s; move this there", host, ing.winner(isServed, host).origin.Ref)
		}
	}
	return roots
}

// healthPath is where load balancers check the controller.
const healthPath = "/healthz"

// serveForClass adds the controller's own routes, if this is the oldest Ingress of its class.
func (ing *ingress) serveForClass() {
	if !ing.resolver.hasOwnRoutes() || ing.winner(isInClass) != ing.self {
		return
	}
	if ing.holderIf(len(ing.Spec.Rules) == 0, catchesAll) == nil {
		route := ing.root("", ing.generalFallback()).route
		route.AddFilters(ing.controller.unrouted...)
		ing.add(route, "", "")
	}
	if ing.resolver.defaultServer && ing.holderOf(place{path: healthPath}) == nil {
		ing.Routes = append(ing.Routes, source.IngressValues{Path: healthPath, Entry: ing.entry, FailStatus: http.StatusOK, Decoded: true, Field: "spec"})
	}
}

// root returns the location of a default backend, which may be nil.
func (ing *ingress) root(host string, backend *source.IngressValues) location {
	route := source.IngressValues{Entry: ing.entry, TLS: ing.tls, FailStatus: http.StatusNotFound, Field: "spec.rules"}
	if backend != nil {
		route = backend.Clone()
	}
	route.Host, route.Path, route.PathType, route.Default = host, "/", source.PathPrefix, true
	return location{place: place{host: host, path: "/"}, route: route}
}

// isCatchAll reports whether the location is the default backend of all hosts, to
// which no redirect or rewrite applies.
func (l *location) isCatchAll() bool { return l.route.Default && l.host == "" }

func (ing *ingress) isPattern(l *location) bool {
	return !l.isCatchAll() && (ing.useRegex || ing.rewrites(l))
}

// serve adds the routes of a location that this Ingress has won.
func (ing *ingress) serve(l location, all []location) {
	addsSlash := false
	switch {
	case l.route.Default:
	case ing.has(hasPatterns, l.host):
		if !ing.matchPattern(&l, all) {
			return
		}
	case !ing.isDistinct(&l):
		return
	default:
		ing.matchText(&l)
		bare := strings.TrimSuffix(l.path, "/")
		addsSlash = bare != l.path && bare != "" && ing.holderOf(place{l.host, bare, true}) == nil && ing.holderOf(place{l.host, bare, false}) == nil &&
			(!l.exact || ing.holderOf(place{l.host, l.path, false}) == nil)
	}
	canary := ing.resolveBackend(&l)
	for _, name := range ing.namesOf(l.host) {
		named := l
		named.route = l.route.Clone()
		ing.addFilters(&named, name)
		for _, route := range ing.withCanary(named.route, canary) {
			ing.add(route, l.host, name)
		}
		if addsSlash {
			to := &source.Redirect{Status: http.StatusMovedPermanently, NoPort: !ing.portInRedirects, Path: fullPath(l.route.Path)}
			ing.addRedirect(source.IngressValues{Path: strings.TrimSuffix(l.route.Path, "/"), PathType: source.PathExact, Field: l.route.Field}, to, l.host, name)
		}
	}
}

// isDistinct reports whether a path that is matched as text can get a request.
func (ing *ingress) isDistinct(l *location) bool {
	if l.exact {
		return l.path != "/" || !ing.has(hasAppRoot, l.host)
	}
	if bare, ok := strings.CutSuffix(l.path, "/"); ok && bare != "" {
		// The path without the slash would be the slashed one's otherwise.
		if other := ing.holderOf(place{l.host, bare, false}); other != nil {
			ing.Findf(source.Error, source.CodeConflict, l.route.Field+".path",
				"%s has the prefix %q, which is the same location to nginx, so this path is left out; remove one of them", other.origin.Ref, bare)
			return false
		}
	}
	return true
}

func (ing *ingress) matchText(l *location) {
	l.route.Path = urlpath.Escape(l.path)
	if strings.ContainsAny(l.path, patternCharacters) {
		ing.Findf(source.Warning, source.CodeAmbiguous, l.route.Field+".path",
			"%q looks like a pattern, but is matched as plain text; add the annotation %suse-regex if it is one", l.path, prefix)
	}
}

// add serves a route of a host under one of its names.
func (ing *ingress) add(route source.IngressValues, host, name string) {
	route.Host, route.OwnsHost, route.AnyDepth, route.Decoded = name, name != "", name != host && hostname.IsWildcard(name), true
	route.FailStatus = cmp.Or(route.FailStatus, http.StatusServiceUnavailable)
	if ing.dropped {
		route.FailStatus = http.StatusNotFound
	}
	ing.Routes = append(ing.Routes, route)
}
