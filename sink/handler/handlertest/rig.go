package handlertest

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/transcript"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
)

const (
	backendStatus = http.StatusAccepted
	backendBody   = "from the backend"
)

// A rig is a proxy with one route, which has the sample.
type rig struct {
	proxy    *proxy.Proxy
	route    *source.IngressValues
	arrivals atomic.Int64
	log      transcript.Text
	// long has the backend send more than the proxy can pass on in one write.
	long bool
}

func newRig(t *testing.T, s Subject, more ...source.Filter) *rig {
	r := &rig{route: &source.IngressValues{Origin: &source.Origin{Ref: source.Ref{Kind: "Ingress", Namespace: "default", Name: "sample"}}}}
	r.route.Targets = []source.Target{source.ServiceTarget("default", "backend", 80)}
	sample := s.Policy.In("default") // a copy, where it has references
	batch := &sink.Batch{Complete: true}
	put := func(item source.Item) {
		batch.Changes = append(batch.Changes, sink.Change{Key: source.KeyOf(item), New: item})
	}
	serve := func(target *source.Target, h http.Handler) {
		server := httptest.NewServer(h)
		t.Cleanup(server.Close)
		address := netip.MustParseAddrPort(server.Listener.Addr().String())
		put(&source.Backend{BackendID: r.route.Backend(target), Endpoints: []source.Endpoint{{Address: address, Ready: true}}})
	}
	serve(&r.route.Targets[0], http.HandlerFunc(r.answer))
	for i, h := range s.Services {
		serve(&sample.Policy.Services[i], h)
	}
	for i, data := range s.Secrets {
		sample.Policy.Secrets[i].Data = source.NewSecretData(data)
	}
	r.route.AddFilters(append(more, sample)...)
	require.NoError(t, r.route.Normalize())
	put(r.route)

	table := memory.New()
	logger := slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	r.proxy = proxy.New(table, proxy.WithHandlers(s.Handler), proxy.WithLogger(logger))
	t.Cleanup(r.proxy.Close)
	require.NoError(t, table.Apply(t.Context(), batch))
	return r
}

func (r *rig) answer(w http.ResponseWriter, _ *http.Request) {
	r.arrivals.Add(1)
	w.WriteHeader(backendStatus)
	_, _ = io.WriteString(w, backendBody)
	_ = http.NewResponseController(w).Flush()
	if r.long {
		_, _ = w.Write(make([]byte, 1<<20))
	}
}

func (r *rig) send(change func(*http.Request)) *httptest.ResponseRecorder {
	request, recorder := httptest.NewRequest(http.MethodGet, "http://example.com/", nil), httptest.NewRecorder()
	if change != nil {
		change(request)
	}
	r.proxy.ServeHTTP(recorder, request)
	return recorder
}
