// Package clusters tests one feed on two real API servers and a folder of files.
package clusters

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/lab/commandtest"
	"github.com/routefeed/routefeed/internal/lab/valkeyserver"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kube"
	"github.com/routefeed/routefeed/source/manifest"
	"github.com/routefeed/routefeed/source/valkey"
)

func TestMain(m *testing.M) {
	commandtest.Become()
	m.Run()
}

func ingress(name, host, service string) string {
	return fmt.Sprintf(`---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: %s, namespace: default}
spec:
  rules: [{host: %s, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: %s, port: {number: 80}}}}]}}]
`, name, host, service)
}

func service(name, address string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s, namespace: default}, spec: {ports: [{name: http, port: 80}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: %[1]s, namespace: default, labels: {kubernetes.io/service-name: %[1]s}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints: [{addresses: [%[2]s]}]
`, name, address)
}

// site gives each source objects of the same names. Nothing dials the address.
func site(name, address string) string {
	return service("web", address) + ingress("own", name+".test", "web") + ingress("shared", "shared.test", "web")
}

// What a request reaches in each source.
var reaches = map[string]string{"east": "east 192.0.2.1:8080", "west": "west 192.0.2.2:8080", "files": "files 192.0.2.3:8080"}

// answer returns the source of the route for a host, and its endpoints.
func answer(table *memory.Table, host string) string {
	req, _ := http.NewRequest(http.MethodGet, "http://"+host, nil)
	match, ok := table.Lookup(req)
	if !ok {
		return ""
	}
	text := match.Route.Origin.Source
	if backend, ok := table.Backend(match.Route.Backend(&match.Route.Targets[0])); ok {
		for _, e := range backend.Endpoints {
			text += " " + e.Address.String()
		}
	}
	return text
}

func await(t *testing.T, table *memory.Table, want map[string]string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		for host, outcome := range want {
			assert.Equal(c, outcome, answer(table, host), host)
		}
	}, feedtest.Patience, 10*time.Millisecond)
}

type world struct {
	clusters map[string]*testcluster.Cluster
	files    string
}

func newWorld(t *testing.T) *world {
	if testing.Short() {
		t.Skip("needs kube-apiserver, etcd and valkey-server")
	}
	var started [2]*testcluster.Cluster
	var errs [2]error
	var starting sync.WaitGroup
	for i := range started {
		starting.Go(func() {
			if started[i], errs[i] = testcluster.Launch(); errs[i] == nil {
				t.Cleanup(started[i].Stop)
			}
		})
	}
	starting.Wait()
	require.Equal(t, [2]error{}, errs)
	east, west := started[0], started[1]
	w := &world{clusters: map[string]*testcluster.Cluster{"east": east, "west": west}}
	w.files = commandtest.WriteFile(t, "site.yaml", site("files", "192.0.2.3")+ingress("stray", "stray.test", "only-east"))

	west.Apply(t, site("west", "192.0.2.2"))
	// By name east would win, so age must decide. Timestamps are whole seconds.
	var first networkingv1.Ingress
	require.NoError(t, west.Client.Get(t.Context(), "default", "shared", &first))
	time.Sleep(time.Until(first.CreationTimestamp.Add(time.Second)))
	east.Apply(t, site("east", "192.0.2.1")+service("only-east", "192.0.2.9"))
	return w
}

func everywhere() map[string]string {
	return map[string]string{
		"east.test": reaches["east"], "west.test": reaches["west"], "files.test": reaches["files"],
		"shared.test": reaches["west"],
		"stray.test":  "files", // a file's route does not find a cluster's Service
	}
}

func TestTwoClustersAndFiles(t *testing.T) {
	w := newWorld(t)
	t.Run("any order gives the same table", w.anyOrder)
	t.Run("west is down at the start", w.outage)
}

func (w *world) anyOrder(t *testing.T) {
	var first []string
	for _, order := range [][]string{{"east", "west", "files"}, {"files", "west", "east"}, {"west", "files", "east"}} {
		t.Run(strings.Join(order, ","), func(t *testing.T) {
			table := memory.New()
			options := []routefeed.Option{routefeed.To(table)}
			var gates []chan struct{}
			for _, name := range order {
				var from source.Source = manifest.New(manifest.WithPaths(w.files))
				if cluster := w.clusters[name]; cluster != nil {
					from = kube.New(cluster.Config())
				}
				gates = append(gates, make(chan struct{}))
				options = append(options, routefeed.From(feedtest.Gated(from, gates[len(gates)-1]), routefeed.Named(name), routefeed.Optional()))
			}
			feedtest.Run(t, options...)
			for i, name := range order {
				close(gates[i])
				winner := "files"
				for _, cluster := range []string{"east", "west"} {
					if slices.Contains(order[:i+1], cluster) {
						winner = cluster
					}
				}
				await(t, table, map[string]string{name + ".test": reaches[name], "shared.test": reaches[winner]})
			}
			await(t, table, everywhere())
			if first == nil {
				first = feedtest.Dump(table)
			}
			assert.Equal(t, first, feedtest.Dump(table))
		})
	}
}

func writeKubeconfig(t *testing.T, contexts map[string]*rest.Config) string {
	merged := clientcmdapi.NewConfig()
	for name, config := range contexts {
		one, err := clientcmd.LoadFromFile(testcluster.Kubeconfig(t, config))
		require.NoError(t, err)
		merged.Clusters[name], merged.AuthInfos[name] = one.Clusters["test"], one.AuthInfos["test"]
		merged.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(*merged, path))
	return path
}

// outage runs the example config.
func (w *world) outage(t *testing.T) {
	east, west := w.clusters["east"], w.clusters["west"]
	server, toWest := valkeyserver.Start(t), testcluster.NewRelay(t, west.Config())
	_, err := server.Do("ACL", "SETUSER", "default", "nopass") // which takes any password
	require.NoError(t, err)
	t.Setenv("VALKEY_PASSWORD", "any")
	t.Setenv("KUBECONFIG", writeKubeconfig(t, map[string]*rest.Config{"east": east.Config(), "west": toWest.Config}))
	example, err := os.ReadFile("../../../../examples/configs/clusters.yaml")
	require.NoError(t, err)
	require.Contains(t, string(example), "url: valkey://127.0.0.1:6379")
	config := strings.NewReplacer("valkey://127.0.0.1:6379", server.URL()+"\n      user: default", "../manifests", w.files).Replace(string(example))
	newReader := func() *memory.Table {
		from, err := valkey.New(server.URL())
		require.NoError(t, err)
		table := memory.New()
		feedtest.Run(t, routefeed.From(from), routefeed.To(table))
		return table
	}
	storedOfWest := func() (fields []string) {
		all, err := redis.Strings(server.Do("HKEYS", "routefeed:{default}:state"))
		require.NoError(t, err)
		return slices.DeleteFunc(all, func(field string) bool { return !strings.HasPrefix(field, "object:west|") })
	}

	first, want := commandtest.Run(t, config), everywhere()
	reader := newReader()
	await(t, reader, want)
	first.Await(`shared.test/ is also claimed by Ingress default/shared in source west, which wins by age`)
	first.Stop()
	stored := storedOfWest()
	require.Subset(t, stored, []string{"object:west|networking.k8s.io|Ingress|default|shared", "object:west||Service|default|web"})

	toWest.Cut()
	west.Delete(t, ingress("shared", "shared.test", "web"))
	west.Apply(t, ingress("new", "new.test", "web"))
	east.Delete(t, ingress("own", "east.test", "web"))
	second := commandtest.Run(t, config)
	second.AwaitPage("/readyz", "^200", "optional source west is down, and nothing of it is served")
	second.AwaitPage("/metrics", `routefeed_source_up{source="east"} 1`, `routefeed_source_up{source="files"} 1`,
		`routefeed_source_up{source="west"} 0`, `routefeed_source_synced{source="west"} 0`)
	want["east.test"], want["new.test"] = "", ""
	await(t, reader, want)
	await(t, newReader(), want)
	assert.ElementsMatch(t, stored, storedOfWest())

	toWest.Restore()
	want["shared.test"], want["new.test"] = reaches["east"], reaches["west"]
	await(t, reader, want)
	second.AwaitPage("/readyz", "^200 OK\nready\n$")
	second.AwaitPage("/metrics", `routefeed_source_up{source="west"} 1`)

	toWest.Cut()
	second.AwaitPage("/readyz", "^200", "source west is down, and its last state is served")
	await(t, newReader(), want)
}
