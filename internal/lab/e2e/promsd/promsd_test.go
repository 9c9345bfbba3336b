// Package promsd tests the probe targets with a real Prometheus.
package promsd

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/lab/commandtest"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
)

func TestMain(m *testing.M) {
	commandtest.Become()
	m.Run()
}

const root = "../../../../"

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func replace(t *testing.T, text, old, with string) string {
	require.Contains(t, text, old)
	return strings.ReplaceAll(text, old, with)
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, feedtest.Patience, 50*time.Millisecond)
}

// startPrometheus returns the URL of a server that runs until the test ends.
func startPrometheus(t *testing.T, config string) string {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	free.Close()
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file", commandtest.WriteFile(t, "prometheus.yaml", config),
		"--storage.tsdb.path", t.TempDir(), "--web.listen-address", free.Addr().String())
	server.Stderr = log
	require.NoError(t, server.Start(), "`make e2e` installs it")
	t.Cleanup(func() {
		_ = server.Wait() // it is killed
		assert.NotRegexp(t, "(?i)level=error", read(t, log.Name()))
	})
	eventually(t, func(c *assert.CollectT) { assert.Contains(c, read(t, log.Name()), "Server is ready") })
	return "http://" + free.Addr().String()
}

const extra = `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: extra, namespace: other, labels: {app.kubernetes.io/name: extra}}
spec:
  ingressClassName: nginx
  tls: [{hosts: [%[1]s]}]
  rules: [{host: %[1]s, http: {paths: [{path: "/a&b=c", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
`

// The test runs the example config, and the manual's job in both of its forms.
// Prometheus contacts only the exporter, which is a stand-in that fetches nothing.
func TestPrometheusProbesEveryRoutedURL(t *testing.T) {
	if testing.Short() {
		t.Skip("needs prometheus")
	}
	var probed sync.Map
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		probed.Store(r.URL.Query().Get("target"), true)
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintln(w, "probe_success 1")
	}))
	defer exporter.Close()

	file, more := filepath.Join(t.TempDir(), "routes.json"), commandtest.WriteFile(t, "extra.yaml", fmt.Sprintf(extra, "old.test"))
	shop, err := filepath.Abs(root + "examples/manifests")
	require.NoError(t, err)
	config := replace(t, read(t, root+"examples/configs/prometheus.yaml"), "../manifests", fmt.Sprintf("%q, %q", shop, more))
	feed := commandtest.Run(t, replace(t, config, "listen: 127.0.0.1:9091", fmt.Sprintf("listen: 127.0.0.1:0\n      file: %q", file)))
	targetsURL := feed.Await(`http://127\.0\.0\.1:\d+/targets`)

	job := regexp.MustCompile("(?s)scrape_configs:\n(.*?)```").FindStringSubmatch(read(t, root+"docs/plugins/prometheus.md"))[1]
	job = replace(t, job, "127.0.0.1:9115", exporter.Listener.Addr().String())
	const discovery = `http_sd_configs: [{url: "http://127.0.0.1:9091/targets"}]`
	prometheus := startPrometheus(t, "global: {scrape_interval: 500ms}\nscrape_configs:\n"+
		replace(t, job, discovery, fmt.Sprintf("http_sd_configs: [{url: %q, refresh_interval: 200ms}]", targetsURL))+
		replace(t, replace(t, job, discovery, fmt.Sprintf("file_sd_configs: [{files: [%q]}]", file)), "job_name: routes", "job_name: file"))

	expect := func(extraHost string) {
		urls := []string{"http://admin.example.com/", "http://admin.example.com/carts/export", "http://probe.brands.example.com/",
			"http://shop.example.com/", "http://shop.example.com/basket", "http://shop.example.com/cart", "https://" + extraHost + "/a&b=c"}
		eventually(t, func(c *assert.CollectT) {
			page, err := commandtest.Get(prometheus + "/api/v1/targets")
			require.NoError(c, err)
			var answer struct {
				Data struct {
					ActiveTargets []struct {
						Labels, DiscoveredLabels map[string]string
						Health                   string
					}
				}
			}
			require.NoError(c, json.Unmarshal([]byte(strings.TrimPrefix(page, "200 OK")), &answer), page)
			byJob := map[string][]string{}
			for _, target := range answer.Data.ActiveTargets {
				url := target.Labels["instance"]
				byJob[target.Labels["job"]] = append(byJob[target.Labels["job"]], url)
				_, asked := probed.Load(url)
				assert.True(c, asked && target.Health == "up", url)
				if strings.Contains(url, extraHost) {
					assert.Equal(c, "other", target.Labels["namespace"])
					assert.Equal(c, "extra", target.DiscoveredLabels["__meta_routefeed_label_app_kubernetes_io_name"])
				}
			}
			assert.ElementsMatch(c, urls, byJob["routes"])
			assert.ElementsMatch(c, urls, byJob["file"])
		})
	}
	expect("old.test")
	require.NoError(t, os.WriteFile(more, fmt.Appendf(nil, extra, "new.test"), 0o600))
	expect("new.test")
}
