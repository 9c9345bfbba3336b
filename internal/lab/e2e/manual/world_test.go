package manual

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/routefeed/routefeed/internal/lab/commandtest"
	"github.com/routefeed/routefeed/internal/lab/netns"
	"github.com/routefeed/routefeed/internal/lab/valkeyserver"
	"github.com/routefeed/routefeed/internal/testing/apisixtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
)

const password = apisixtest.Key

// A world is what the manual takes its reader to have: a cluster with the example
// shop, under several names, and the servers that the example configs name.
type world struct{ env []string }

func newWorld(t *testing.T) *world {
	cluster := testcluster.Start(t, testcluster.WithCRDs(testcluster.Experimental))
	for _, name := range append(must(filepath.Glob(filepath.Join(top, "examples/manifests/*"))), "testdata/cluster.yaml") {
		cluster.Apply(t, string(must(os.ReadFile(name))))
	}
	kubeconfig := testcluster.Kubeconfig(t, cluster.Config())
	contexts := must(clientcmd.LoadFromFile(kubeconfig))
	for _, name := range []string{"east", "west", "prod", "staging"} {
		contexts.Contexts[name] = contexts.Contexts[contexts.CurrentContext]
	}
	require.NoError(t, clientcmd.WriteToFile(*contexts, kubeconfig))

	valkeyserver.Start(t, "--port", "6379", "--requirepass", password)
	serve(t, "127.0.0.1:9180", httputil.NewSingleHostReverseProxy(must(url.Parse(apisixtest.Start(t).URL))))

	// No kubelet starts the activator's functions, so they are up already.
	netns.AddLocal(t, netip.MustParsePrefix("192.0.2.77/32"))
	serve(t, "192.0.2.77:9000", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }))
	for _, service := range []string{"nuclio-hello", "nuclio-hello-next"} {
		cluster.Apply(t, fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice,
 metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}},
 addressType: IPv4, ports: [{name: http, port: 9000}], endpoints: [{addresses: [192.0.2.77]}]}`, service))
	}

	t.Setenv("PATH", os.Getenv("PATH")+":"+filepath.Dir(must(testcluster.Program("kubectl"))))
	env := append(os.Environ(), "KUBECONFIG="+kubeconfig, "KUBERNETES_SERVICE_HOST=", "KUBECACHEDIR="+t.TempDir(), "GOBIN="+t.TempDir(),
		"GITHUB_WORKSPACE=", "no_proxy=*")
	return &world{commandtest.OnPath(t, env)}
}

func serve(t *testing.T, address string, handler http.Handler) {
	server := &httptest.Server{Listener: must(net.Listen("tcp", address)), Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
}

// shell returns one for a page in a folder. An example's page is followed in that
// folder, and any other in a copy of the examples beside the reader's own files.
func (w *world) shell(t *testing.T, folder string) *shell {
	if strings.HasPrefix(folder, "examples/") {
		dir := filepath.Join(top, folder)
		return &shell{env: w.env, dir: dir, module: dir}
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/home")))
	require.NoError(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(top, "examples"))))
	for _, own := range []string{"deploy", "manifests", "chart/templates", "overlays/prod"} {
		require.NoError(t, os.CopyFS(filepath.Join(dir, own), os.DirFS(filepath.Join(top, "examples/manifests"))))
	}
	for own, example := range map[string]string{
		"services.yaml": "services", "ingresses/shop.yaml": "ingresses", "httproutes/shop.yaml": "httproutes", "httproutes/edge.yaml": "gateway",
	} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(own)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, own), must(os.ReadFile(filepath.Join(top, "examples/migration", example+".yaml"))), 0o600))
	}
	return &shell{env: w.env, dir: dir, module: top}
}
