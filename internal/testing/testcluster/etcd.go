package testcluster

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func (c *Cluster) startEtcd(path string) error {
	address, err := freeAddress()
	if err != nil {
		return err
	}
	c.etcdURL = "http://" + address
	c.etcd = process{path: path, output: c.log, args: []string{
		"--data-dir=" + filepath.Join(c.dir, "etcd"), "--unsafe-no-fsync", "--listen-peer-urls=http://localhost:0",
		"--listen-client-urls=" + c.etcdURL, "--advertise-client-urls=" + c.etcdURL,
	}}
	return c.etcd.start(func() error {
		response, err := http.Get(c.etcdURL + "/health")
		if err != nil {
			return err
		}
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("etcd's health: %s", response.Status)
		}
		return nil
	})
}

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
	response, err := http.Post(c.etcdURL+"/v3/"+method, "application/json", strings.NewReader(request))
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", answer)
	return answer
}
