// Package writertest runs a plugin that writes to a cluster against a real API
// server, as a user with just the rights that the feed declares.
package writertest

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kube"
)

// A Process is a feed that can be stopped and started again.
type Process struct {
	t       *testing.T
	plugins func(*rest.Config) []routefeed.Option
	options []kube.Option
	writes  *testcluster.Writes
	checked int
	user    *testcluster.User
	rights  []source.Permission

	feed *routefeed.Feed
	all  *feedtest.Recorder
	stop func()
}

// New returns a stopped process. Each start calls plugins for new ones.
func New(t *testing.T, cluster *testcluster.Cluster, plugins func(*rest.Config) []routefeed.Option, opts ...kube.Option) *Process {
	t.Helper()
	feed, err := routefeed.New(append(plugins(nil), routefeed.From(kube.New(nil, opts...)))...)
	require.NoError(t, err)
	p := &Process{t: t, plugins: plugins, options: opts, rights: feed.ClusterPermissions()["kube"]}
	p.user = cluster.User(t, p.rights...)
	p.writes = testcluster.CountWrites(p.user.Config)
	return p
}

// Withhold takes away the rights to use a verb, until grant is called.
func (p *Process) Withhold(verb string) (grant func()) {
	p.user.Revoke(p.t)
	p.user.Grant(p.t, slices.DeleteFunc(slices.Clone(p.rights), func(r source.Permission) bool { return slices.Contains(r.Verbs, verb) })...)
	return func() { p.user.Grant(p.t, p.rights...) }
}

// Start runs the feed on the cluster until it is stopped or the test ends.
func (p *Process) Start() {
	p.t.Helper()
	p.StartFrom(kube.New(p.writes.Config, p.options...))
}

// StartWith is Start with further options for the source, which take no more rights.
func (p *Process) StartWith(opts ...kube.Option) {
	p.t.Helper()
	p.StartFrom(kube.New(p.writes.Config, slices.Concat(p.options, opts)...))
}

// StartFrom is Start with a source that may be at odds with the cluster.
func (p *Process) StartFrom(src source.Source, opts ...routefeed.Option) {
	p.t.Helper()
	p.all = feedtest.NewRecorder(sink.Needs{Items: []source.ItemType{source.RouteItem, sink.ReportItem}, AllClaims: true})
	feed, err := routefeed.New(slices.Concat(p.plugins(p.writes.Config), opts, []routefeed.Option{
		routefeed.From(src), routefeed.To(p.all), routefeed.WithLogger(slog.New(slog.NewTextHandler(p.t.Output(), nil))),
	})...)
	require.NoError(p.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	p.feed, p.stop = feed, func() {
		cancel()
		require.NoError(p.t, feed.Wait())
	}
	p.t.Cleanup(p.stop)
	require.NoError(p.t, feed.Start(ctx))
}

// Stop returns once the feed has ended.
func (p *Process) Stop() { p.stop() }

// Status returns the state of the sink with that name.
func (p *Process) Status(name string) sink.SinkStatus {
	sinks := p.feed.Status().Sinks
	return sinks[slices.IndexFunc(sinks, func(s sink.SinkStatus) bool { return s.Name == name })]
}

// Idle waits until the named sinks, or else all, have taken all that is due.
func (p *Process) Idle(names ...string) {
	p.t.Helper()
	Eventually(p.t, func(c *assert.CollectT) {
		for _, s := range p.feed.Status().Sinks {
			if len(names) == 0 || slices.Contains(names, s.Name) {
				assert.True(c, s.Synced && s.Backlog == 0, "%+v", s)
			}
		}
	})
}

// Wrote waits until the writer is idle, and checks the methods of all its writes
// since the last call, failed ones too. Without any, it checks for rest.
func (p *Process) Wrote(methods ...string) {
	p.t.Helper()
	Eventually(p.t, func(c *assert.CollectT) { assert.GreaterOrEqual(c, p.writes.Count(), p.checked+len(methods), "writes") })
	p.Idle()
	requests := p.Writes()
	var got []string
	for _, request := range requests {
		method, _, _ := strings.Cut(request, " ")
		got = append(got, method)
	}
	require.ElementsMatch(p.t, methods, got, "%q", requests)
}

// Writes returns the writes that have not been checked yet.
func (p *Process) Writes() []string {
	requests := p.writes.Requests()[p.checked:]
	p.checked += len(requests)
	return requests
}

// Claims waits until the feed has exactly these routes, served or not, each as
// "Kind host".
func (p *Process) Claims(want ...string) {
	p.t.Helper()
	Eventually(p.t, func(c *assert.CollectT) {
		var got []string
		for _, route := range p.Routes() {
			got = append(got, route.Origin.Kind+" "+route.Host)
		}
		assert.ElementsMatch(c, want, got)
	})
}

// Routes returns the feed's routes, served or not.
func (p *Process) Routes() []*source.IngressValues {
	return feedtest.Items[*source.IngressValues](p.all)
}

// Findings waits until the feed has exactly one finding for each of the texts,
// which is a part of "code: finding". Notes on a controller's annotations do not count.
func (p *Process) Findings(texts ...string) {
	p.t.Helper()
	Eventually(p.t, func(c *assert.CollectT) {
		var got []string
		for _, report := range feedtest.Items[*sink.Report](p.all) {
			for _, f := range report.Findings {
				if f.Code != source.CodeUnmodelled || f.Severity != source.Note {
					got = append(got, string(f.Code)+": "+f.String())
				}
			}
		}
		require.Len(c, got, len(texts))
		for _, text := range texts {
			assert.Contains(c, strings.Join(got, "\n"), text)
		}
	})
}

// Saw waits until the feed has an object with the annotation "seen" set to value.
func (p *Process) Saw(value string) {
	p.t.Helper()
	p.SawOrigin(func(o *source.Origin) bool { return o.Annotations.Get("seen") == value })
}

// SawOrigin waits until the feed has an object that matches.
func (p *Process) SawOrigin(matches func(*source.Origin) bool) {
	p.t.Helper()
	Eventually(p.t, func(c *assert.CollectT) {
		has := func(r *sink.Report) bool { return matches(r.Origin) }
		assert.True(c, slices.ContainsFunc(feedtest.Items[*sink.Report](p.all), has))
	})
}

// Eventually waits until check passes.
func Eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, feedtest.Patience, 10*time.Millisecond)
}

// Follower is an elector that lets the feed lead once it is closed.
type Follower chan struct{}

// Elect implements [sink.Elector].
func (f Follower) Elect(ctx context.Context, _ *slog.Logger, lead func(context.Context)) error {
	select {
	case <-f:
		lead(ctx)
	case <-ctx.Done():
	}
	return nil
}

// Permissions implements [sink.Elector].
func (Follower) Permissions() []source.Permission { return nil }
