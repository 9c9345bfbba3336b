package command_test

import (
	"io"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// awaitAnswer asks a server on loopback for a page under a host name, if one is given.
func awaitAnswer(t *testing.T, url, host string, code int, want string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		require.NoError(c, err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		require.NoError(c, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(c, err)
		assert.Equal(c, code, response.StatusCode)
		assert.Contains(c, string(body), want)
	}, time.Minute, 20*time.Millisecond)
}

func TestUI(t *testing.T) {
	const address = `http://127\.0\.0\.1:\d+/`
	out := &invokeInBackground(t, "ui", "-f", shopManifests, "--listen", "127.0.0.1:0").stdout
	out.await(t, address)
	page := regexp.MustCompile(address).FindString(out.String())
	awaitAnswer(t, page, "", 200, "<title>routefeed</title>")
	awaitAnswer(t, page+"api/v1/explain?url=shop.example.com/cart/42", "", 200, `"forwarded":"shop.example.com/v2/carts/42"`)
	awaitAnswer(t, page, "routes.test", 403, "--ui-host")
}

func TestUIOnTheAdminAddress(t *testing.T) {
	for _, args := range [][]string{{"run", "--config", "../../configs/basic.yaml"}, {"proxy", "-f", shopManifests, "--listen", "127.0.0.1:0"}} {
		admin := adminURL(t, &invokeInBackground(t, append(args, "--admin", "127.0.0.1:0", "--ui-host", "Routes.test")...).stderr)
		awaitAnswer(t, admin+"/api/v1/routes?q=basket", "routes.test", 200, `"total":1,`)
		awaitAnswer(t, admin+"/api/v1/routes", "other.test", 403, "only on localhost")
		awaitAnswer(t, admin+"/readyz", "other.test", 200, "ready")
	}
}

func TestUIMistakes(t *testing.T) {
	for want, args := range map[string][]string{
		"--listen is empty":                       {"ui", "--listen="},
		"--listen: listen tcp":                    {"ui", "-f", shopManifests, "--listen", "7878"},
		"without a scheme, a port or a wildcard":  {"ui", "--ui-host", "http://routes.test"},
		"missing.yaml":                            {"ui", "-f", "missing.yaml", "--listen", "127.0.0.1:0"},
		"--ui-host has no effect without --admin": {"run", "--config", "../../configs/basic.yaml", "--ui-host", "routes.test"},
	} {
		got := invoke(t, args...)
		assert.Equal(t, 2, got.code, want)
		assert.Contains(t, got.stderr, want)
	}
}
