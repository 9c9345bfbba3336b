package urlpath

import (
	"net/url"
	"strings"
)

// hazards end a path, or stand for a slash, for some backends.
var hazards = strings.NewReplacer(" ", "%20", "#", "%23", "?", "%3F", `\`, "%5C")

// Spelling returns the path that a target gets for a request to u, whose normal
// path was matched and has become edited. Unless it has changed or has dot
// segments, that is the path as the client spelled it, which a signature may cover.
func Spelling(u *url.URL, matched, edited string) string {
	if edited != matched || u.RawPath == "" && u.Path == matched {
		return edited
	}
	spelled := u.RawPath
	if spelled == "" || !decodesTo(spelled, u.Path) {
		spelled = u.EscapedPath()
	}
	if !strings.HasPrefix(spelled, "/") || HidesDotSegment(spelled) {
		return matched
	}
	return hazards.Replace(spelled)
}
