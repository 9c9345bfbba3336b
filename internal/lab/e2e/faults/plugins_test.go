package faults

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func TestSinkHangsFailsOrPanics(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(mended context.Context) error{
		"hangs":  func(mended context.Context) error { <-mended.Done(); return nil },
		"fails":  func(context.Context) error { return errors.New("out of order") },
		"panics": func(context.Context) error { panic("out of order") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			r := s.start(s.cluster.Config())
			keys := len(s.remote.Changes())

			mended, mend := context.WithCancel(t.Context())
			defer mend()
			var struck atomic.Bool
			s.remote.fault.Store(new(func(context.Context) error {
				struck.Store(true)
				return fault(mended)
			}))
			s.await(func(c *assert.CollectT) { assert.True(c, struck.Load()) })

			// Far more keys come and go than there are at any time.
			for i := range 4 * keys {
				passing := ingress(fmt.Sprint("passing-", i), "steady")
				s.apply(passing)
				r.awaitRoute(fmt.Sprintf("passing-%d.test", i), "steady@1")
				s.delete(passing)
			}
			s.change()
			r.awaitChange()
			s.await(func(c *assert.CollectT) { assert.Contains(c, s.apisix.IDs(), s.upstream("added")) })
			status := r.sinkStatus("remote")
			assert.True(t, status.Backlog > 0 || !status.Synced, "the status shows that it is behind")
			assert.LessOrEqual(t, status.Backlog, 2*keys, "those in the sink's hands, and those that wait")
			if name != "hangs" {
				assert.Contains(t, status.Error, "out of order")
			}

			s.remote.fault.Store(nil)
			mend()
			r.requireEqualsRebuild()
		})
	}
}

func TestResolverPanics(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.apply(service("victim", 6) + ingress("victim", "victim"))
	// Being no older and later by name, it loses.
	s.apply(strings.Replace(ingress("victim", "steady"), "name: victim", "name: would-be-heir", 1))
	fragile := resolve.New(resolve.Description{Name: "fragile", Subjects: []source.Resource{kinds.Service}}, func(o *resolve.Object) error {
		if o.Origin.Labels.Get("explode") != "" {
			panic("boom")
		}
		return nil
	})
	r := s.start(s.cluster.Config(), routefeed.Resolve(fragile))
	assert.Equal(t, "victim@6", r.lookUp("victim.test"))

	s.apply(strings.ReplaceAll(service("victim", 6)+ingress("victim", "victim"), "{name: victim}", "{name: victim, labels: {explode: now}}"))
	s.await(func(c *assert.CollectT) {
		assert.Contains(c, r.findings(), sink.FindingCount{Code: source.CodePluginFailed, Severity: source.Error, Count: 2})
	})
	r.awaitRoute("victim.test", string(source.CodePluginFailed))
	s.change()
	r.awaitChange()
	r.awaitResyncs()
	assert.NotContains(t, s.apisix.Writes(), "DELETE "+s.upstream("victim"))

	s.apply(service("victim", 7) + ingress("victim", "victim"))
	r.awaitRoute("victim.test", "victim@7")
	r.requireEqualsRebuild()
}
