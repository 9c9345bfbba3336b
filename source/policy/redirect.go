package policy

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/source"
)

// RedirectURL redirects the requests whose whole URL a pattern changes. It is a
// guard, since those never reach the backend.
var RedirectURL = source.NewGuard[URLRedirect]("redirect-url", source.PhaseAddress)

// A URLRedirect replaces each match of Pattern in "scheme://host:port/path?query",
// as [regexp.Regexp.ReplaceAllString] does.
type URLRedirect struct {
	Pattern     string `json:"pattern"`
	Replacement string `json:"replacement"`
	// Path, if set, rewrites the path first. The request itself keeps its own.
	Path *source.PathRewrite `json:"path,omitempty"`
	// Permanent answers GET with 301 and other methods with 308, not with 302 and 307.
	Permanent bool `json:"permanent,omitempty"`
}

// String implements [fmt.Stringer].
func (u URLRedirect) String() string { return "redirect " + u.Pattern + " to " + u.Replacement }

// Validate implements [source.Validator].
func (u URLRedirect) Validate() error {
	_, err := pattern.Compile(u.Pattern) // which has limits
	return cmp.Or(in("pattern", err), in("replacement", Literal(u.Replacement).Validate()))
}

// Compile returns a function that gives a request's redirect, or the status 0. The
// value must be valid.
func (u URLRedirect) Compile() func(*source.Request) (status int, location string) {
	re, status := regexp.MustCompile(u.Pattern), http.StatusTemporaryRedirect
	if u.Permanent {
		status = http.StatusPermanentRedirect
	}
	return func(r *source.Request) (int, string) {
		asked := r.Scheme + "://" + r.Host + r.URI()
		if u.Path != nil {
			asked = strings.TrimSuffix(r.Scheme+"://"+r.Host+u.Path.Apply(&source.IngressValues{}, r.Path)+"?"+r.Query, "?")
		}
		switch location := re.ReplaceAllString(asked, u.Replacement); {
		case location == asked:
			return 0, ""
		case r.Method == http.MethodGet:
			return StatusForGet(status), location
		default:
			return status, location
		}
	}
}

// Judge implements [source.Judge].
func (u URLRedirect) Judge(r *source.Request) (status int, known bool) {
	status, _ = u.Compile()(r)
	return status, true
}

// StatusForGet returns 301 for 308, and else 302: the older redirects, after which
// a client may change the method.
func StatusForGet(status int) int {
	if status == http.StatusPermanentRedirect {
		return http.StatusMovedPermanently
	}
	return http.StatusFound
}
