package nginx

import (
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

const prefix = "nginx.ingress.kubernetes.io/"

var snippets = []string{"configuration-snippet", "server-snippet", "auth-snippet", "stream-snippet"}

// settings are an Ingress's annotations, checked. A canary has only its rules.
type settings struct {
	canary *canaryRules

	useRegex bool
	rewrite  *rewrite
	// redirect answers every request: a Redirect, or an Extension in its place.
	redirect                      *source.Filter
	sslRedirect, forceSSLRedirect bool
	appRoot                       string
	fromToWWW                     bool
}

// annotations reads those of one Ingress, and remembers which.
type annotations struct {
	o        *resolve.Object
	modelled []string
}

func (a *annotations) read(sslRedirect bool) settings {
	s := settings{canary: a.canary()}
	if s.canary != nil {
		// A canary takes all these from its primary, and often repeats them.
		for _, name := range append([]string{
			"use-regex", "rewrite-target", "ssl-redirect", "force-ssl-redirect", "app-root", "from-to-www-redirect",
			"permanent-redirect", "permanent-redirect-code", "temporal-redirect", "temporal-redirect-code",
		}, snippets...) {
			a.text(name)
		}
		return s
	}
	s.useRegex, s.rewrite = a.flag("use-regex", false), a.rewrite()
	s.sslRedirect, s.forceSSLRedirect = a.flag("ssl-redirect", sslRedirect), a.flag("force-ssl-redirect", false)
	s.redirect, s.appRoot, s.fromToWWW = a.redirect(), a.appRoot(), a.flag("from-to-www-redirect", false)
	for _, name := range snippets {
		if a.text(name) != "" {
			a.find(source.Warning, source.CodeUnsupported, name,
				"nginx configuration cannot be modelled, and the routes are served as if it were not there; check by hand what it does to requests")
		}
	}
	return s
}

// text returns an annotation's value, which is empty if it is not set.
func (a *annotations) text(name string) string {
	value, ok := a.o.Origin.Annotations.Lookup(prefix + name)
	if ok {
		a.modelled = append(a.modelled, prefix+name)
	}
	return strings.TrimSpace(value)
}

func (a *annotations) flag(name string, fallback bool) bool {
	text := a.text(name)
	if text == "" {
		return fallback
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		a.ignore(name, "%q is neither true nor false, so %t applies", text, fallback)
		return fallback
	}
	return value
}

func (a *annotations) number(name string, low, high, fallback int32) int32 {
	text := a.text(name)
	if text == "" {
		return fallback
	}
	value, err := strconv.ParseInt(text, 10, 32)
	if err != nil || int32(value) < low || int32(value) > high {
		a.ignore(name, "%q is not a whole number from %d to %d, so %d applies", text, low, high, fallback)
		return fallback
	}
	return int32(value)
}

// ignore reports a value that ingress-nginx cannot use either.
func (a *annotations) ignore(name, format string, args ...any) {
	a.find(source.Warning, source.CodeInvalid, name, format, args...)
}

// refuse reports a value that cannot be modelled, and returns a filter that has
// the requests fail rather than go where they should not.
func (a *annotations) refuse(name, value, why string) *source.Filter {
	a.find(source.Error, source.CodeUnsupported, name, "%q cannot be modelled, so requests for this Ingress fail: %s", value, why)
	return &source.Filter{Extension: &source.Extension{Group: strings.TrimSuffix(prefix, "/"), Kind: "Annotation", Name: name}}
}

func (a *annotations) find(severity source.Severity, code source.Code, name, format string, args ...any) {
	a.o.Findf(severity, code, source.AnnotationField(prefix+name), format, args...)
}
