package group_test

import (
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/resolve/group"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/status"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.NoCRDs)) }

func TestLife(t *testing.T) {
	cluster := writertest.WithCRDs(t, "../../examples/crds/ingressclassparams.yaml")
	a, b := cluster.Namespace(t), cluster.Namespace(t)

	var table *memory.Table
	p := writertest.New(t, cluster, func(config *rest.Config) []routefeed.Option {
		table = memory.New()
		events, err := status.New(config, "ingress.k8s.aws/alb", status.WithRoutes())
		require.NoError(t, err)
		return []routefeed.Option{
			routefeed.Without("httproute", "grpcroute", "attach", "grant", "endpoints"), routefeed.Resolve(group.New()), routefeed.To(table), routefeed.To(events),
		}
	})
	reaches := func(want string) {
		t.Helper()
		writertest.Eventually(t, func(c *assert.CollectT) {
			got := "none"
			if match, ok := table.Lookup(httptest.NewRequest("GET", "http://shop.test/api", nil)); ok {
				got = match.Route.Origin.Name + " in " + match.Route.Entry.Group
			}
			assert.Equal(c, want, got)
		})
		p.Idle()
	}
	warned := func(want ...string) {
		t.Helper()
		writertest.Eventually(t, func(c *assert.CollectT) {
			var events corev1.EventList
			require.NoError(c, cluster.Client.List(t.Context(), "", &events, testcluster.Param("fieldSelector", "type=Warning,reason="+group.ReasonFailedLoad)))
			var got []string
			for _, e := range events.Items {
				got = append(got, e.InvolvedObject.Kind+" "+e.InvolvedObject.Name)
			}
			assert.ElementsMatch(c, want, got)
		})
	}

	t.Log("create")
	cluster.Apply(t, params("{}")+classWithParams+member(a, "broad", "/", name, "g", order, "1")+member(b, "narrow", "/api", name, "g", order, "2"))
	p.Start()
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
	p.Stop()
	p.Writes()
	p.Start()
	reaches("broad in g")
	p.Wrote()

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
