// Package convert_test has another controller serve what "routefeed convert" writes.
package convert_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/lab/netns"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/sink/convert"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/manifest"
)

const root = "../../../../"

var every = flag.Int("every", 8, "take every Nth portable case")

func TestMain(m *testing.M) {
	if flag.Parse(); !testing.Short() {
		netns.Enter()
		m.Run()
	}
}

type request struct {
	Method, Scheme, Host, Target string
	Headers                      map[string]any
}

// A sample is the output for one input, and requests to send through it.
type sample struct {
	result   *convert.Result
	table    *memory.Table
	requests []request
}

func load(t *testing.T, from manifest.Option, opts ...routefeed.Option) {
	feed, err := routefeed.New(append(opts, routefeed.From(manifest.New(from, manifest.WithPartial())), routefeed.WithLogger(slog.New(slog.DiscardHandler)))...)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	require.NoError(t, feed.Start(ctx))
}

func newSample(t *testing.T, portable bool, requests []request, paths ...string) *sample {
	converter, err := convert.New(convert.Options{GatewayClass: "traefik", Portable: portable, CoreRedirects: true})
	require.NoError(t, err)
	load(t, manifest.WithPaths(paths...), routefeed.Resolve(nginx.New()), routefeed.To(converter))
	s := &sample{table: memory.New(), requests: requests}
	s.result, err = converter.Convert(t.Context())
	require.NoError(t, err)
	if len(s.result.Objects) > 0 {
		load(t, manifest.WithReader("output", bytes.NewReader(s.result.YAML())), routefeed.To(s.table))
	}
	return s
}

var beyond = regexp.MustCompile(`RegularExpression paths|ListenerSet|Isolation|Policy|CORS|GRPC|TLSRoute`)

// fits is false for a case that is not portable, or that would take the hosts of others,
// since Traefik serves all Gateways on one address.
func (s *sample) fits() bool {
	for route := range s.table.Routes() {
		if route.Host == "" {
			return false
		}
	}
	return len(s.result.Objects) > 0 && !slices.ContainsFunc(s.result.Proof.Features, beyond.MatchString) && !bytes.Contains(s.result.YAML(), []byte("ReplaceMe"))
}

func samples(t *testing.T) []*sample {
	var shop []request
	for _, scheme := range []string{"http", "https"} {
		for _, target := range []string{"/", "/cart", "/cart/42?q=1", "/cartx"} {
			shop = append(shop, request{"GET", scheme, "shop.example.com", target, nil}, request{"GET", scheme, "shop.example.com", target, map[string]any{"X-Cart": "next"}})
		}
	}
	for _, target := range []string{"/orders", "/orders/", "/orders/7/items", "/ordersx", "/ORDERS", "/"} {
		shop = append(shop, request{"GET", "http", "api.example.com", target, nil})
	}
	var patterns []request
	for _, target := range []string{"/WebHook/x", "/x/webhook/x", "/admin/webhook/x", "/aDmin/x", "/x/Admin", "/Adminx"} {
		patterns = append(patterns, request{"GET", "http", "patterns.test", target, nil})
	}
	for _, cookie := range []string{"a=1; beta=always", "nobeta=always", "beta=always2"} {
		patterns = append(patterns, request{"GET", "http", "patterns.test", "/", map[string]any{"Cookie": cookie}})
	}
	all := []*sample{
		newSample(t, true, shop, root+"examples/migration/ingresses.yaml", root+"examples/migration/services.yaml"),
		newSample(t, false, patterns, "testdata/patterns.yaml"),
	}
	require.True(t, all[0].fits())
	files, err := filepath.Glob(root + "resolve/nginx/testdata/recorded/[hr]*.yaml")
	require.NoError(t, err)
	portable := 0
	for _, file := range files {
		text, err := os.ReadFile(strings.TrimSuffix(file, "yaml") + "json")
		require.NoError(t, err)
		var requests []request
		require.NoError(t, json.Unmarshal(text, &requests))
		if s := newSample(t, true, requests, file); s.fits() {
			if portable++; portable%*every == 0 {
				all = append(all, s)
			}
		}
	}
	require.Greater(t, len(all), 15)
	return all
}

