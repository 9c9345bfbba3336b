package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A poller is a source that is correct, but for its fault.
type poller struct {
	fault   string
	release <-chan struct{}

	mu      sync.Mutex
	objects map[string]*networkingv1.Ingress
	down    bool
	sent    map[string]*networkingv1.Ingress
}

func (p *poller) locked(f func()) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
	return nil
}

func (p *poller) Run(ctx context.Context, s *source.Stream) error {
	if p.fault == "leaves a goroutine" {
		go func() { <-p.release }()
	}
	_ = p.locked(func() {
		if p.fault != "remembers its last run" || p.sent == nil {
			p.sent = map[string]*networkingv1.Ingress{}
		}
	})
	if p.fault == "is complete too early" {
		s.Send(source.Complete(source.Kind{}))
	}
	for complete := false; ; complete = true {
		events, err := p.poll(complete)
		if err != nil {
			return err
		}
		s.Send(events...)
		if p.fault == "ends early" {
			return nil
		}
		select {
		case <-ctx.Done():
			if p.fault == "runs on" {
				<-p.release
			}
			return nil
		case <-time.After(time.Millisecond):
		}
	}
}

func (p *poller) poll(complete bool) (events []source.Event, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	objects := maps.Clone(p.objects)
	switch {
	case !p.down:
	case p.fault == "starts empty in an outage" && !complete, p.fault == "empties in an outage" && complete:
		objects = nil
	case p.fault == "hides an outage" && complete:
		return nil, nil
	case p.fault == "reports its health", p.fault == "never recovers":
		if complete {
			return []source.Event{source.Health(errors.New("down"))}, nil
		}
		fallthrough
	default:
		return nil, errors.New("down")
	}
	for name, obj := range objects {
		if old := p.sent[name]; old != obj {
			if old != nil && p.fault == "reuses an object" {
				old.Spec = obj.Spec
			}
			events = append(events, p.put(obj))
		}
	}
	for name := range p.sent {
		if objects[name] == nil && p.fault != "misses deletes" {
			events = append(events, source.Delete(kinds.Ingress.Kind, "default", name))
		}
	}
	p.sent = objects
	switch {
	case p.fault == "reports its health":
		events = append(events, source.Health(nil))
	case p.fault == "completes one kind":
		return append(events, source.Complete(kinds.Ingress.Kind)), nil
	case p.fault == "waits for a first object" && len(objects) == 0:
		return nil, nil
	case p.fault == "sends a zero event":
		events = append(events, source.Event{})
	}
	return append(events, source.Complete(source.Kind{})), nil
}

func (p *poller) put(obj *networkingv1.Ingress) source.Event {
	ev := source.Put(kinds.Ingress.Kind, obj)
	switch p.fault {
	case "relays":
		return source.Relay(&source.Origin{Ref: ev.Ref}, &source.IngressValues{Host: obj.Spec.Rules[0].Host})
	case "misnames an object":
		ev.Ref.Namespace = "other"
	}
	return ev
}

func openPoller(fault string) func(*testing.T) Subject {
	return func(t *testing.T) Subject {
		p := &poller{fault: fault, release: t.Context().Done(), objects: map[string]*networkingv1.Ingress{}}
		return Subject{
			Source:  p,
			Put:     func(ing *networkingv1.Ingress) error { return p.locked(func() { p.objects[ing.Name] = ing }) },
			Delete:  func(ing *networkingv1.Ingress) error { return p.locked(func() { delete(p.objects, ing.Name) }) },
			SetDown: func(down bool) { _ = p.locked(func() { p.down = down }) },
		}
	}
}

func TestCorrectSourcesPass(t *testing.T) {
	for _, manner := range []string{"fails when down", "reports its health", "relays"} {
		t.Run(manner, func(t *testing.T) { Run(t, openPoller(manner)) })
	}
}

// A fault is a way to break a rule, with a part of the message that must follow.
type fault struct{ name, rule, says string }

// catches checks that each fault is caught, and that each rule has one.
func catches(t *testing.T, faults []fault, rules func(t *testing.T, fault string) []contract.Rule) {
	untested := map[string]bool{}
	for _, rule := range rules(t, "") {
		untested[rule.Name] = true
	}
	for _, f := range faults {
		delete(untested, f.rule)
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			err := contract.Named(rules(t, f.name), f.rule).Verify(t)
			require.ErrorContains(t, err, fmt.Sprintf("broken rule %q", f.rule))
			require.ErrorContains(t, err, f.says)
		})
	}
	require.Empty(t, untested)
}

func TestEachSourceRuleCatchesItsFaults(t *testing.T) {
	if testing.Short() {
		t.Skip("waits out the faults that show only in that nothing happens")
	}
	// These show only in that something does not happen.
	slow := []fault{
		{"completes one kind", "complete", "waits for the kinds [Absent.sourcetest.example.com]"},
		{"waits for a first object", "empty", "without Complete"},
		{"misses deletes", "changes", "wiki:wiki.test"},
		{"hides an outage", "outage", "without word of an outage"},
		{"never recovers", "outage", "knows of this trouble: down"},
		{"runs on", "cancellation", "is still running"},
		{"leaves a goroutine", "cancellation", "poller).Run.func1"},
	}
	catches(t, append([]fault{
		{"is complete too early", "complete", "at Complete the feed has map[]"},
		{"sends a zero event", "events", "its Op is 0"},
		{"misnames an object", "events", `has the namespace "default"`},
		{"reuses an object", "events", "Ingress default/blog has changed since it was sent"},
		{"ends early", "changes", "Run has returned <nil>"},
		{"remembers its last run", "rerun", "at Complete the feed has map[blog:journal.test news:news.test]"},
		{"starts empty in an outage", "outage", "the source is complete with map[]"},
		{"empties in an outage", "outage", "has deleted objects"},
	}, slow...), func(t *testing.T, name string) []contract.Rule {
		patience := feedtest.Patience
		if slices.ContainsFunc(slow, func(f fault) bool { return f.name == name }) {
			patience = 8 * time.Second
		}
		return sourceRules(t, openPoller(name), patience)
	})
}
