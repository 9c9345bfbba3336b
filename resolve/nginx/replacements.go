package nginx

import (
	"regexp"
	"strings"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// replacements mend the addresses in a backend's redirects and cookies. Each has the
// words of its key.
type replacements struct {
	redirectFrom, redirectTo, cookieDomain, cookiePath string
}

var urlWords = regexp.MustCompile(`^[` + plainCharacters + `,?&= ]*$`)

// with returns the replacements as some keys change them. The controller checks the
// form of an annotation, but not of its ConfigMap.
func (r replacements) with(a keys, checked bool) replacements {
	read := func(name string, words int, fallback string) string {
		text := a.text(name)
		if checked {
			text = a.matching(name, urlWords)
		}
		switch {
		case text == "":
			return fallback
		case text == "off" || text == "default": // which replaces a name that no backend is told
			return ""
		case len(strings.Fields(text)) != words:
			a.ignore(name, "%q is ignored: use %s", text, [...]string{1: "one address", 2: "the old value and the new, apart by a space"}[words])
			return fallback
		case text[0] == '~' || strings.Contains(text, `"`):
			a.find(source.Warning, source.CodeUnsupported, name, "this is skipped: use plain text, not a pattern or quotes")
			return ""
		}
		return text
	}
	return replacements{
		read("proxy-redirect-from", 1, r.redirectFrom), read("proxy-redirect-to", 1, r.redirectTo),
		read("proxy-cookie-domain", 2, r.cookieDomain), read("proxy-cookie-path", 2, r.cookiePath),
	}
}

func (r replacements) filters(a keys) []source.Filter {
	pair := func(text string) policy.Replacement {
		if words := strings.Fields(text); len(words) == 2 {
			return policy.Replacement{From: words[0], To: policy.Template(words[1])}
		}
		return policy.Replacement{}
	}
	h := policy.Headers{Location: pair(r.redirectFrom + " " + r.redirectTo), CookieDomain: pair(r.cookieDomain), CookiePath: pair(r.cookiePath)}
	if !h.Mends() {
		return nil
	}
	return filterOf(a, "proxy-redirect-to", policy.SetHeaders, h)
}
