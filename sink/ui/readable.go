package ui

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/routefeed/routefeed/source"
)

// readableHost returns a host in its own script, or nothing if it is written so already.
func readableHost(host string) string {
	if !strings.Contains(host, "xn--") {
		return ""
	}
	if text, err := idna.ToUnicode(host); err == nil && text != host {
		return text
	}
	return ""
}

// foreignEscapes stand for what is not ASCII. Other escapes, such as %2F, mean more than their character.
var foreignEscapes = regexp.MustCompile(`(%[89A-Fa-f][0-9A-Fa-f])+`)

// readablePath is [readableHost] for a path.
func readablePath(path string) string {
	if !strings.Contains(path, "%") {
		return ""
	}
	text := foreignEscapes.ReplaceAllStringFunc(path, func(escapes string) string {
		if letters, err := url.PathUnescape(escapes); err == nil && utf8.ValidString(letters) {
			return letters
		}
		return escapes
	})
	if text == path {
		return ""
	}
	return text
}

// isOutdated reports whether the route's object or file has a newer version that is not in use.
func (m *model) isOutdated(origin *source.Origin) bool {
	if len(m.outdated) == 0 {
		return false
	}
	// A folder that cannot be listed stands for its files.
	for name := origin.File; name != filepath.Dir(name) && name != ""; name = filepath.Dir(name) {
		if m.outdated[source.Ref{Source: origin.Source, Kind: "File", Name: name}] {
			return true
		}
	}
	return m.outdated[origin.Ref]
}
