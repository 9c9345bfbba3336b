package policy

import (
	"cmp"
	"regexp"
	"strings"
)

// A Replacement puts To in the place of From.
type Replacement struct {
	From string   `json:"from"`
	To   Template `json:"to"`
}

func (r Replacement) validate(field string) error {
	return cmp.Or(in(field+".from", Literal(r.From).Validate()), in(field+".to", r.To.Validate()))
}

// Addresses in an answer, each with the text before it as the first group.
var (
	refreshURL   = regexp.MustCompile(`(?i)(url=)(.*)`)
	cookieDomain = regexp.MustCompile(`(?i)(;\s*domain\s*=\s*\.?)([^;\s]*)`)
	cookiePath   = regexp.MustCompile(`(?i)(;\s*path\s*=\s*)([^;]*)`)
)

// Mend returns the value of one of an answer's headers, with the replacements made
// that are for its canonical name. It gives expand the text to put in.
func (h Headers) Mend(name, value string, expand func(Template) string) string {
	start := func(r Replacement, text string) string {
		if rest, ok := strings.CutPrefix(text, r.From); ok && r.From != "" {
			return expand(r.To) + rest
		}
		return text
	}
	switch name {
	case "Location":
		next := start(h.Location, value)
		if next != value && strings.HasPrefix(next, "/") {
			next = expand("$scheme://$http_host") + next
		}
		return next
	case "Refresh":
		return within(refreshURL, value, func(address string) string { return start(h.Location, address) })
	case "Set-Cookie":
		value = within(cookiePath, value, func(path string) string { return start(h.CookiePath, path) })
		return within(cookieDomain, value, func(domain string) string {
			if domain != "" && strings.EqualFold(domain, strings.TrimPrefix(h.CookieDomain.From, ".")) {
				return strings.TrimPrefix(expand(h.CookieDomain.To), ".")
			}
			return domain
		})
	}
	return value
}

// Mends reports whether [Headers.Mend] has anything to do.
func (h Headers) Mends() bool { return h.Location.From+h.CookieDomain.From+h.CookiePath.From != "" }

// within changes the second group of the pattern's first match.
func within(re *regexp.Regexp, text string, change func(string) string) string {
	at := re.FindStringSubmatchIndex(text)
	if at == nil {
		return text
	}
	return text[:at[4]] + change(text[at[4]:at[5]]) + text[at[5]:]
}
