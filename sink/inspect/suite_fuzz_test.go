package inspect_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/sink/inspect"
)

func FuzzParseSuite(f *testing.F) {
	f.Add("version: 1\ntests:\n- {url: a.test/x, backend: 'web:80', headers: {x-a: no}, gateway: infra/edge}\n")
	f.Add("\ufeffversion: '1'\r\ntests:\r\n- &a {url: 'https://a.test', backends: {web: 90, next: 10}}\r\n- {<<: *a, method: post}\r\n")
	f.Add(`{"version": 1, "tests": [null, {"url": "a.test", "redirect": "/b", "status": "301"}, {"noRoute": true}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		suite, err := inspect.ParseSuite("tests.yaml", []byte(text))
		if assert.NotEqual(t, suite == nil, err == nil); err != nil {
			assert.True(t, strings.HasPrefix(err.Error(), "tests.yaml:"), "the error names the file: %v", err)
		}
	})
}
