// Package traefik holds the adapter for IngressRoutes to the real Traefik. Both
// read one API server, and get the same requests.
package traefik

import (
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
	"github.com/routefeed/routefeed/internal/lab/netns"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
)

var (
	seed     = flag.Uint64("seed", 1, "of the routes and the requests")
	requests = flag.Int("requests", 2000, "how many to compare")
)

const (
	routes       = 120
	loginAddress = "10.1.255.1:8080"
	theirs, ours = "127.0.0.1", "127.0.0.2"
)

func TestMain(m *testing.M) {
	netns.Enter()
	m.Run()
}

func TestRequestsAgreeWithTraefik(t *testing.T) {
	cluster := testcluster.Start(t, testcluster.WithCRDs(testcluster.NoCRDs))
	installCRDs(t, cluster)
	s := &scene{Rand: rand.New(rand.NewPCG(*seed, 0)), priorities: map[int]bool{}}
	for name, spec := range middlewares {
		s.add(`{apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: %s}, spec: %s}`, name, spec)
	}
	for i := range routes {
		s.ingressRoute(i)
	}
	cluster.Apply(t, common+testcert.New(t, "any.test").Secret("certificate")+s.manifests.String())
	startPods(t)
	startProxies(t, testcluster.Kubeconfig(t, cluster.Config()))

	traefik, routefeed := clientOf(t, theirs), clientOf(t, ours)
	differ, statuses, weighed := 0, map[int]int{}, map[string]bool{}
	for range *requests {
		r := s.request()
		want, got := ask(t, traefik, r), ask(t, routefeed, r)
		statuses[want.status]++
		if want.route != "" && want.route == got.route && want.pod != got.pod && !weighed[want.route] {
			weighed[want.route] = true
			assert.InDeltaMapValues(t, shares(t, traefik, r), shares(t, routefeed, r), 0.2, "the shares of %s", r.URL)
		}
		if want.pod, got.pod = "", ""; want != got {
			differ++
			t.Logf("%s %s %v\n  traefik:   %+v\n  routefeed: %+v", r.Method, r.URL, r.Header, want, got)
		}
	}
	t.Logf("%d of %d requests agree; Traefik's statuses: %v; %d splits weighed", *requests-differ, *requests, statuses, len(weighed))
	assert.LessOrEqual(t, differ, *requests/100)
	assert.Greater(t, statuses[http.StatusOK], *requests/4, "too few requests are served to tell anything")
	assert.NotEmpty(t, weighed)
}

// common has the users, whose password is "secret", and the certificate for any host.
const common = `
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: edge}, spec: {controller: example.com/edge}}
---
{apiVersion: v1, kind: Secret, metadata: {name: users}, stringData: {users: "user:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=\n"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: one-user}, type: kubernetes.io/basic-auth, stringData: {username: user, password: secret}}
---
{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: ready}, spec: {tls: {secretName: certificate},
 routes: [{match: 'Path("/ready")', priority: 1000, services: [{name: app-0-1, port: 80}]}]}}`

// installCRDs gives every kind that Traefik waits for one without a schema.
func installCRDs(t *testing.T, cluster *testcluster.Cluster) {
	for kind := range strings.FieldsSeq(`IngressRoute IngressRouteTCP IngressRouteUDP Middleware MiddlewareTCP
		ServersTransport ServersTransportTCP TLSOption TLSStore TraefikService`) {
		cluster.Apply(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %ss.traefik.io},
 spec: {group: traefik.io, scope: Namespaced, names: {kind: %s, plural: %[1]ss}, versions: [{name: v1alpha1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, strings.ToLower(kind), kind))
	}
}

// startPods serves all pods' addresses. Each says what it has been sent.
func startPods(t *testing.T) {
	netns.AddLocal(t, netip.MustParsePrefix("10.1.0.0/16"))
	listener, err := net.Listen("tcp4", ":8080")
	require.NoError(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		local, h := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr), r.Header
		switch user, password, _ := r.BasicAuth(); {
		case local.String() != loginAddress:
			w.Header().Set("X-Pod", "yes")
			fmt.Fprintln(w, local.IP, r.Method, r.Host, r.RequestURI, h["X-Added"], h["X-Team"], h["X-User"], h["Authorization"])
		case password == "secret":
			w.Header().Set("X-User", strings.Join([]string{user, r.Method, h.Get("X-Forwarded-Method"), h.Get("X-Forwarded-Proto"), h.Get("X-Forwarded-Host"), h.Get("X-Forwarded-Uri")}, ","))
		case password == "":
			http.Redirect(w, r, "https://login.test/", http.StatusSeeOther)
		default:
			w.WriteHeader(http.StatusTeapot)
		}
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
}

func startProxies(t *testing.T, kubeconfig string) {
	program, err := testcluster.Program("traefik")
	require.NoError(t, err)
	traefik := exec.CommandContext(t.Context(), program, "--providers.kubernetescrd", "--global.checknewversion=false",
		"--entrypoints.web.address="+theirs+":80", "--entrypoints.websecure.address="+theirs+":443", "--entrypoints.websecure.http.tls=true")
	traefik.Env, traefik.Stdout = []string{"KUBECONFIG=" + kubeconfig}, t.Output()
	require.NoError(t, traefik.Start())
	code := make(chan int)
	go func() {
		args := []string{"proxy", "--kubeconfig", kubeconfig, "--kinds", "ingressroute,ingress", "--controller-name", "example.com/edge", "--address", ours}
		code <- command.Run(t.Context(), plugins.Registry(), args, command.Streams{Out: io.Discard, Err: t.Output()})
	}()
	t.Cleanup(func() {
		_ = traefik.Wait() // it has been killed
		assert.Zero(t, <-code)
	})
	for _, address := range []string{theirs, ours} {
		client := clientOf(t, address)
		writertest.Eventually(t, func(c *assert.CollectT) {
			resp, err := client.Get("https://any.test/ready")
			require.NoError(c, err)
			resp.Body.Close()
			assert.Equal(c, http.StatusOK, resp.StatusCode)
		})
	}
}

func clientOf(t *testing.T, address string) *http.Client {
	client := &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
			DialContext: func(ctx context.Context, network, asked string) (net.Conn, error) {
				return (&net.Dialer{}).DialContext(ctx, network, address+asked[strings.LastIndex(asked, ":"):])
			},
		},
	}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

// An answer has all but the status and the location only from a pod.
type answer struct {
	status                    int
	location                  string
	route, pod, sent, headers string
}

func ask(t *testing.T, client *http.Client, r *http.Request) answer {
	resp, err := client.Do(r)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	h := resp.Header
	a := answer{status: resp.StatusCode, location: h.Get("Location")}
	if a.status == http.StatusOK {
		a.pod, a.sent, _ = strings.Cut(strings.TrimSpace(string(body)), " ")
		a.route = a.pod[:strings.LastIndex(a.pod, ".")]
		a.headers = fmt.Sprint(h["X-Answer"], h["X-Pod"], h["X-Frame-Options"], h["Strict-Transport-Security"])
	}
	return a
}

// shares returns the part of the requests that each of a route's three pods gets.
func shares(t *testing.T, client *http.Client, r *http.Request) map[string]float64 {
	const tries = 200
	all := map[string]float64{"1": 0, "2": 0, "3": 0}
	for range tries {
		a := ask(t, client, r)
		all[strings.TrimPrefix(a.pod, a.route+".")] += 1.0 / tries
	}
	return all
}
