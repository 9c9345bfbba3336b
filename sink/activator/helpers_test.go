package activator_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/labels"
	"github.com/routefeed/routefeed/sink/activator"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
)

var quiet = slog.New(slog.DiscardHandler)

// A rig is an activator on loopback, with a feed and a scaler that counts.
type rig struct {
	*feedtest.Feed
	*activator.Activator
	t       *testing.T
	server  *httptest.Server
	address netip.AddrPort

	mu     sync.Mutex
	calls  map[string]int // by "namespace/name"
	onWake activator.ScalerFunc
}

func newRig(t *testing.T, opts ...activator.Option) *rig {
	r, table := &rig{t: t, calls: map[string]int{}}, memory.New()
	r.Feed = feedtest.Start(t, routefeed.To(table), routefeed.Resolve(labels.New([]string{"function", "canary"}, labels.WithUnlabeled())))
	r.Apply(`
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: example.com/edge}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
 spec: {gatewayClassName: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}}`)
	r.Activator = activator.New(table, activator.ScalerFunc(r.wake), append(opts, activator.WithLogger(quiet))...)
	handler := proxy.New(table, proxy.WithLocator(r.Activator), proxy.WithLogger(quiet))
	t.Cleanup(handler.CloseIdleConnections)
	r.server = httptest.NewServer(handler)
	t.Cleanup(r.server.Close)
	r.address = netip.MustParseAddrPort(r.server.Listener.Addr().String())
	return r
}

func (r *rig) wake(ctx context.Context, w activator.Workload) error {
	assert.Equal(r.t, feedtest.SourceName, w.Source)
	r.mu.Lock()
	r.calls[strings.TrimPrefix(w.Namespace+"/"+w.Name, "default/")]++
	onWake := r.onWake
	r.mu.Unlock()
	if onWake == nil {
		return nil
	}
	return onWake(ctx, w)
}

func (r *rig) scaleWith(f activator.ScalerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onWake = f
}

type calls = map[string]int

// awaitState waits until so many requests are held, and the scaler has had just these calls.
func (r *rig) awaitState(held int, want calls) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(c *assert.CollectT) {
		r.mu.Lock()
		got := maps.Clone(r.calls)
		r.mu.Unlock()
		assert.Equal(c, want, got)
		assert.Equal(c, held, r.Held())
	}, feedtest.Patience, time.Millisecond)
}

// pod starts a server that answers with its name and the request's body.
func (r *rig) pod(name string) netip.AddrPort {
	return r.podOf(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		fmt.Fprint(w, name, string(body))
	})
}

func (r *rig) podOf(h http.HandlerFunc) netip.AddrPort {
	server := httptest.NewServer(h)
	r.t.Cleanup(server.Close)
	return netip.MustParseAddrPort(server.Listener.Addr().String())
}

// service makes a Service, and puts its ready pods in its first slices.
func (r *rig) service(name string, pods ...netip.AddrPort) {
	r.Apply(fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {ports: [{name: web, port: 80}]}}", name))
	for i, pod := range pods {
		r.endpoint(name, i, pod, "ready: true")
	}
}

func (r *rig) endpoint(service string, slice int, pod netip.AddrPort, conditions string) {
	r.Apply(fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s-%[2]d, labels: {kubernetes.io/service-name: %[1]s}},
 addressType: IPv4, ports: [{name: web, port: %[3]d}], endpoints: [{addresses: [%[4]s], conditions: {%[5]s}}]}`, service, slice, pod.Port(), pod.Addr(), conditions))
}

// route replaces the rules of the rig's one HTTPRoute.
func (r *rig) route(rules ...string) {
	r.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: app},
 spec: {parentRefs: [{name: edge}], rules: [{` + strings.Join(rules, "}, {") + `}]}}`)
	require.NotEmpty(r.t, r.Claims(), "%v", r.Findings())
}

// asleep makes Services without pods, each behind the path of its name.
func (r *rig) asleep(names ...string) {
	var rules []string
	for _, name := range names {
		r.service(name)
		rules = append(rules, at("/"+name, "backendRefs: [{name: "+name+", port: 80}]"))
	}
	r.route(rules...)
}

func at(path, rule string) string { return "matches: [{path: {value: " + path + "}}], " + rule }

type answer struct {
	status           int // 0 if there is none
	text, retryAfter string
}

func from(text string) answer { return answer{status: http.StatusOK, text: text} }

// send makes a request in the background.
func (r *rig) send(ctx context.Context, path string, body io.Reader) <-chan answer {
	ctx, cancel := context.WithTimeout(ctx, feedtest.Patience)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.server.URL+path, body)
	require.NoError(r.t, err)
	answered := make(chan answer, 1)
	go func() {
		defer cancel()
		res, err := r.server.Client().Transport.RoundTrip(req)
		if err != nil {
			answered <- answer{text: err.Error()}
			return
		}
		defer res.Body.Close()
		text, _ := io.ReadAll(res.Body)
		answered <- answer{res.StatusCode, string(text), res.Header.Get("Retry-After")}
	}()
	return answered
}

func (r *rig) ask(path string) <-chan answer { return r.send(r.t.Context(), path, nil) }
