package status_test

import (
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/sink/status"
)

func TestAWarningThatStillHoldsIsRenewed(t *testing.T) {
	w := newWorld(t)
	w.apply(ingressClass("$NS", w.controller), ingress("first", "$NS", "a.test"), ingress("second", "$NS", "a.test"))
	w.start(setup{status: []status.Option{status.WithEventRenewal(200 * time.Millisecond)}})
	for range 2 { // the second time, it has expired
		w.eventually(func(c *assert.CollectT) {
			var list corev1.EventList
			require.NoError(c, w.cluster.Client.List(t.Context(), w.ns, &list))
			require.Len(c, list.Items, 1)
			assert.Equal(c, "second", list.Items[0].InvolvedObject.Name)
			assert.Greater(c, list.Items[0].Count, int32(1))
		})
		require.NoError(t, w.cluster.Client.DeleteAll(t.Context(), w.ns, &corev1.Event{}))
	}
}

func TestASlipInTheClassesRemovesNoEntry(t *testing.T) {
	w := newWorld(t)
	w.apply(gateway("edge", "$NS"), route("shop", "{name: edge}", "cart"), gatewayAPI("BackendTLSPolicy", "tls",
		"targetRefs: [{group: '', kind: Service, name: cart}], validation: {hostname: cart.test, wellKnownCACertificates: System}"))
	awaitAncestor := func() {
		w.eventually(func(c *assert.CollectT) {
			assert.Len(c, testcluster.Get[gatewayv1.BackendTLSPolicy](c, w.cluster, w.ns, "tls").Status.Ancestors, 1)
		})
	}
	first := w.start(implementing(nil))
	w.awaitParents("shop", "edge: "+fine)
	awaitAncestor()
	first.stop()

	var warned atomic.Bool
	slip := implementing(nil)
	slip.feed = append(slip.feed, routefeed.Resolve(attach.New(attach.WithClasses("egde"))),
		routefeed.WithLogger(slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			warned.CompareAndSwap(false, strings.Contains(a.Value.String(), "correct the classes"))
			return a
		}}))))
	r := w.start(slip)
	r.settle(&gatewayv1.HTTPRoute{}, "shop")
	r.settle(&gatewayv1.BackendTLSPolicy{}, "tls")
	assert.Empty(t, r.writes.Requests())
	awaitAncestor()
	w.eventually(func(c *assert.CollectT) { assert.True(c, warned.Load()) })
}

func TestTwoWritersAtOddsSlowDownAndSaySo(t *testing.T) {
	w := newWorld(t)
	w.apply(ingressClass("$NS", w.controller), ingress("shop", "$NS", "a.test"))
	one := w.start(setup{status: []status.Option{status.WithIngressAddresses("192.0.2.1")}})
	other := w.start(setup{status: []status.Option{status.WithIngressAddresses("192.0.2.2")}})
	w.eventually(func(c *assert.CollectT) {
		assert.Contains(c, one.sink().Error+other.sink().Error, "another writer keeps undoing this")
	})
	assert.Less(t, one.writes.Count()+other.writes.Count(), 60)
}
