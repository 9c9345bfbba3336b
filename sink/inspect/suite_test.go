package inspect_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/routefeed/routefeed/sink/inspect"
)

func shop(t *testing.T) *inspect.Inspector {
	return load(t, gateway("edge", plainListener), httpRoute("site", "a.test",
		"matches: [{headers: [{name: Beta, value: 'no'}, {name: V, value: '1.10'}]}], "+toWeb,
		onPath("PathPrefix", "/split", "backendRefs: [{name: web, port: 80, weight: 99}, {name: next, port: 80}, {name: idle, port: 80, weight: 0}]"),
		onPath("PathPrefix", "/old", "filters: [{type: RequestRedirect, requestRedirect: {hostname: b.test}}]"),
		onPath("PathPrefix", "/new", "filters: [{type: URLRewrite, urlRewrite: {hostname: c.test}}], "+toWeb),
		onPath("PathPrefix", "/denied", "backendRefs: [{name: web, namespace: other, port: 80}]")))
}

func run(t *testing.T, in *inspect.Inspector, text string) []inspect.TestResult {
	suite, err := inspect.ParseSuite("tests.yaml", []byte(text))
	require.NoError(t, err, text)
	return in.Test(suite)
}

func TestExpectations(t *testing.T) {
	in := shop(t)
	for test, passes := range map[string]bool{
		"/split, backends: [web, next]":                      true,
		"/split, backends: {web: 0.99, next: 0.01, idle: 0}": true,
		"/split, backends: {web: 98, next: 2}":               false,
		"/split, backends: [web, next, idle]":                false,
		"/split, backend: web":                               false,
		"/old, redirect: 'http://b.test/old', status: 302":   true,
		"/old, redirect: 'http://b.test/old', status: 301":   false,
		"/old, redirect: 'http://b.test/'":                   false,
		"/old, backend: web":                                 false,
		"/new, backend: 'default/web:80', host: c.test":      true,
		"/new, backend: 'web:81'":                            false,
		"/new, backend: other/web":                           false,
		"/new, backend: web, host: a.test":                   false,
		"/new, backend: web, path: /":                        false,
		"/new, noRoute: true":                                false,
		"/new, noRoute: true, gateway: default/inner":        true,
		"/denied, backend: web":                              false,
		"/none, backend: web":                                false,
	} {
		result := run(t, in, "version: 1\ntests: [{url: a.test"+test+"}]")[0]
		assert.Equal(t, passes, result.Passed, test)
		assert.Equal(t, passes, result.Message == "", test)
	}
}

func TestSuitesAsPeopleSaveThem(t *testing.T) {
	const clean = "version: 1\ntests:\n- url: a.test\n  headers: {Beta: no, V: 1.10}\n  backend: web\n- {url: a.test/old, redirect: 'http://b.test/old', status: 302}\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	in := shop(t)
	for name, text := range map[string]string{
		"clean": clean, "UTF-16": utf16, "a mark and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"quoted numbers": strings.NewReplacer("302", "'302'", "version: 1", "version: '1'").Replace(clean),
		"two documents":  strings.Replace(clean, "- {url", "---\nversion: 1\ntests:\n- {url", 1),
		"a merge key":    "version: 1\ntests:\n- &first {url: a.test/new, method: get, backend: web}\n- {<<: *first, url: ' HTTP://A.test/new '}",
		"a JSON stream":  strings.Repeat(`{"version": 1, "tests": [{"url": "a.test/new", "backend": "web"}]}`+"\n", 2),
	} {
		results := run(t, in, text)
		require.Len(t, results, 2, name)
		assert.True(t, results[0].Passed && results[1].Passed, name)
	}
}

func TestBadSuitesNameTheCause(t *testing.T) {
	const start = "version: 1\ntests:\n- "
	for text, want := range map[string]string{
		"":                                                "has no tests",
		"version: 1\ntests: []":                           "has no tests",
		"- url: a.test":                                   ":1: version is missing",
		"version: 2\nsuites: []":                          `reads version 1, not "2"`,
		"apiVersion: v1\nkind: Pod":                       "Kubernetes object",
		start + "{backend: web}":                          ":3: tests[0]: url is missing",
		start + "{url: a.test}":                           "exactly one of",
		start + "a.test":                                  ":3: tests[0]",
		start + "{url: a, bakend: x}":                     "backend",
		start + "{url: 'ftp://a', backend: x}":            "http or https",
		start + "{url: a, backend: x, backends: [y]}":     "exactly one of",
		start + "{url: a, backend: 'x, y'}":               "is not [NAMESPACE/]NAME[:PORT]",
		start + "{url: a, backends: {x: 0}}":              "all weights are 0",
		start + "{url: a, backends: {x: -1}}":             "from 0 up",
		start + "{url: a, backends: {x: most}}":           "tests[0].backends",
		start + "{url: a, redirect: /x}":                  "whole URL",
		start + "{url: a, backend: x, status: 200}":       "needs redirect",
		start + "{url: a, backend: x, gateway: edge}":     "gateway: ",
		start + "{url: a, backend: x, headers: {a b: c}}": "NAME: VALUE",
	} {
		_, err := inspect.ParseSuite("tests.yaml", []byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}
