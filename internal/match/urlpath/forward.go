package urlpath

import (
	"net/url"
	"strings"
)

// HidesDotSegment reports whether some backend could find "." or ".." in an
// escaped path. Backends decode slashes, take backslashes for slashes, and cut
// parameters off segments.
func HidesDotSegment(path string) bool {
	if strings.Contains(path, "%") {
		var err error
		if path, err = url.PathUnescape(path); err != nil {
			return true
		}
	}
	if !strings.Contains(path, "/.") && !strings.Contains(path, `\.`) {
		return false
	}
	for segment := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '/' || c == '\\' }) {
		if name, _, _ := strings.Cut(segment, ";"); name == "." || name == ".." {
			return true
		}
	}
	return false
}

// Set gives u an escaped path, and reports whether u will be sent with exactly that.
func Set(u *url.URL, path string) bool {
	u.Path, u.RawPath = path, path
	if strings.Contains(path, "%") {
		u.Path, _ = url.PathUnescape(path)
	}
	return u.EscapedPath() == path
}
