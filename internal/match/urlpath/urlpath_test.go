package urlpath_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/match/urlpath"
)

var normalForms = map[string]string{
	"":                 "/",
	"a":                "/a",
	"/a/b/":            "/a/b/",
	"//a//b":           "//a//b",
	"/a/./b/../c":      "/a/c",
	"/a/b/..":          "/a/",
	"/a/.":             "/a/",
	"/../../a":         "/a",
	"/a//../b":         "/a/b",
	"/a/%2e%2E/b":      "/b",
	"/a/..%2fb":        "/a/..%2Fb",
	"/.../..a/.b":      "/.../..a/.b",
	"/%41%7e%2d":       "/A~-",
	"/%3a:%40@":        "/%3A:%40@",
	"/%28a%29%21":      "/%28a%29%21",
	"/%5Ba%5D%20%2A":   "/%5Ba%5D%20%2A",
	"/(a)['*']":        "/(a)['*']",
	"/a b\\ü":          "/a%20b%5C%C3%BC",
	"/100%/%zz/%2":     "/100%25/%25zz/%252",
	"/%252e%252e/a":    "/%252e%252e/a",
	"/%%32%65%%32%65/": "/%252e%252e/",
}

func TestNormalize(t *testing.T) {
	for path, want := range normalForms {
		assert.Equal(t, want, urlpath.Normalize(path), path)
	}
}

func TestOfIgnoresAStaleRawPath(t *testing.T) {
	assert.Equal(t, "/new", urlpath.Of(&url.URL{Path: "/new", RawPath: "/old%2Fpath"}))
	assert.Equal(t, "/a%2Fb%7B", urlpath.Of(&url.URL{Path: "/a/b{", RawPath: "/a%2Fb{"}))
	assert.Equal(t, "/%2541", urlpath.Of(&url.URL{Path: "/%41"}))
}

func FuzzNormalize(f *testing.F) {
	for path := range normalForms {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		normal := urlpath.Normalize(path)
		require.Equal(t, normal, string(urlpath.Append(nil, path)), "the fast path agrees")
		require.Equal(t, normal, urlpath.Normalize(normal), "normalising again changes nothing")
		segments := strings.Split(normal, "/")
		require.False(t, slices.Contains(segments, ".") || slices.Contains(segments, ".."), normal)

		sent, err := url.ParseRequestURI(normal)
		require.NoError(t, err)
		require.Equal(t, normal, sent.EscapedPath(), "net/http forwards it as it is")
		if got, err := url.ParseRequestURI(path); err == nil && strings.HasPrefix(path, "/") && !strings.Contains(path, "?") {
			require.Equal(t, normal, urlpath.Of(got), "a request and a rule are spelled alike")
		}
	})
}
