package status_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed"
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
			require.NoError(c, w.cluster.Client.List(t.Context(), &list, client.InNamespace(w.ns)))
			require.Len(c, list.Items, 1)
			assert.Equal(c, "second", list.Items[0].InvolvedObject.Name)
			assert.Greater(c, list.Items[0].Count, int32(1))
		})
		require.NoError(t, w.cluster.Client.DeleteAllOf(t.Context(), &corev1.Event{}, client.InNamespace(w.ns)))
	}
}

func TestASlipInTheClassesRemovesNoEntry(t *testing.T) {
	w := newWorld(t)
	w.apply(gateway("edge", "$NS"), route("shop", "{name: edge}", "cart"))
	first := w.start(setup{})
	w.awaitParents("shop", "edge: "+fine)
	first.stop()
	r := w.start(setup{feed: []routefeed.Option{routefeed.Resolve(attach.New(attach.WithClasses("egde")))}})
	r.settle(&gatewayv1.HTTPRoute{}, "shop")
	assert.Empty(t, r.writes.Requests())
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
