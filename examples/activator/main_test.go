package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.NoCRDs)) }

// A platform runs the example on functions.yaml, and stands in for the
// controllers. The pods' addresses exist only in its dialer.
type platform struct {
	*testing.T
	cluster *testcluster.Cluster
	ns, url string
	pods    sync.Map // a pod's address to its server's
	signal  func()
	ended   func() error
}

const activatorIP = "192.0.2.100"

func start(t *testing.T, pick string) *platform {
	p := &platform{T: t, cluster: testcluster.Shared(t)}
	p.ns = p.cluster.Namespace(t)
	functions, err := os.ReadFile("functions.yaml")
	require.NoError(t, err)
	p.cluster.ApplyIn(t, p.ns, string(functions))
	p.cluster.ApplyIn(t, p.ns, "{apiVersion: v1, kind: Service, metadata: {name: activator}, spec: {ports: [{name: http, port: 8080}]}}")
	for _, service := range []string{"activator", "nuclio-hello", "nuclio-hello-next"} {
		p.point(service, activatorIP) // as Nuclio does at zero replicas
	}
	role, err := os.ReadFile("role.yaml")
	require.NoError(t, err)
	p.cluster.ApplyIn(t, p.ns, string(role))
	account := "system:serviceaccount:" + p.ns + ":activator"
	p.cluster.AwaitRights(t, account, source.Permission{Namespace: p.ns, Resource: "services", Verbs: []string{"list"}})
	config := p.cluster.ConfigFor(t, account)

	s := settings{listen: "127.0.0.1:0", kubeconfig: testcluster.Kubeconfig(t, config), namespace: p.ns, pick: pick, ownService: "activator"}
	ctx, signal := context.WithCancel(t.Context())
	listening, ended := make(chan net.Addr), make(chan error, 1)
	go func() { ended <- run(ctx, s, func(a net.Addr) { listening <- a }, proxy.WithDialer(p.dial)) }()
	p.signal, p.ended = signal, sync.OnceValue(func() error { return <-ended })
	select {
	case address := <-listening:
		p.url = "http://" + address.String()
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() { assert.NoError(t, p.ended()) })
	return p
}

func (p *platform) dial(ctx context.Context, network, address string) (net.Conn, error) {
	server, ok := p.pods.Load(address)
	if !ok {
		return nil, syscall.ECONNREFUSED
	}
	return new(net.Dialer).DialContext(ctx, network, server.(string))
}

func (p *platform) point(service, ip string) {
	p.cluster.ApplyIn(p, p.ns, fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice,
 metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}},
 addressType: IPv4, ports: [{name: http, port: 8080}], endpoints: [{addresses: [%[2]s]}]}`, service, ip))
}

func (p *platform) replicas(t require.TestingT) (counts []int32) {
	for _, name := range []string{"nuclio-hello", "nuclio-hello-next"} {
		counts = append(counts, *testcluster.Get[appsv1.Deployment](t, p.cluster, p.ns, name).Spec.Replicas)
	}
	return counts
}

func (p *platform) awaitBothScaled() {
	require.EventuallyWithT(p, func(c *assert.CollectT) { assert.Equal(c, []int32{1, 1}, p.replicas(c)) }, time.Minute, 10*time.Millisecond)
}

func (p *platform) startPods() {
	for function, ip := range map[string]string{"hello": "192.0.2.1", "hello-next": "192.0.2.2"} {
		pod := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, function) }))
		p.Cleanup(pod.Close)
		p.pods.Store(ip+":8080", pod.Listener.Addr().String())
		p.point("nuclio-"+function, ip)
	}
}

// get returns the answer's body, or what went wrong.
func (p *platform) get(path string) string {
	req, err := http.NewRequestWithContext(p.Context(), http.MethodGet, p.url+path, nil)
	if err != nil {
		return err.Error()
	}
	req.Host = "hello.example.com"
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return err.Error()
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	return string(body)
}

func TestOneRequestWakesACanaryPair(t *testing.T) {
	for pick, share := range map[string]struct{ canary, slack float64 }{
		"weight":  {100, 55}, // over six standard deviations
		"primary": {0, 0},
		"canary":  {500, 0},
	} {
		t.Run(pick, func(t *testing.T) {
			p := start(t, pick)
			assert.Equal(t, "the backend is scaled to zero\n", p.get("/__internal/health"))
			assert.Equal(t, []int32{0, 0}, p.replicas(t))

			first := make(chan string, 1)
			go func() { first <- p.get("/") }()
			p.awaitBothScaled()
			p.startPods()
			counts := map[string]float64{<-first: 1}
			for range 499 {
				counts[p.get("/")]++
			}
			assert.InDelta(t, share.canary, counts["hello-next"], share.slack)
			assert.Equal(t, 500.0, counts["hello"]+counts["hello-next"], counts)
		})
	}
}

func TestAHeldRequestOutlastsTheSignal(t *testing.T) {
	p := start(t, "primary")
	held := make(chan string, 1)
	go func() { held <- p.get("/") }()
	p.awaitBothScaled()
	p.signal()
	p.startPods()
	assert.Equal(t, "hello", <-held)
}

func TestAnUnknownPickIsRefused(t *testing.T) {
	assert.ErrorContains(t, run(t.Context(), settings{pick: "random"}, nil), "use weight, primary or canary")
}
