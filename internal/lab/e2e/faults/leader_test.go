package faults

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/testing/apisixtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
)

// The leader dies with a write to APISIX and one to the cluster on the wire.
// Both arrive only after its successor has written something newer.
func TestLeaderKilledInTheMiddleOfAWrite(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	command := filepath.Join(t.TempDir(), "routefeed")
	output, err := exec.Command("go", "build", "-C", "../../../..", "-race", "-o", command, "./examples/routefeed").CombinedOutput()
	require.NoError(t, err, "%s", output)
	awaitState := func(resolved bool, pod int) {
		t.Helper()
		s.await(func(c *assert.CollectT) {
			assert.Contains(c, s.apisix.Get(s.upstream("edited"), "nodes"), fmt.Sprintf(`"192.0.2.%d"`, pod))
			route := testcluster.Get[gatewayv1.HTTPRoute](c, s.cluster, s.ns, "watched")
			require.Len(c, route.Status.Parents, 1)
			condition := meta.FindStatusCondition(route.Status.Parents[0].Conditions, "ResolvedRefs")
			require.NotNil(c, condition)
			assert.Equal(c, resolved, condition.Status == "True")
			assert.Equal(c, route.Generation, condition.ObservedGeneration)
		})
	}

	s.apply(httpRoute("watched", "steady"))
	first := s.startReplica(command)
	awaitState(true, 3)
	second := s.startReplica(command)
	s.await(func(c *assert.CollectT) { assert.Positive(c, second.cluster.leaseReads.Load()) })

	first.apisix.hold(s.upstream("edited"))
	first.cluster.hold("httproutes/watched/status")
	s.apply(service("edited", 9) + httpRoute("watched", "missing"))
	s.await(func(c *assert.CollectT) { assert.True(c, first.apisix.holding.Load() && first.cluster.holding.Load()) })
	require.NoError(t, first.Process.Kill())

	t.Log("what changes while nobody leads is caught up on")
	s.change()
	s.apply(httpRoute("watched", "added"))
	awaitState(true, 5)

	t.Log("the dead leader's writes arrive")
	first.apisix.deliver()
	first.cluster.deliver()
	awaitState(true, 5)

	fresh := s.rebuild()
	s.await(func(c *assert.CollectT) { assert.Equal(c, upstreamsOf(fresh.apisix), upstreamsOf(s.apisix)) })
	steadyWrites := strings.Count(strings.Join(s.apisix.Writes(), "\n"), s.upstream("steady"))
	assert.Equal(t, 1, steadyWrites, "the successor leaves alone what is right")
}

// A replica is a process of the command, which reaches each server through a relay.
type replica struct {
	*exec.Cmd
	cluster, apisix *writeRelay
}

func (s *scene) startReplica(command string) *replica {
	config := s.cluster.Config()
	transport, err := rest.TransportFor(config)
	require.NoError(s, err)
	r := &replica{cluster: newWriteRelay(s.T, config.Host, transport), apisix: newWriteRelay(s.T, s.apisix.URL, http.DefaultTransport)}

	r.Cmd = exec.CommandContext(s.Context(), command, "run", "--config", filepath.Join(s.TempDir(), "feed.yaml"))
	require.NoError(s, os.WriteFile(r.Args[3], fmt.Appendf(nil, `
version: 1
sources:
  - {type: kube, name: cluster, config: {kubeconfig: %[1]q, namespaces: [%[2]s], referenceNamespaces: [%[2]s]}}
  - {type: manifest, name: files, config: {paths: [%[3]q]}}
sinks:
  - {type: status, config: {controller: example.com/%[2]s}}
  - {type: apisix, config: {url: %[4]q, keyEnv: KEY, resync: 1s}}
leaderElection: {type: lease, config: {namespace: %[2]s, duration: 8s}}
`, testcluster.Kubeconfig(s, &rest.Config{Host: r.cluster.URL}), s.ns, s.folder, r.apisix.URL), 0o600))
	var output bytes.Buffer
	r.Env, r.Stderr = []string{"KEY=" + apisixtest.Key}, &output
	require.NoError(s, r.Start())
	s.Cleanup(func() {
		assert.ErrorContains(s, r.Wait(), "killed", "it has not ended by itself")
		assert.NotContains(s, output.String(), "DATA RACE")
		s.Log(output.String())
	})
	return r
}

// A writeRelay forwards requests, and can hold writes back until their sender is dead.
type writeRelay struct {
	*httptest.Server
	holding    atomic.Bool
	leaseReads atomic.Int64

	suffix   atomic.Pointer[string]
	released context.Context
	release  context.CancelFunc
	held     sync.WaitGroup
}

func newWriteRelay(t *testing.T, address string, transport http.RoundTripper) *writeRelay {
	server, err := url.Parse(address)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	r := &writeRelay{}
	r.released, r.release = context.WithCancel(t.Context())
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodGet && strings.Contains(req.URL.Path, "/leases/") {
			r.leaseReads.Add(1)
		}
		if suffix := r.suffix.Load(); req.Method == http.MethodGet || suffix == nil || !strings.HasSuffix(req.URL.Path, *suffix) {
			proxy.ServeHTTP(w, req)
			return
		}
		body, err := io.ReadAll(req.Body)
		assert.NoError(t, err)
		late := req.Clone(t.Context())
		late.Body = io.NopCloser(bytes.NewReader(body))
		r.held.Add(1)
		defer r.held.Done()
		r.holding.Store(true)
		<-r.released.Done()
		answer := httptest.NewRecorder()
		proxy.ServeHTTP(answer, late)
		t.Logf("the late %s %s gets the status %d", late.Method, late.URL.Path, answer.Code)
	}))
	t.Cleanup(r.Close)
	return r
}

// hold keeps back the writes to paths with this suffix.
func (r *writeRelay) hold(suffix string) { r.suffix.Store(&suffix) }

// deliver sends the held writes on, and waits for the server's answers.
func (r *writeRelay) deliver() {
	r.release()
	r.held.Wait()
}