// install gives each Service a pod that says who it is, and returns their names by address.
func install(t *testing.T, cluster *testcluster.Cluster, all []*sample) map[string]string {
	pods, made, key := map[string]string{}, map[string]bool{}, testcert.New(t, "any")
	once := func(namespace, text string) {
		for _, text := range []string{"{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace + "}}", text} {
			if !made[namespace+text] {
				made[namespace+text] = true
				cluster.ApplyIn(t, namespace, text)
			}
		}
	}
	once("default", "{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: traefik}, spec: {controllerName: traefik.io/gateway-controller}}")
	for _, s := range all {
		for entry := range s.table.Entries() {
			for _, ref := range entry.Listener.Certificates {
				once(ref.Namespace, key.Secret(ref.Name))
			}
		}
		ports := map[string][]string{}
		for route := range s.table.Routes() {
			for _, to := range route.Targets {
				if port := fmt.Sprintf("{name: p%d, port: %[1]d}", to.Port); !slices.Contains(ports[to.Name], port) {
					ports[to.Name] = append(ports[to.Name], port)
				}
			}
		}
		for route := range s.table.Routes() {
			for _, to := range route.Targets {
				if name := to.Namespace + "/" + to.Name; !made[name] {
					address := fmt.Sprintf("10.1.%d.%d", len(pods)/250, 1+len(pods)%250)
					made[name], pods[address] = true, name
					listed := strings.Join(ports[to.Name], ", ")
					once(to.Namespace, fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {clusterIP: None, ports: [%s]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}},
 addressType: IPv4, ports: [%[4]s], endpoints: [{addresses: [%[3]s], conditions: {ready: true}}]}`,
						to.Name, listed, address, portNumber.ReplaceAllString(listed, "port: 8080")))
				}
			}
		}
		for _, o := range s.result.Objects {
			once(o.Namespace, o.YAML)
		}
	}
	return pods
}

func serve(t *testing.T, cluster *testcluster.Cluster, pods map[string]string) {
	netns.AddLocal(t, netip.MustParsePrefix("10.1.0.0/16"))
	l, err := net.Listen("tcp4", ":8080")
	require.NoError(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Pod", pods[r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr).IP.String()]+" "+r.URL.EscapedPath())
	})}
	go func() { _ = server.Serve(l) }()
	t.Cleanup(func() { _ = server.Close() })

	program, err := testcluster.Program("traefik")
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), program, "--global.checknewversion=false", "--global.sendanonymoususage=false",
		"--entrypoints.web.address=127.0.0.1:80", "--entrypoints.websecure.address=127.0.0.1:443", "--providers.kubernetesgateway")
	cmd.Env = []string{"KUBECONFIG=" + testcluster.Kubeconfig(t, cluster.Config())}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // reports the signal
}

var transport = &http.Transport{
	DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
	},
	TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
}

func send(r *http.Request) string {
	resp, err := transport.RoundTrip(r)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = resp.Body.Close() }()
	_, _ = io.Copy(io.Discard, resp.Body)
	return strings.TrimSpace(fmt.Sprint(resp.StatusCode, " ", resp.Header.Get("Location"), resp.Header.Get("X-Pod")))
}

func predict(table *memory.Table, r *http.Request) []string {
	answers := []string{"404"}
	if o := inspect.Follow(table, memory.Scope{}, r); o.Matched {
		answers = nil
		for _, d := range o.Destinations {
			if d.Forwarded != nil && d.Status == 0 {
				answers = append(answers, "200 "+d.Target.Namespace+"/"+d.Target.Name+" "+d.Forwarded.Path)
			} else {
				answers = append(answers, strings.TrimSpace(fmt.Sprint(d.Status, " ", d.Location)))
			}
		}
	}
	return answers
}

// exception explains an answer of Traefik's that is not the predicted one, or returns "".
func exception(r *http.Request, want []string, got string) string {
	repeated := false
	for _, values := range r.Header {
		repeated = repeated || len(values) > 1
	}
	switch {
	case slices.Contains(want, strings.Replace(got, " //", " "+r.URL.Scheme+"://", 1)):
		return "Traefik leaves a scheme that stays out of the location"
	case repeated && strings.HasPrefix(got, "200 "):
		return "Traefik matches any value of a repeated header, which the API leaves open"
	}
	return ""
}

var (
	plainPath  = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*/?(\?.*)?$`)
	portNumber = regexp.MustCompile(`port: \d+`)
	plainHost  = regexp.MustCompile(`^[a-z0-9.-]*[a-z]$`)
)

func TestTraefikServesTheOutputAsPredicted(t *testing.T) {
	all, cluster := samples(t), testcluster.Start(t, testcluster.WithCRDs(testcluster.Standard))
	serve(t, cluster, install(t, cluster, all))
	first, err := http.NewRequest(http.MethodGet, "https://shop.example.com/", nil)
	require.NoError(t, err)
	// Traefik loads all Gateways at once.
	require.Eventually(t, func() bool { return send(first) == "200 shop/storefront /" }, 3*feedtest.Patience, 100*time.Millisecond)
	defer transport.CloseIdleConnections()

	sent, exceptions := 0, map[string]int{}
	for _, s := range all {
		for _, asked := range s.requests {
			if !plainPath.MatchString(asked.Target) || !plainHost.MatchString(asked.Host) {
				continue
			}
			r, err := http.NewRequest(asked.Method, asked.Scheme+"://"+asked.Host+asked.Target, nil)
			require.NoError(t, err)
			for name, value := range asked.Headers {
				r.Header[http.CanonicalHeaderKey(name)] = strings.Split(fmt.Sprint(value), "\n")
			}
			sent++
			if want, got := predict(s.table, r), send(r); !slices.Contains(want, got) {
				why := exception(r, want, got)
				assert.NotEmpty(t, why, "%s %v: predicted %q, got %q", r.URL, r.Header, want, got)
				exceptions[why]++
			}
		}
	}
	t.Logf("%d requests in %d cases; exceptions: %v", sent, len(all), exceptions)
}
