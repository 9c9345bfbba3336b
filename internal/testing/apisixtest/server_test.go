package apisixtest_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/apisixtest"
)

func TestStandInIsStrict(t *testing.T) {
	server := apisixtest.Start(t)
	send := func(method, suffix, body string) int {
		req, err := http.NewRequest(method, server.URL+"/apisix/admin/upstreams"+suffix, strings.NewReader(body))
		require.NoError(t, err)
		req.Header.Set("X-API-KEY", apisixtest.Key)
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		return resp.StatusCode
	}
	assert.Equal(t, 201, send("PUT", "/a", `{"nodes":[]}`))
	assert.Equal(t, 200, send("PUT", "/a", `{"nodes":{"10.0.0.1:80":1}}`))
	for _, member := range []string{
		`"nodes":null`, `"nodes":[{"host":"a"}]`, `"unknown":1`, `"create_time":1`, `"id":"b"`, `"labels":{"a":"b c"}`, `"labels":{"a":""}`,
		`"timeout":{"connect":1}`, `"timeout":{"connect":0,"send":1,"read":1}`, `"retries":-1`, `"type":"chash"`, `"type":"chash","key":"cookie_a"`,
		`"checks":{"passive":{}}`, `"checks":{"active":{"healthy":{"successes":0}}}`, `"checks":{"active":{"healthy":{"interval":1.5}}}`,
		`"checks":{"active":{"healthy":{"http_statuses":[200,200]}}}`, `"pass_host":"rewrite"`,
	} {
		assert.Equal(t, 400, send("PUT", "/a", `{"nodes":[],`+member+`}`), member)
	}
	assert.Equal(t, 400, send("PUT", "/"+strings.Repeat("a", 65), `{"nodes":[]}`))
	assert.Equal(t, 400, send("GET", "?page=1&page_size=501", ""))
	assert.Equal(t, 400, send("PATCH", "/a", `{"checks":{"active":{"host":null}}}`))
	assert.Equal(t, 404, send("PATCH", "/b", `{}`))

	server.SetInUse("a", true)
	assert.Equal(t, 400, send("DELETE", "/a", ""))
	assert.Equal(t, 200, send("DELETE", "/a?force=true", ""))
	assert.Equal(t, 404, send("DELETE", "/b", ""))
	server.SetKey("another")
	assert.Equal(t, 401, send("GET", "", ""))
}
