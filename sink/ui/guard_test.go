package ui_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink/ui"
)

func TestWhoIsAnswered(t *testing.T) {
	const local, remote = "127.0.0.1:1", "192.0.2.1:1"
	page := ui.New(noStatus, ui.WithHosts("Routes.test", "2001:db8::1"))
	for _, c := range []struct {
		client, host, header, value string
		want                        int
	}{
		{local, "localhost", "", "", 200},
		{local, "LOCALHOST.:80", "", "", 200},
		{local, "127.0.0.1:7878", "Sec-Fetch-Site", "same-origin", 200},
		{"[::1]:1", "[::1]:7878", "", "", 200},
		{remote, "routes.test:443", "X-Forwarded-For", "192.0.2.2", 200},
		{remote, "[2001:db8::1]:80", "", "", 200},
		{local, "rebound.test:7878", "", "", 403},
		{local, "localhost.rebound.test", "", "", 403},
		{local, "127.0.0.1.rebound.test", "", "", 403},
		{local, "0.0.0.0:7878", "", "", 403},
		{local, "", "", "", 403},
		{remote, "localhost", "", "", 403},
		{local, "localhost", "X-Forwarded-For", "192.0.2.2", 403},
		{local, "localhost", "Sec-Fetch-Site", "cross-site", 403},
		{remote, "routes.test", "Sec-Fetch-Site", "same-site", 403},
	} {
		r := localRequest("/api/v1/status")
		r.RemoteAddr, r.Host = c.client, c.host
		r.Header.Set(c.header, c.value)
		assert.Equal(t, c.want, serve(page, r).Code, "%+v", c)
	}

	link := localRequest("/")
	link.Header.Set("Sec-Fetch-Site", "cross-site")
	assert.Equal(t, 200, serve(page, link).Code)
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE", "OPTIONS"} {
		link.Method = method
		assert.Equal(t, 405, serve(page, link).Code, method)
	}
}

func TestAssetsStandAlone(t *testing.T) {
	files, err := os.ReadDir("assets")
	require.NoError(t, err)
	for _, file := range files {
		w := serve(ui.New(noStatus), localRequest("/assets/"+file.Name()))
		require.Equal(t, 200, w.Code, file.Name())
		assert.NotEmpty(t, w.Header().Get("Content-Type"), file.Name())
		assert.Contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'")
		assert.NotContains(t, w.Header().Get("Content-Security-Policy"), "unsafe")
		assert.NotRegexp(t, `(src|href)="(\w+:)?/|@import|url\(`, w.Body.String(), file.Name())
		if filepath.Ext(file.Name()) == ".js" {
			assert.NotRegexp(t, `(inner|outer|Adjacent)HTML|from "[^.]`, w.Body.String(), file.Name())
		}
	}
}
