package nginx

import (
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
)

var prefix = dialect.Nginx.Prefix

// settings are an Ingress's annotations, checked. A canary has only its rules.
type settings struct {
	inherited
	canary *canaryRules
	// dropped is set if ingress-nginx ignores the Ingress, which is kept only to refuse.
	dropped bool

	useRegex         bool
	rewrite, appRoot string
	// redirect answers every request: a Redirect, or a guard in its place.
	redirect       *source.Filter
	fromToWWW      bool
	aliases        []string
	defaultBackend *source.Target
	// session is the name of the affinity cookie.
	session string

	// guards apply to all paths, and logins to those outside no-auth-locations,
	// where withoutLogins takes their place.
	guards, logins, withoutLogins []source.Filter
	hostGuards, tuning            []source.Filter
	guardsByServerSnippet         bool
}

func (ing *ingress) annotations() keys {
	return keys{
		lookup: func(name string) (string, bool) { return ing.Origin.Annotations.Lookup(prefix + name) },
		find: func(severity source.Severity, code source.Code, name, format string, args ...any) {
			ing.notef(severity, code, ing.Field(name), format, args...)
		},
		from: ing.From,
	}
}

// readAnnotations reports false for an Ingress that takes no part in routing.
func (ing *ingress) readAnnotations() bool {
	a := ing.annotations()
	ing.sortAnnotations(a)
	if ing.canary = a.canary(); !ing.admit(a) {
		return false
	}
	if ing.canary != nil {
		for _, name := range dialect.Nginx.Guard {
			if a.text(name) != "" {
				a.find(source.Note, CodeCanary, name, "this has no effect on a canary, whose requests pass the guards of its primary")
			}
		}
		return true
	}
	ing.inherited = ing.controller.with(a)
	ing.useRegex, ing.rewrite, ing.appRoot = a.flag("use-regex", false), a.matching("rewrite-target", pathWithGroups), a.appRoot()
	ing.redirect, ing.fromToWWW, ing.aliases = a.redirect(), a.flag("from-to-www-redirect", false), a.aliases()
	if name := a.text("default-backend"); name != "" {
		ing.caveat(ing.Field("default-backend"), "Service %s/%s stands in for a backend without a ready endpoint, and a Gateway has no such thing; remove the annotation to do without", ing.Origin.Namespace, name)
		if t, ok := ing.firstPort(ing.Origin.Namespace, name, ing.Field("default-backend")); ok && ing.isUp(&t) {
			ing.defaultBackend = &t
		}
	}
	ing.readGuards(a)
	ing.readTuning(a)
	for _, list := range [...][]source.Filter{ing.guards, ing.logins, ing.hostGuards} {
		for i := range list {
			list[i] = list[i].In(ing.Origin.Namespace)
		}
	}
	return true
}

// sortAnnotations marks what the dialect deals with as read, and reports what it
// knowingly leaves out. The kit closes the routes for a guard that stays unread.
func (ing *ingress) sortAnnotations(a keys) {
	for key := range ing.Origin.Annotations.All() {
		name, ours := strings.CutPrefix(key, prefix)
		if k, known := annotationsByName[name]; ours && known && k.Support != refused {
			ing.Annotation(name)
			k.report(a)
		}
	}
}

var (
	boolean = regexp.MustCompile(`^(1|t|T|true|True|TRUE|0|f|F|false|False|FALSE)$`)
	integer = regexp.MustCompile(`^[-+]?\d+$`)
)

