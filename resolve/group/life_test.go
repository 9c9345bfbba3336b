package group_test

import (
	"context"
	"log/slog"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/feedtest"
	"github.com/routefeed/routefeed/internal/testcluster"
	"github.com/routefeed/routefeed/resolve/group"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/status"
	"github.com/routefeed/routefeed/source/kube"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.NoCRDs)) }

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, feedtest.Patience, 10*time.Millisecond)
}

func TestLife(t *testing.T) {
	cluster := testcluster.Shared(t)
	crd, err := os.ReadFile("../../examples/crds/ingressclassparams.yaml")
	require.NoError(t, err)
	cluster.Apply(t, string(crd))
	eventually(t, func(c *assert.CollectT) {
		_, err := cluster.Client.RESTMapper().RESTMapping(schema.GroupKind(group.ClassParams.Kind))
		assert.NoError(c, err)
	})
	a, b := cluster.Namespace(t), cluster.Namespace(t)

	var (
		feed  *routefeed.Feed
		table *memory.Table
	)
	build := func(config *rest.Config) {
		table = memory.New()
		events, err := status.New(config, "ingress.k8s.aws/alb", status.WithRoutes())
		require.NoError(t, err)
		feed, err = routefeed.New(routefeed.From(kube.New(config)), routefeed.Without("httproute", "grpcroute", "attach", "grant", "endpoints"),
			routefeed.Resolve(group.New()), routefeed.To(table), routefeed.To(events), routefeed.WithLogger(slog.New(slog.DiscardHandler)))
		require.NoError(t, err)
	}
	build(&rest.Config{})
	user := cluster.User(t, append(kube.New(&rest.Config{}).Permissions(feed.Watches()), feed.Permissions()...)...)
	writes := testcluster.CountWrites(user.Config)
	run := func() (stop func()) {
		build(writes.Config)
		ctx, cancel := context.WithCancel(t.Context())
		require.NoError(t, feed.Start(ctx))
		running := feed
		stop = sync.OnceFunc(func() {
			cancel()
			assert.NoError(t, running.Wait())
		})
		t.Cleanup(stop)
		return stop
	}
	reaches := func(want string) {
		t.Helper()
		eventually(t, func(c *assert.CollectT) {
			got := "none"
			if match, ok := table.Lookup(httptest.NewRequest("GET", "http://shop.test/api", nil)); ok {
				got = match.Route.Origin.Name + " in " + match.Route.Entry.Group
			}
			assert.Equal(c, want, got)
			assert.False(c, slices.ContainsFunc(feed.Status().Sinks, func(s sink.SinkStatus) bool { return !s.Synced || s.Backlog > 0 }))
		})
	}
	warned := func(want ...string) {
		t.Helper()
		eventually(t, func(c *assert.CollectT) {
			var events corev1.EventList
			require.NoError(c, cluster.Client.List(t.Context(), &events, client.MatchingFields{"reason": group.ReasonFailedLoad, "type": corev1.EventTypeWarning}))
			var got []string
			for _, e := range events.Items {
				got = append(got, e.InvolvedObject.Kind+" "+e.InvolvedObject.Name)
			}
			assert.ElementsMatch(c, want, got)
		})
	}

	t.Log("create")
	cluster.Apply(t, params("{}")+classWithParams+member(a, "broad", "/", name, "g", order, "1")+member(b, "narrow", "/api", name, "g", order, "2"))
	stop := run()
	reaches("broad in g")

	t.Log("change the order, then the group")
	cluster.Apply(t, member(b, "narrow", "/api", name, "g", order, "-2"))
	reaches("narrow in g")
	cluster.Apply(t, member(b, "narrow", "/api", name, "h"))
	reaches("narrow in h")

	t.Log("break")
	cluster.Apply(t, member(b, "narrow", "/api", name, "g", order, "first"))
	reaches("broad in g")
	warned("Ingress narrow")

	t.Log("restart, with no writes")
	stop()
	before := writes.Requests()
	run()
	reaches("broad in g")
	assert.Equal(t, before, writes.Requests())

	t.Log("mend")
	cluster.Apply(t, member(b, "narrow", "/api", name, "g"))
	reaches("narrow in g")

	t.Log("the class names the group, and admits a namespace once it is labelled")
	cluster.Apply(t, namespace(a, "{team: shop}"))
	cluster.Apply(t, params("{group: {name: all}, namespaceSelector: {matchLabels: {team: shop}}}"))
	reaches("broad in all")
	cluster.Apply(t, namespace(b, "{team: shop}"))
	reaches("narrow in all")

	t.Log("delete")
	cluster.Delete(t, member(b, "narrow", "/api"))
	reaches("broad in all")
	cluster.Delete(t, member(a, "broad", "/"))
	reaches("none")
}
