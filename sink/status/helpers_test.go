package status_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/status"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kube"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// A world is one test's namespace, with a class and a controller name of its own.
type world struct {
	*testing.T
	cluster        *testcluster.Cluster
	ns, controller string
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{T: t, cluster: testcluster.Shared(t)}
	w.ns = w.cluster.Namespace(t)
	w.controller = "example.com/" + w.ns
	w.apply(class("$NS", w.controller), service("cart"))
	return w
}

func (w *world) expand(documents []string) string {
	return strings.ReplaceAll(strings.Join(documents, "\n---\n"), "$NS", w.ns)
}

func (w *world) apply(documents ...string)  { w.cluster.ApplyIn(w.T, w.ns, w.expand(documents)) }
func (w *world) delete(documents ...string) { w.cluster.DeleteIn(w.T, w.ns, w.expand(documents)) }

func object(apiVersion, kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: {%s}", apiVersion, kind, name, spec)
}

func gatewayAPI(kind, name, spec string) string {
	return object("gateway.networking.k8s.io/v1", kind, name, spec)
}

func class(name, controller string) string {
	return gatewayAPI("GatewayClass", name, "controllerName: "+controller)
}

func service(name string) string {
	return object("v1", "Service", name, "clusterIP: None, ports: [{name: http, port: 80}]")
}

func gateway(name, class string) string {
	return gatewayAPI("Gateway", name, "gatewayClassName: "+class+", listeners: [{name: http, port: 80, protocol: HTTP}]")
}

func route(name, parents, backend string) string {
	return gatewayAPI("HTTPRoute", name, fmt.Sprintf("parentRefs: [%s], hostnames: [%s.example.com], rules: [{backendRefs: [{name: %s, port: 80}]}]", parents, name, backend))
}

// A replica is a running feed whose status sink has just the rights that it declares.
type replica struct {
	w       *world
	feed    *routefeed.Feed
	user    *testcluster.User
	writes  *testcluster.Writes
	reads   atomic.Int64
	reports *feedtest.Recorder
	stop    func()
	// beforeWrite, if set, runs before each write is sent.
	beforeWrite atomic.Pointer[func()]
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// A setup departs from a standard feed with a plain status sink.
type setup struct {
	controller string
	status     []status.Option
	kube       []kube.Option
	feed       []routefeed.Option
}

func (w *world) start(s setup) *replica {
	if s.controller == "" {
		s.controller = w.controller
	}
	unconnected, err := status.New(&rest.Config{}, s.controller, s.status...)
	require.NoError(w, err)
	r := &replica{w: w, user: w.cluster.User(w.T, unconnected.Needs().Permissions...), reports: feedtest.NewRecorder(sink.Reporter(nil).Needs())}
	r.writes = testcluster.CountWrites(r.user.Config)
	r.writes.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if req.Method == http.MethodGet {
				r.reads.Add(1)
			} else if hook := r.beforeWrite.Load(); hook != nil {
				(*hook)()
			}
			return next.RoundTrip(req)
		})
	})
	reporter, err := status.New(r.writes.Config, s.controller, s.status...)
	require.NoError(w, err)
	r.feed, err = routefeed.New(append([]routefeed.Option{
		routefeed.From(kube.New(w.cluster.Config(), append(s.kube, kube.WithNamespaces(w.ns), kube.WithReferenceNamespaces(w.ns))...)),
		routefeed.To(reporter), routefeed.To(r.reports),
		routefeed.WithLogger(slog.New(slog.NewTextHandler(w.Output(), &slog.HandlerOptions{Level: slog.LevelError}))),
	}, s.feed...)...)
	require.NoError(w, err)
	ctx, cancel := context.WithCancel(context.Background())
	r.stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(w, r.feed.Wait())
	})
	w.Cleanup(r.stop)
	require.NoError(w, r.feed.Start(ctx))
	return r
}

func (r *replica) sink() sink.SinkStatus { return r.feed.Status().Sinks[0] }

var touches atomic.Int64

// settle touches an object, and waits until the sink has dealt with that and so
// with all earlier changes to objects of the kind.
func (r *replica) settle(obj source.Object, name string) {
	r.w.Helper()
	touch := r.w.touch(obj, name)
	r.w.eventually(func(c *assert.CollectT) {
		require.True(c, slices.ContainsFunc(feedtest.Items[*sink.Report](r.reports), func(report *sink.Report) bool {
			return report.Origin.Annotations.Get("touch") == touch
		}))
		s := r.sink()
		assert.True(c, s.Synced && s.Backlog+s.Refused == 0, "%+v", s)
	})
}

func (w *world) touch(obj source.Object, name string) string {
	touch := strconv.FormatInt(touches.Add(1), 10)
	w.patch(obj, name, `{"metadata":{"annotations":{"touch":"`+touch+`"}}}`)
	return touch
}

func (w *world) patch(obj source.Object, name, patch string) {
	obj.SetNamespace(w.ns)
	obj.SetName(name)
	assert.NoError(w, w.cluster.Client.Patch(context.Background(), obj, patch))
}

// assertAtRest checks that neither a change to an object's metadata nor a
// restart makes the sink write.
func (r *replica) assertAtRest(s setup, obj source.Object, name string) {
	r.w.Helper()
	r.settle(obj, name)
	before := r.writes.Requests()
	r.settle(obj, name)
	assert.Equal(r.w, before, r.writes.Requests())
	r.stop()
	next := r.w.start(s)
	next.settle(obj, name)
	assert.Empty(r.w, next.writes.Requests(), "after a restart")
}

func (w *world) eventually(check func(*assert.CollectT)) {
	w.Helper()
	require.EventuallyWithT(w, check, feedtest.Patience, 20*time.Millisecond)
}

// brief spells conditions as "Type=Status/Reason", and marks outdated ones.
func brief(obj source.Object, conditions []metav1.Condition) string {
	var words []string
	for _, c := range conditions {
		word := c.Type + "=" + string(c.Status)
		if c.Reason != c.Type {
			word += "/" + c.Reason
		}
		if c.ObservedGeneration != obj.GetGeneration() {
			word += "(outdated)"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

const fine = "Accepted=True ResolvedRefs=True"

// awaitParents waits until an HTTPRoute has just these entries, each as
// "parent: conditions", with those of other controllers starting with its name.
func (w *world) awaitParents(name string, want ...string) (route *gatewayv1.HTTPRoute) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		route = testcluster.Get[gatewayv1.HTTPRoute](c, w.cluster, w.ns, name)
		var got []string
		for _, p := range route.Status.Parents {
			text := string(p.ParentRef.Name)
			if p.ParentRef.SectionName != nil {
				text += "/" + string(*p.ParentRef.SectionName)
			}
			if string(p.ControllerName) != w.controller {
				text = strings.ReplaceAll(string(p.ControllerName), w.ns, "$NS") + " " + text
			}
			got = append(got, text+": "+brief(route, p.Conditions))
		}
		assert.ElementsMatch(c, want, got)
	})
	return route
}

// awaitEvents waits until an object has just these Events, each as "Type Reason xCount".
func (w *world) awaitEvents(name string, want ...string) (events []corev1.Event) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		var list corev1.EventList
		require.NoError(c, w.cluster.Client.List(context.Background(), w.ns, &list, testcluster.Param("fieldSelector", "involvedObject.name="+name)))
		var got []string
		for _, e := range list.Items {
			got = append(got, fmt.Sprintf("%s %s x%d", e.Type, e.Reason, e.Count))
		}
		events = list.Items
		assert.ElementsMatch(c, want, got)
	})
	return events
}
