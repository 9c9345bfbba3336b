package kubewrite_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.NoCRDs)) }

func connect(t *testing.T, config *rest.Config) *kubewrite.Client {
	c := kubewrite.New(config, "test")
	t.Cleanup(c.Close)
	return c
}

func newConfigMap(t *testing.T, cluster *testcluster.Cluster, name string) *source.Origin {
	obj, err := connect(t, cluster.Config()).Create(t.Context(), kinds.ConfigMap,
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace(t), Name: name}})
	require.NoError(t, err)
	return &source.Origin{Ref: source.Ref{Kind: "ConfigMap", Namespace: obj.GetNamespace(), Name: name}, Version: "v1", UID: string(obj.GetUID())}
}

func TestModify(t *testing.T) {
	cluster := testcluster.Shared(t)
	origin, writes := newConfigMap(t, cluster, "shared"), testcluster.CountWrites(cluster.Config())
	c := connect(t, writes.Config)
	modify := func(origin *source.Origin, change func(*corev1.ConfigMap)) bool {
		wrote, err := c.Modify(t.Context(), kinds.ConfigMap, origin, func(obj source.Object) error {
			change(obj.(*corev1.ConfigMap))
			return nil
		})
		assert.NoError(t, err)
		return wrote
	}
	count := func(m *corev1.ConfigMap) { m.Data = map[string]string{"count": m.Data["count"] + "x"} }

	var rivals sync.WaitGroup
	for range 6 {
		rivals.Go(func() { assert.True(t, modify(origin, count)) })
	}
	rivals.Wait()
	assert.Equal(t, "xxxxxx", testcluster.Get[corev1.ConfigMap](t, cluster, origin.Namespace, origin.Name).Data["count"])

	before, namesake := writes.Count(), *origin
	namesake.UID = "1b6a0c1e-0000-4000-8000-000000000000"
	assert.False(t, modify(origin, func(*corev1.ConfigMap) {}))
	assert.False(t, modify(&namesake, count))
	assert.Equal(t, before, writes.Count())

	require.NoError(t, c.Delete(t.Context(), kinds.ConfigMap, origin.Namespace, origin.Name, namesake.UID))
	assert.True(t, modify(origin, count))
	for range 2 {
		require.NoError(t, c.Delete(t.Context(), kinds.ConfigMap, origin.Namespace, origin.Name, origin.UID))
	}
	assert.False(t, modify(origin, count))
}

func TestErrorsAreSorted(t *testing.T) {
	cluster := testcluster.Shared(t)
	bad := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "No_Name"}}
	_, err := connect(t, cluster.Config()).Create(t.Context(), kinds.ConfigMap, bad)
	assert.ErrorContains(t, err, "create ConfigMap default/No_Name: ")
	assert.True(t, sink.IsPermanent(err) && apierrors.IsInvalid(err), err)

	_, err = connect(t, cluster.User(t).Config).Create(t.Context(), kinds.ConfigMap, bad)
	assert.True(t, !sink.IsPermanent(err) && apierrors.IsForbidden(err), err)
}

func batchOf(changes int) *sink.Batch {
	b := &sink.Batch{Changes: make([]sink.Change, changes)}
	for i := range b.Changes {
		b.Changes[i].Key.ID = fmt.Sprint(i)
	}
	return b
}

func TestApplyFailsSingleChanges(t *testing.T) {
	var calls atomic.Int32
	b := batchOf(100)
	require.NoError(t, connect(t, nil).Apply(t.Context(), b, func(_ context.Context, c *sink.Change) error {
		if calls.Add(1); c.Key.ID == "7" {
			panic("seven")
		} else if len(c.Key.ID) == 1 {
			return errors.New("short")
		}
		return nil
	}))
	assert.EqualValues(t, 100, calls.Load())
	assert.Len(t, b.Failed, 10)
	assert.ErrorContains(t, b.Failed[source.Key{ID: "7"}], "seven")
}

func TestApplyGivesUpInAnOutage(t *testing.T) {
	relay := testcluster.NewRelay(t, testcluster.Shared(t).Config())
	c := connect(t, relay.Config)
	var calls atomic.Int32
	apply := func() int {
		b := batchOf(100)
		require.NoError(t, c.Apply(t.Context(), b, func(ctx context.Context, _ *sink.Change) error {
			calls.Add(1)
			_, err := c.Create(ctx, kinds.ConfigMap, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "x"}})
			return err
		}))
		return len(b.Failed)
	}
	relay.Cut()
	assert.Equal(t, 100, apply())
	assert.Less(t, calls.Load(), int32(20))
	relay.Restore()
	assert.Zero(t, apply())
}

func TestEventsOnlyOnTransitions(t *testing.T) {
	cluster := testcluster.Shared(t)
	origin := newConfigMap(t, cluster, strings.Repeat("a.", 126)+"z") // the longest name
	writes := testcluster.CountWrites(cluster.User(t, kubewrite.Scope{}.AllowEvents()...).Config)
	broken := kubewrite.Event{Warning: true, Reason: "Broken", Message: strings.Repeat("ü", 2000) + "\xff"}
	mended := kubewrite.Event{Recovery: true, Reason: "Mended"}
	for i, step := range []struct {
		event kubewrite.Event
		news  bool
	}{
		{mended, false}, {broken, true}, {broken, false}, {mended, true}, {mended, false}, {broken, true},
		{kubewrite.Event{Warning: true, Reason: "Worse"}, true}, {kubewrite.Event{Reason: "Noted"}, true}, {mended, false},
		{kubewrite.Event{Topic: "other", Reason: "Noted"}, true},
	} {
		before := writes.Count()
		require.NoError(t, connect(t, writes.Config).Event(t.Context(), origin, step.event)) // a new client, as after a restart
		assert.Equal(t, step.news, writes.Count() > before, "step %d", i)
	}
	var events corev1.EventList
	require.NoError(t, cluster.Client.List(t.Context(), origin.Namespace, &events))
	assert.Len(t, events.Items, 3)

	clusterScoped := &source.Origin{Ref: source.Ref{Kind: "Namespace", Name: origin.Namespace}, Version: "v1"}
	assert.NoError(t, connect(t, writes.Config).Event(t.Context(), clusterScoped, broken))
}

func TestRecognisesAFrozenEvent(t *testing.T) {
	cluster := testcluster.Shared(t)
	frozen, err := os.ReadFile("testdata/event-v1.yaml")
	require.NoError(t, err)
	cluster.Apply(t, string(frozen))
	writes := testcluster.CountWrites(cluster.Config())
	origin := &source.Origin{Ref: source.Ref{Kind: "Service", Namespace: "default", Name: "cart"}, Version: "v1", UID: "1"}
	require.NoError(t, connect(t, writes.Config).Event(t.Context(), origin, kubewrite.Event{Topic: "stock", Warning: true, Reason: "Empty", Message: "sold out"}))
	assert.Empty(t, writes.Requests())
}

func TestTruncate(t *testing.T) {
	for limit := 3; limit < 12; limit++ {
		text := kubewrite.Truncate("a€\xff€bcdefg", limit)
		assert.True(t, utf8.ValidString(text) && len(text) <= limit, text)
		assert.Equal(t, text, kubewrite.Truncate(text, limit))
	}
}
