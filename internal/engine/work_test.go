package engine_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// work is what one change costs, on average.
type work struct{ resolved, sent, allocations, bytes float64 }

// workOf measures changes to a feed with the standard plugins, whose routes are
// all on one host and lead to one Service.
func workOf(t *testing.T, routes int, change func(i int) source.Event) work {
	events := []source.Event{putService("web"), putService("other")}
	for i := range routes {
		events = append(events, putPath(i, "web"))
	}
	src, table := feedtest.NewSource(events...), memory.New()
	recorder := feedtest.NewRecorder(table.Needs())
	feed := feedtest.Run(t, routefeed.From(src), routefeed.To(table), routefeed.To(recorder))
	require.Equal(t, routes, table.Len())

	const changes = 200
	resolved, sent := feed.Status().Resolved, recorder.Count()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i := range changes {
		changed := table.Changed()
		src.Send(change(i))
		<-changed
		for recorder.Count() == sent+i {
			runtime.Gosched()
		}
	}
	runtime.ReadMemStats(&after)
	return work{
		resolved: float64(feed.Status().Resolved-resolved) / changes, sent: float64(recorder.Count()-sent) / changes,
		allocations: float64(after.Mallocs-before.Mallocs) / changes, bytes: float64(after.TotalAlloc-before.TotalAlloc) / changes,
	}
}

func putPath(i int, service string) source.Event {
	ing := ingress(fmt.Sprint("app-", i), service, "one.test")
	ing.Spec.Rules[0].HTTP.Paths[0].Path = fmt.Sprint("/path-", i)
	return source.Put(kinds.Ingress.Kind, ing)
}

func putService(name string) source.Event {
	return source.Put(kinds.Service.Kind, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}},
	})
}

func TestWorkOfAChangeDoesNotGrowWithTheTable(t *testing.T) {
	for name, change := range map[string]func(int) source.Event{
		"route": func(i int) source.Event { return putPath(0, [...]string{"other", "web"}[i%2]) },
		"slice": func(i int) source.Event {
			return source.Put(kinds.EndpointSlice.Kind, &discoveryv1.EndpointSlice{
				ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web-a", Labels: map[string]string{discoveryv1.LabelServiceName: "web"}},
				Ports:      []discoveryv1.EndpointPort{{Port: new(int32(8080))}},
				Endpoints:  []discoveryv1.Endpoint{{Addresses: []string{fmt.Sprint("10.0.0.", i)}}},
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			small, large := workOf(t, 1, change), workOf(t, 5000, change)
			for _, w := range []work{small, large} {
				assert.InDelta(t, 1, w.resolved, 0, "objects resolved")
				assert.InDelta(t, 1, w.sent, 0, "changes sent")
				assert.Less(t, w.allocations, 100.0)
			}
			assert.InEpsilon(t, small.allocations, large.allocations, 0.2)
			assert.InEpsilon(t, small.bytes, large.bytes, 0.2)
		})
	}
}

func TestEqualObjectCausesNoWork(t *testing.T) {
	src, recorder := feedtest.NewSource(putService("web"), putPath(0, "web")), feedtest.NewRecorder(sink.Needs{})
	feed := feedtest.Run(t, routefeed.From(src), routefeed.To(recorder))
	before := feed.Status().Resolved
	src.Send(putService("web"), putPath(0, "web"))
	feedtest.Settle(t, feed)
	assert.Equal(t, before, feed.Status().Resolved)
	assert.Equal(t, 1, recorder.Count())
}
