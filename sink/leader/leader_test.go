package leader_test

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink/leader"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.NoCRDs)) }

const duration = 6 * time.Second

// An election is one test's Lease. It fails the test if two terms overlap.
type election struct {
	*testing.T
	cluster *testcluster.Cluster
	ns      string
	user    *testcluster.User // with just the declared rights
	leaders atomic.Int32
}

func newElection(t *testing.T) *election {
	t.Parallel()
	e := &election{T: t, cluster: testcluster.Shared(t)}
	e.ns = e.cluster.Namespace(t)
	e.user = e.cluster.User(t, e.elector(nil).Permissions()...)
	return e
}

func (e *election) elector(config *rest.Config) *leader.Elector {
	elector, err := leader.New(config, e.ns, "lock", leader.WithIdentity("same"), leader.WithDuration(duration))
	require.NoError(e, err)
	return elector
}

type replica struct {
	leading  atomic.Bool
	requests atomic.Int32
	// hanging has requests go unanswered, as when packets are dropped.
	hanging atomic.Bool
	// finishing is held to keep the work going after its term has ended.
	finishing sync.Mutex
	cancel    func()
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (e *election) join() *replica {
	r, config := &replica{}, rest.CopyConfig(e.user.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if r.requests.Add(1); r.hanging.Load() {
				<-req.Context().Done()
			}
			return next.RoundTrip(req)
		})
	})
	ctx, cancel := context.WithCancel(context.Background())
	elector, done := e.elector(config), make(chan error)
	go func() {
		done <- elector.Elect(ctx, slog.New(slog.NewTextHandler(e.Output(), nil)), func(term context.Context) { e.lead(term, r) })
	}()
	r.cancel = cancel
	e.Cleanup(func() {
		cancel()
		assert.NoError(e, <-done)
	})
	return r
}

func (e *election) lead(term context.Context, r *replica) {
	assert.EqualValues(e, 1, e.leaders.Add(1), "two replicas lead")
	r.leading.Store(true)
	<-term.Done()
	r.finishing.Lock()
	defer r.finishing.Unlock()
	r.leading.Store(false)
	e.leaders.Add(-1)
}

func (e *election) await(condition func() bool) {
	e.Helper()
	require.Eventually(e, condition, time.Minute, 10*time.Millisecond)
}

// pair returns a leader, and a follower that has seen it.
func (e *election) pair() (first, second *replica) {
	first = e.join()
	e.await(first.leading.Load)
	second = e.join()
	e.await(func() bool { return second.requests.Load() >= 2 })
	return first, second
}

func (e *election) lease() *coordinationv1.Lease {
	return testcluster.Get[coordinationv1.Lease](e, e.cluster, e.ns, "lock")
}

func TestLeaderKeepsTheLeaseUntilItsWorkHasEnded(t *testing.T) {
	e := newElection(t)
	first, second := e.pair()
	held := e.lease().Spec
	first.finishing.Lock()
	first.cancel()
	assert.Eventually(t, func() bool { return e.lease().Spec.RenewTime.Sub(held.RenewTime.Time) > duration+time.Second }, time.Minute, 100*time.Millisecond)
	assert.Equal(t, held.HolderIdentity, e.lease().Spec.HolderIdentity)
	first.finishing.Unlock()
	e.await(second.leading.Load)
	assert.EqualValues(t, 1, *e.lease().Spec.LeaseTransitions)

	second.cancel()
	e.await(func() bool { return e.lease().Spec.HolderIdentity == nil })
}

func TestLeaderThatIsCutOffStopsFirstAndReturnsLater(t *testing.T) {
	e := newElection(t)
	first, second := e.pair()
	first.hanging.Store(true)
	e.await(second.leading.Load)
	first.hanging.Store(false)
	second.cancel()
	e.await(first.leading.Load)
}

func TestDeletingTheLeaseMakesNoSecondLeader(t *testing.T) {
	e := newElection(t)
	first, second := e.pair()
	first.hanging.Store(true) // so that the follower is the first to miss it
	require.NoError(t, e.cluster.Client.Delete(t.Context(), e.lease()))
	e.await(second.leading.Load)
	first.hanging.Store(false)
}

func TestTermEndsWhenTheLeaseIsTaken(t *testing.T) {
	e := newElection(t)
	r := e.join()
	e.await(r.leading.Load)
	e.await(func() bool {
		lease := e.lease()
		lease.Spec.HolderIdentity, lease.Spec.LeaseDurationSeconds = new("operator"), new(int32(3600))
		return e.cluster.Client.Update(t.Context(), lease) == nil
	})
	e.await(func() bool { return !r.leading.Load() })
	requests := r.requests.Load()
	e.await(func() bool { return r.requests.Load() >= requests+3 })
	assert.Equal(t, "operator", ptr.Deref(e.lease().Spec.HolderIdentity, ""))
}

func TestWaitsForItsRights(t *testing.T) {
	e := newElection(t)
	e.user.Revoke(t)
	r := e.join()
	e.await(func() bool { return r.requests.Load() >= 2 })
	assert.False(t, r.leading.Load())
	e.user.Grant(t, e.elector(nil).Permissions()...)
	e.await(r.leading.Load)
}

func TestSharesALeaseWithClientGo(t *testing.T) {
	e := newElection(t)
	ours, theirs := e.join(), &replica{}
	e.await(ours.leading.Load)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: e.ns, Name: "lock"}, Client: coordinationclient.NewForConfigOrDie(e.cluster.Config()),
			LockConfig: resourcelock.ResourceLockConfig{Identity: "client-go"},
		},
		LeaseDuration: 5 * time.Second, RenewDeadline: 4 * time.Second, RetryPeriod: 200 * time.Millisecond,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(term context.Context) { e.lead(term, theirs) }, OnStoppedLeading: func() {}},
	})
	requests := ours.requests.Load()
	e.await(func() bool { return ours.requests.Load() >= requests+4 })
	ours.cancel()
	e.await(theirs.leading.Load)
	next := e.join()
	e.await(func() bool { return next.requests.Load() >= 2 })
	cancel()
	e.await(next.leading.Load)
}

func TestBadSettings(t *testing.T) {
	for want, build := range map[string]func() (*leader.Elector, error){
		"namespace: ": func() (*leader.Elector, error) { return leader.New(nil, "", "lock") },
		"lease: ":     func() (*leader.Elector, error) { return leader.New(nil, "edge", "A/b") },
		"duration: ": func() (*leader.Elector, error) {
			return leader.New(nil, "edge", "lock", leader.WithDuration(1500*time.Millisecond))
		},
	} {
		_, err := build()
		assert.ErrorContains(t, err, want)
	}
	elector, err := leader.New(nil, "edge", "lock")
	require.NoError(t, err)
	assert.ErrorContains(t, elector.Elect(t.Context(), nil, nil), "rest.Config is nil")
}
