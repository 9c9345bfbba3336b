// Package snippet tells the pieces of nginx's configuration that cannot keep a request out.
package snippet

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// token matches a comment, a quoted word, the end of a directive, or a word.
	token    = regexp.MustCompile(`#.*|"(\\(?s:.)|[^"\\])*"|'(\\(?s:.)|[^'\\])*'|;|(\\(?s:.)|[^\s;])+`)
	harmless = strings.Fields(`add_header more_set_headers more_clear_headers proxy_hide_header expires charset gzip gzip_types
		server_tokens access_log keepalive_timeout client_header_buffer_size large_client_header_buffers`)
)

// MayGuard is false only for comments, and for directives that shape answers and logs.
func MayGuard(text string) bool {
	starts := true
	for _, word := range token.FindAllString(text, -1) {
		if word[0] == '#' {
			continue
		}
		if starts && word != ";" && !slices.Contains(harmless, word) {
			return true
		}
		starts = word == ";"
	}
	return false
}
