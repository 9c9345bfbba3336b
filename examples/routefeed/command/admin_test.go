package command_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
)

// adminURL waits until a command has logged its admin address.
func adminURL(t testing.TB, log *output) string {
	t.Helper()
	const pattern = `admin=(\S+)\s`
	log.await(t, pattern)
	return "http://" + regexp.MustCompile(pattern).FindStringSubmatch(log.String())[1]
}

// awaitPage waits until "CODE BODY" has lines that end in each of want.
func awaitPage(t testing.TB, url string, want ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		response, err := http.Get(url)
		require.NoError(c, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(c, err)
		for _, text := range want {
			assert.Contains(c, fmt.Sprintf("%d %s", response.StatusCode, body), text+"\n")
		}
	}, time.Minute, 50*time.Millisecond)
}

func TestAdminShowsAnOptionalSourceThatIsDown(t *testing.T) {
	relay := testcluster.NewRelay(t, testcluster.Shared(t).Config())
	relay.Cut()
	config := tempFile(t, "config.yaml", fmt.Sprintf(`
version: 1
sources:
  - {type: manifest, config: {paths: [%q]}}
  - {type: kube, name: west, optional: true, config: {kubeconfig: %q}}
`, tempFile(t, "shop.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"), testcluster.Kubeconfig(t, relay.Config)))
	admin := adminURL(t, &invokeInBackground(t, "run", "--config", config, "--admin", "127.0.0.1:0").stderr)
	awaitPage(t, admin+"/healthz", "200 ok")
	awaitPage(t, admin+"/readyz", "200 ready", "optional source west is down, and nothing of it is served (see the log)")
	awaitPage(t, admin+"/metrics", `routefeed_source_up{source="west"} 0`, `routefeed_source_up{source="manifest"} 1`)
	relay.Restore()
	awaitPage(t, admin+"/metrics", `routefeed_source_up{source="west"} 1`)
}

func TestAdminAddressIsTaken(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	got := invoke(t, "run", "--config", "../../configs/basic.yaml", "--admin", taken.Addr().String())
	assert.Equal(t, 2, got.code)
	assert.Contains(t, got.stderr, "--admin: listen tcp "+taken.Addr().String())
}
