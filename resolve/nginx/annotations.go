package nginx

import (
	"strconv"

	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
)

var prefix = dialect.Nginx.Prefix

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

// annotations reads those of one Ingress.
type annotations struct{ *dialect.Ingress }

func (a annotations) read(sslRedirect bool) settings {
	s := settings{canary: a.canary()}
	if s.canary != nil {
		// A canary takes all these from its primary, and often repeats them.
		for _, name := range []string{
			"use-regex", "rewrite-target", "ssl-redirect", "force-ssl-redirect", "app-root", "from-to-www-redirect",
			"permanent-redirect", "permanent-redirect-code", "temporal-redirect", "temporal-redirect-code",
		} {
			a.Annotation(name)
		}
		return s
	}
	s.useRegex, s.rewrite = a.flag("use-regex", false), a.rewrite()
	s.sslRedirect, s.forceSSLRedirect = a.flag("ssl-redirect", sslRedirect), a.flag("force-ssl-redirect", false)
	s.redirect, s.appRoot, s.fromToWWW = a.redirect(), a.appRoot(), a.flag("from-to-www-redirect", false)
	return s
}

func (a annotations) flag(name string, fallback bool) bool {
	text := a.Annotation(name)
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

func (a annotations) number(name string, low, high, fallback int32) int32 {
	text := a.Annotation(name)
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
func (a annotations) ignore(name, format string, args ...any) {
	a.find(source.Warning, source.CodeInvalid, name, format, args...)
}

// refuse reports a value that cannot be modelled, and returns a filter that has
// the requests fail rather than go where they should not.
func (a annotations) refuse(name, value, why string) *source.Filter {
	a.find(source.Error, source.CodeUnsupported, name, "%q cannot be modelled, so requests for this Ingress fail: %s", value, why)
	return &source.Filter{Extension: new(a.From(name))}
}

func (a annotations) find(severity source.Severity, code source.Code, name, format string, args ...any) {
	a.Findf(severity, code, a.Field(name), format, args...)
}
