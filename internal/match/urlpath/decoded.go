package urlpath

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/routefeed/routefeed/internal/match/pattern"
)

// Decoded returns the normal form of what a normal path is to a server that decodes
// it first and merges its slashes, as nginx does: "/a%2F/b%2B" gives "/a/b+".
func Decoded(path string) string {
	if !MayDecode(path) {
		return path
	}
	path = Unescape(path)
	for strings.Contains(path, "//") {
		path = strings.ReplaceAll(path, "//", "/")
	}
	return Escape(path)
}

// MayDecode reports whether [Decoded] could change a normal path.
func MayDecode(path string) bool { return strings.Contains(path, "%") || strings.Contains(path, "//") }

// Unescape decodes a path. One with a bad escape stays as it is.
func Unescape(path string) string {
	if plain, err := url.PathUnescape(path); err == nil {
		return plain
	}
	return path
}

// Escape returns the normal form of a decoded path.
func Escape(path string) string {
	if IsPlain(path) {
		return path
	}
	return string(appendNormal(make([]byte, 0, 128), path, false, literal))
}

// Quote is [Escape] for a part of a path, whose dots and slashes it leaves alone.
func Quote(text string) string {
	const hex = "0123456789ABCDEF"
	quoted := make([]byte, 0, len(text))
	for _, c := range []byte(text) {
		if class[c]&literal != 0 {
			quoted = append(quoted, c)
		} else {
			quoted = append(quoted, '%', hex[c>>4], hex[c&15])
		}
	}
	return string(quoted)
}

// Sent returns u's path as the client has spelled it.
func Sent(u *url.URL) string {
	if u.RawPath != "" && decodesTo(u.RawPath, u.Path) {
		return u.RawPath
	}
	return u.EscapedPath()
}

// Climbs reports whether an escaped path, once decoded, leads above its root.
func Climbs(path string) bool {
	depth := 0
	for segment := range strings.SplitSeq(Unescape(path), "/") {
		switch segment {
		case "", ".":
		case "..":
			if depth--; depth < 0 {
				return true
			}
		default:
			depth++
		}
	}
	return false
}

// escapeInPattern takes the percent sign with or without a needless backslash.
var escapeInPattern = regexp.MustCompile(`\\?%[0-9A-Fa-f]{2}`)

// DecodedMatch is [Decoded] for a route's path, which may be a regular expression. One
// whose escapes cannot be replaced stays as it is.
func DecodedMatch(path string, isPattern bool) string {
	if !isPattern {
		return Decoded(path)
	}
	decoded := escapeInPattern.ReplaceAllStringFunc(path, func(escape string) string {
		if c, _ := decode(strings.TrimPrefix(escape, `\`)); class[c]&literal != 0 {
			return fmt.Sprintf(`\x%02x`, c)
		}
		return escape
	})
	if _, err := pattern.Compile(decoded); err != nil {
		return path
	}
	return decoded
}