// fatalForms has the annotations for which a value of another form makes the
// controller ignore the whole Ingress. Some count only beside another.
var fatalForms = []struct {
	name, beside string
	form         *regexp.Regexp
}{
	{name: "auth-type", form: regexp.MustCompile(`basic|digest`)},
	{"auth-secret-type", "auth-type", regexp.MustCompile(`auth-file|auth-map`)},
	{"auth-realm", "auth-type", regexp.MustCompile(`^[` + plainCharacters + ` ]*$`)},
	{name: "auth-url", form: urlWithVariables},
	{"auth-tls-match-cn", "auth-tls-secret", regexp.MustCompile(`^CN=`)},
	{"auth-tls-pass-certificate-to-upstream", "auth-tls-secret", boolean},
	{name: "permanent-redirect", form: plainURL}, {name: "permanent-redirect-code", form: integer},
	{name: "temporal-redirect", form: plainURL}, {"temporal-redirect-code", "temporal-redirect", integer},
	{name: "from-to-www-redirect", form: boolean}, {name: "relative-redirects", form: boolean},
	{name: "limit-rps", form: integer}, {name: "limit-rpm", form: integer}, {name: "limit-connections", form: integer},
	{name: "custom-http-errors", form: regexp.MustCompile(`^[ ,]*([45]\d\d[ ,]*)*$`)},
	{name: "server-alias", form: serverNames}, {name: "upstream-vhost", form: serverNames},
	{name: "default-backend", form: regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)},
}

// admit reports whether the Ingress keeps its paths. One that the controller ignores
// loses them, unless it restricts access: another route might serve them unguarded.
func (ing *ingress) admit(a keys) bool {
	for _, name := range snippets {
		if a.text(name) != "" && !ing.controller.snippets {
			// It is not known whether the controller runs snippets, unless its ConfigMap says so.
			if ing.dropped = true; ing.controller.ref.Name != "" || ing.canary != nil {
				a.find(source.Error, source.CodeUnsupported, name, "ingress-nginx ignores an Ingress with a snippet, unless its ConfigMap allows them; remove it")
				return ing.canary == nil
			}
		}
	}
	for _, f := range fatalForms {
		if text := a.text(f.name); text != "" && (f.beside == "" || a.text(f.beside) != "") && !f.form.MatchString(text) {
			ing.dropped = true
			if ing.restricts() && ing.canary == nil {
				ing.guards = append(ing.guards, *a.refuse(f.name, "ingress-nginx does not allow this value, and ignores the whole Ingress"))
				return true
			}
			a.find(source.Error, source.CodeInvalid, f.name, "ingress-nginx does not allow the value %q, and ignores the whole Ingress; correct it", text)
			return false
		}
	}
	return true
}

// restricts reports whether a policy object or any annotation asks for a guard.
func (ing *ingress) restricts() bool {
	return ing.cameGuarded || slices.ContainsFunc(dialect.Nginx.Guard, func(name string) bool { return ing.annotations().text(name) != "" })
}

func (a keys) aliases() (aliases []string) {
	const name = "server-alias"
	for _, alias := range a.list(name) {
		if alias = strings.ToLower(alias); validate.Host(alias) == nil {
			aliases = append(aliases, alias)
		} else {
			a.find(source.Warning, source.CodeUnsupported, name, "%q is not served: an alias must be a name or a wildcard such as *.example.com, not a pattern", alias)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(aliases)))
}

// answersUnmatched reports whether the annotations do anything to a request that has no backend.
func (ing *ingress) answersUnmatched() bool {
	return len(ing.guards)+len(ing.logins)+len(ing.errorStatuses) > 0 || ing.redirect != nil || ing.appRoot != "" ||
		strings.Contains(ing.rewrite, "://") ||
		slices.ContainsFunc(ing.tuning, func(f source.Filter) bool { return f.CORS != nil })
}

// addFilters gives a location whose match is set all that it does, under one of its host's names.
func (ing *ingress) addFilters(l *location, name string) {
	logins := ing.logins
	if l.isUnder(ing.controller.openPaths) {
		logins = ing.withoutLogins
	}
	own := slices.Concat(ing.redirects(l, name), ing.guardsOf(l.host), ing.guards, logins)
	if len(l.route.Targets) > 0 || !slices.ContainsFunc(own, func(f source.Filter) bool { return f.Redirect != nil && f.Redirect.FromScheme == "" }) {
		own = slices.Concat(own, ing.errorPages(l), ing.forwarding(l))
	}
	l.route.AddFilters(slices.Concat(own, ing.controller.everyAnswer, ing.tuning)...)
}
