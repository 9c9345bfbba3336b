package sinktest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A store outlives its sinks.
type store struct {
	routes map[source.Key]*source.IngressValues
	down   atomic.Bool
}

// A mirror is a remote sink that is correct, but for its fault.
type mirror struct {
	*store
	fault   string
	release <-chan struct{}
	calls   int
	written map[source.Key]bool
	kept    *sink.Batch
}

var errDown = errors.New("the store is down")

func (m *mirror) Needs() sink.Needs {
	needs := sink.Needs{Remote: true, LeaderOnly: true}
	if m.fault == "changes its needs" {
		needs.Resync = time.Duration(m.calls)
	}
	return needs
}

func (m *mirror) Apply(ctx context.Context, b *sink.Batch) error {
	m.calls++
	if m.down.Load() {
		return m.fail(b)
	}
	switch {
	case m.fault == "stores nothing", m.fault == "stores its first batch alone" && m.calls > 1:
		return nil
	case m.fault == "panics":
		panic("out of order")
	case m.fault == "gives up once cancelled" && m.kept != nil:
		return nil
	case m.fault == "keeps the batch":
		m.kept = b
	}
	maps.DeleteFunc(m.routes, func(key source.Key, route *source.IngressValues) bool { return m.prunes(b, key, route.Origin.Ref) })
	for change, route := range b.Routes() {
		_, exists := m.routes[change.Key]
		switch {
		case route == nil && m.fault == "ignores deletes", route != nil && exists && m.fault == "ignores updates":
		case route == nil && !exists && m.fault == "cannot delete twice":
			b.Fail(change.Key, errors.New("not found"))
		case route == nil:
			delete(m.routes, change.Key)
		case exists && change.Old == nil && m.fault == "cannot create twice":
			return errors.New("already exists")
		default:
			if m.fault == "edits a route" {
				route.Targets[0].Weight = 100
			}
			m.routes[change.Key], m.written[change.Key] = route, true
		}
	}
	return ctx.Err()
}

func (m *mirror) fail(b *sink.Batch) error {
	switch m.fault {
	case "swallows errors":
		return nil
	case "takes an outage for permanent":
		return sink.Permanent(errDown)
	case "reports one change of many":
		for _, c := range b.Changes[:min(1, len(b.Changes))] {
			b.Fail(c.Key, errDown)
		}
		return nil
	case "forgets what it could not prune":
		for _, c := range b.Changes {
			b.Fail(c.Key, errDown)
		}
		return nil
	case "waits for its store":
		<-m.release
	case "gives up once cancelled":
		m.kept = b
	}
	return errDown
}

func (m *mirror) prunes(b *sink.Batch, key source.Key, ref source.Ref) bool {
	switch m.fault {
	case "never prunes":
		return false
	case "prunes only its own writes":
		return b.Covers(ref) && m.written[key]
	case "prunes a source that is down":
		return b.Complete && !b.Held[ref]
	case "prunes held objects":
		return b.Covers(source.Ref{Source: ref.Source})
	}
	return b.Covers(ref)
}

func (m *mirror) Run(ctx context.Context, _ *sink.Control) error {
	if m.fault == "runs on" {
		<-m.release
	}
	<-ctx.Done()
	return nil
}

func (m *mirror) state() (lines []string, _ error) {
	if m.fault == "keeps the batch" && m.kept != nil && m.kept.Changes == nil {
		return nil, nil
	}
	for _, route := range m.routes {
		lines = append(lines, fmt.Sprintf("%s %s %s", route, route.Origin.Name, route.TargetNames()))
	}
	return lines, nil
}

func openMirror(fault string) func(*testing.T) Subject {
	return func(t *testing.T) Subject {
		s := &store{routes: map[source.Key]*source.IngressValues{}}
		start := func() *mirror {
			return &mirror{store: s, fault: fault, release: t.Context().Done(), written: map[source.Key]bool{}}
		}
		m := start()
		return Subject{Sink: m, State: m.state, SetDown: s.down.Store, Restart: func() (sink.Sink, error) { return start(), nil }}
	}
}

func TestCorrectSinkPasses(t *testing.T) { Run(t, openMirror("")) }

func TestEachRuleCatchesItsFaults(t *testing.T) {
	if testing.Short() {
		t.Skip("waits out the faults that show only in that nothing happens")
	}
	cases := []struct{ fault, rule, says string }{
		{"changes its needs", "needs", "Resync:"},
		{"stores nothing", "complete", "has left the state as it was"},
		{"panics", "complete", "panic: out of order"},
		{"stores its first batch alone", "changes", "after puts of new keys"},
		{"ignores deletes", "changes", "extra: mail.gateway.test/"},
		{"ignores updates", "changes", "missing: wiki.ingress.test/ rival"},
		{"cannot create twice", "repeats", "already exists"},
		{"cannot delete twice", "repeats", "not found"},
		{"never prunes", "pruning", "extra: wiki.gateway.test/"},
		{"prunes only its own writes", "restart", "extra: wiki.gateway.test/"},
		{"prunes a source that is down", "coverage", "missing: chat.gateway.test/"},
		{"prunes held objects", "coverage", "missing: blog.gateway.test/"},
		{"edits a route", "ownership", "has changed an item"},
		{"keeps the batch", "ownership", "after wiping a batch"},
		{"swallows errors", "retries", "missing: shop.gateway.test/"},
		{"reports one change of many", "retries", "missing: shop.gateway.test/"},
		{"forgets what it could not prune", "retries", "extra: shop.gateway.test/"},
		{"takes an outage for permanent", "retries", "reported as permanent"},
		{"waits for its store", "cancellation", "Apply has not returned"},
		{"runs on", "cancellation", "Run is still running"},
		{"gives up once cancelled", "cancellation", "a new term"},
	}
	untested := map[string]bool{}
	for _, rule := range newKit(openMirror(""), feedtest.Patience).rules(t) {
		untested[rule.Name] = true
	}
	for _, c := range cases {
		delete(untested, c.rule)
		t.Run(c.fault, func(t *testing.T) {
			t.Parallel()
			patience := feedtest.Patience
			if c.fault == "waits for its store" || c.fault == "runs on" {
				patience = 8 * time.Second
			}
			err := contract.Named(newKit(openMirror(c.fault), patience).rules(t), c.rule).Verify(t)
			require.ErrorContains(t, err, fmt.Sprintf("broken rule %q", c.rule))
			require.ErrorContains(t, err, c.says)
		})
	}
	require.Empty(t, untested)
}
