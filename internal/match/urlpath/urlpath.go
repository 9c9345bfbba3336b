// Package urlpath normalises URL paths as RFC 3986 does: unreserved characters
// are decoded, other escapes are upper case, and dot segments are resolved. An
// escaped slash is no separator, and empty segments stay.
package urlpath

import (
	"bytes"
	"net/url"
	"strings"
)

const (
	unreserved = 1 << iota // never escaped
	literal                // may stand in a path as it is
	bare                   // does so in a URL without a RawPath
)

// Marks may stand in a path as they are, but net/url escapes them. In a URL without
// a RawPath they have therefore come escaped.
const Marks = "!'()*[]"

// Delimiters are the other characters whose escapes a normal path keeps apart from them.
const Delimiters = "/$&+,;=:@"

var class = func() (table [256]uint8) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~" {
		table[c] = unreserved | literal | bare
	}
	for _, c := range Delimiters {
		table[c] = literal | bare
	}
	for _, c := range Marks {
		table[c] = literal
	}
	return table
}()

// IsPlain reports whether path is normal and has no escapes, as nearly all do.
// It is false for some normal paths, such as "/.well-known".
func IsPlain(path string) bool { return consistsOf(path, literal) }

// IsBare is [IsPlain] for the path of a URL without a RawPath.
func IsBare(path string) bool { return consistsOf(path, bare) }

func consistsOf(path string, kind uint8) bool {
	if path == "" || path[0] != '/' {
		return false
	}
	for i := 1; i < len(path); i++ {
		if c := path[i]; class[c]&kind == 0 || c == '.' && path[i-1] == '/' {
			return false
		}
	}
	return true
}

// Normalize returns the normal form of an escaped path, which starts with a slash.
func Normalize(path string) string {
	if IsPlain(path) {
		return path
	}
	return string(Append(make([]byte, 0, 128), path))
}

// Append writes the normal form of an escaped path into the empty buffer dst.
func Append(dst []byte, path string) []byte { return appendNormal(dst, path, true, literal) }

// Of returns the normal form of u's path.
func Of(u *url.URL) string {
	if u.RawPath == "" && IsBare(u.Path) {
		return u.Path
	}
	return string(AppendOf(make([]byte, 0, 128), u))
}

// AppendOf writes the normal form of u's path into the empty buffer dst.
func AppendOf(dst []byte, u *url.URL) []byte {
	// Not URL.EscapedPath: given a stray character it falls back to Path, which
	// would turn an escaped slash into a separator.
	if u.RawPath != "" && decodesTo(u.RawPath, u.Path) {
		return appendNormal(dst, u.RawPath, true, literal)
	}
	return appendNormal(dst, u.Path, false, bare)
}

// decodesTo guards against a RawPath that is stale because a handler has
// changed Path.
func decodesTo(raw, path string) bool {
	for ; raw != "" && path != ""; path = path[1:] {
		c, width := decode(raw)
		if c != path[0] {
			return false
		}
		raw = raw[width:]
	}
	return raw == "" && path == ""
}

// appendNormal leaves the characters of the class kept as they stand.
func appendNormal(dst []byte, path string, escaped bool, kept uint8) []byte {
	const hex = "0123456789ABCDEF"
	path = strings.TrimPrefix(path, "/")
	dst = append(dst, '/')
	for path != "" {
		c, width := path[0], 1
		if escaped {
			c, width = decode(path)
		}
		path = path[width:]
		switch {
		case c == '/' && width == 1:
			var resolved bool
			if dst, resolved = resolveDots(dst); !resolved {
				dst = append(dst, '/')
			}
		case class[c]&unreserved != 0, class[c]&kept != 0 && width == 1:
			dst = append(dst, c)
		default:
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		}
	}
	dst, _ = resolveDots(dst)
	return dst
}

// resolveDots resolves a final "." or ".." segment, leaving a final slash.
func resolveDots(path []byte) ([]byte, bool) {
	if rest, ok := bytes.CutSuffix(path, []byte("/..")); ok {
		return path[:max(bytes.LastIndexByte(rest, '/'), 0)+1], true
	}
	if bytes.HasSuffix(path, []byte("/.")) {
		return path[:len(path)-1], true
	}
	return path, false
}

// decode returns the first byte that s stands for, and how many bytes spell
// it. A percent sign that starts no escape stands for itself.
func decode(s string) (c byte, width int) {
	if s[0] == '%' && len(s) >= 3 {
		if hi, lo := unhex(s[1]), unhex(s[2]); hi|lo < 16 {
			return hi<<4 | lo, 3
		}
	}
	return s[0], 1
}

func unhex(c byte) byte {
	switch {
	case c-'0' <= 9:
		return c - '0'
	case c|0x20-'a' <= 5:
		return c | 0x20 - 'a' + 10
	}
	return 0xFF
}

// AppendQueryPart appends a decoded name or value of a query to dst.
func AppendQueryPart(dst []byte, part string) []byte {
	for part != "" {
		c, width := decode(part)
		if part[0] == '+' {
			c = ' '
		}
		dst, part = append(dst, c), part[width:]
	}
	return dst
}
