package testcluster

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Compact has etcd forget its history. A watch from an earlier version then
// expires, unless the API server answers it from its own cache; turn that off
// for a kind with the flag watch-cache-sizes.
func (c *Cluster) Compact(t testing.TB) {
	t.Helper()
	var status struct{ Header struct{ Revision string } }
	require.NoError(t, json.Unmarshal(c.callEtcd(t, "maintenance/status", "{}"), &status))
	c.callEtcd(t, "kv/compaction", fmt.Sprintf(`{"revision": %q, "physical": true}`, status.Header.Revision))
}

func (c *Cluster) callEtcd(t testing.TB, method, request string) []byte {
	t.Helper()
	response, err := http.Post(c.plane.Etcd.URL.JoinPath("v3", method).String(), "application/json", strings.NewReader(request))
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", answer)
	return answer
}
