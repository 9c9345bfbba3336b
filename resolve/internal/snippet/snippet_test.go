package snippet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/resolve/internal/snippet"
)

func TestMayGuard(t *testing.T) {
	for text, want := range map[string]bool{
		"": false,
		`add_header Strict-Transport-Security "max-age=60; includeSubDomains" always;`: false,
		"# deny all; return 403;\nexpires 1d; # for a day; no more":                    false,
		"# gzip on; gzip_types text/css\ndeny all;":                                    true,
		`add_header A "#"; deny all;`:                                                  true,
		`add_header A b#c; deny all;`:                                                  true,
		`add_header A it's; deny all; add_header B it's;`:                              true,
		`add_header A "\\"; deny all; add_header B "";`:                                true,
		"location /admin { deny all; }":                                                true,
	} {
		assert.Equal(t, want, snippet.MayGuard(text), text)
	}
}
