package apisix_test

import (
	"fmt"
	"log/slog"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/apisixtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/apisix"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

const cartID = "routefeed_test_shop_cart_80"

func key() (string, error) { return apisixtest.Key, nil }

// A rig hands batches to a sink as a feed would.
type rig struct {
	*apisixtest.Server
	t    *testing.T
	sink *apisix.Sink
}

func start(t *testing.T, opts ...apisix.Option) *rig {
	return (&rig{Server: apisixtest.Start(t), t: t}).with(opts...)
}

// with returns another sink for the same server, as after a restart.
func (r *rig) with(opts ...apisix.Option) *rig {
	s, err := apisix.New(r.URL, key, opts...)
	require.NoError(r.t, err)
	return &rig{r.Server, r.t, s}
}

func batch(complete bool, backends ...*source.Backend) *sink.Batch {
	b := &sink.Batch{Complete: complete, Sources: []string{"test"}, Logger: slog.New(slog.DiscardHandler)}
	for _, backend := range backends {
		b.Changes = append(b.Changes, sink.Change{Key: source.KeyOf(backend), New: backend})
	}
	return b
}

func (r *rig) apply(b *sink.Batch) *sink.Batch {
	r.t.Helper()
	require.NoError(r.t, r.sink.Apply(r.t.Context(), b))
	return b
}

func (r *rig) sync(backends ...*source.Backend) *sink.Batch { return r.apply(batch(true, backends...)) }
func (r *rig) put(backends ...*source.Backend) *sink.Batch  { return r.apply(batch(false, backends...)) }

func (r *rig) drop(backend *source.Backend) *sink.Batch {
	b := batch(false)
	b.Changes = []sink.Change{{Key: source.KeyOf(backend), Old: backend}}
	return r.apply(b)
}

// writesOf returns the writes that f causes.
func (r *rig) writesOf(f func()) []string {
	before := len(r.Writes())
	f()
	return r.Writes()[before:]
}

// backend has a ready endpoint at 10.0.0.N:8080 for each host number.
func backend(name string, hosts ...int) *source.Backend {
	b := &source.Backend{BackendID: source.BackendID{Source: "test", Namespace: "shop", Name: name, Port: 80}}
	for _, n := range hosts {
		b.Endpoints = append(b.Endpoints, source.Endpoint{Address: netip.MustParseAddrPort(fmt.Sprintf("10.0.0.%d:8080", n)), Ready: true})
	}
	return b
}

func withPolicy(b *source.Backend, p reach.Policy) *source.Backend {
	reach.Attachment.Set(&b.Attachments, p)
	return b
}

func nodeAt(host int) string {
	return fmt.Sprintf(`[{"host":"10.0.0.%d","port":8080,"weight":100}]`, host)
}
