package nginx

import (
	"regexp"
	"strings"

	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/source"
)

// A rewrite is a rewrite-target.
type rewrite struct {
	text string
	// path has references to groups in the form ${1}.
	path string
	// to is set if the target is a URL, which nginx redirects to.
	to *source.Redirect
	// refusal takes the place of a target that cannot be modelled.
	refusal *source.Filter
}

var groupReference = regexp.MustCompile(`\$([1-9])|\$\{([1-9])\}`)

func (a annotations) rewrite() *rewrite {
	const name = "rewrite-target"
	r := &rewrite{text: a.Annotation(name)}
	if r.text == "" {
		return nil
	}
	path := r.text
	if scheme, rest, ok := strings.Cut(r.text, "://"); ok && (scheme == "http" || scheme == "https") {
		end := strings.IndexAny(rest+"/", "/?#")
		to, err := parseURL(scheme + "://" + rest[:end])
		if err != nil || strings.Contains(to.Host, "$") {
			r.refusal = a.refuse(name, r.text, "its host is not a plain name")
			return r
		}
		to.Status, to.Query = 302, nil
		r.to, path = to, rest[end:]
	}
	switch {
	case strings.Contains(groupReference.ReplaceAllString(path, ""), "$"):
		r.refusal = a.refuse(name, r.text, "it uses an nginx variable other than $1 to $9")
	case strings.ContainsAny(path, "?#"):
		r.refusal = a.refuse(name, r.text, "it sets more than the path")
	case strings.ContainsFunc(path, func(r rune) bool { return r <= ' ' || r > '~' }):
		r.refusal = a.refuse(name, r.text, "it has a space or a character beyond ASCII")
	default:
		r.path = groupReference.ReplaceAllString(path, "$${${1}${2}}")
	}
	return r
}

// rewrites reports whether the path is rewritten. One that is its own target is not.
func (ing *ingress) rewrites(at place) bool { return ing.rewrite != nil && ing.rewrite.text != at.path }

// rewriteFilter returns the filter for a route whose match is set.
func (ing *ingress) rewriteFilter(route *source.IngressValues) source.Filter {
	r := ing.rewrite
	if r.refusal != nil {
		return *r.refusal
	}
	groups := 0
	if route.PathType == source.PathRegexp {
		re, _ := pattern.Compile(route.Path) // checked by match
		groups = re.NumSubexp()
	}
	path := &source.PathRewrite{Type: source.RewriteFull}
	path.Value = groupReference.ReplaceAllStringFunc(r.path, func(reference string) string {
		if int(reference[2]-'0') <= groups {
			path.Type = source.RewriteGroups
			return reference
		}
		if !route.Default {
			ing.Findf(source.Warning, source.CodeInvalid, route.Field+".path",
				"the path has no group %c for the rewrite-target %q, so that part is always empty", reference[2], r.text)
		}
		return ""
	})
	if r.to == nil {
		return source.Filter{Rewrite: &source.Rewrite{Path: path}}
	}
	to := *r.to
	to.Path = path
	return source.Filter{Redirect: &to}
}
