package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// watches include a kind that no store has, which must be complete all the same.
var watches = []source.Watch{
	{Resource: kinds.Ingress, Routes: true},
	{Resource: source.Resource{Kind: source.Kind{Group: "sourcetest.example.com", Kind: "Absent"}, Plural: "absents", Versions: []string{"v1"}}},
}

// hosts has the host of each Ingress, by its name.
type hosts map[string]string

// A run is one call of a source's Run, with all that it has sent.
type run struct {
	patience time.Duration
	cancel   context.CancelFunc
	call     *contract.Call

	mu      sync.Mutex
	hosts   hosts
	waiting map[source.Kind]bool
	// atComplete is nil until Ingresses are complete.
	atComplete hosts
	trouble    error
	// fewest is the least number of Ingresses after any step since then.
	fewest    int
	sent      []sent
	malformed error
}

type sent struct {
	event source.Event
	image contract.Image
}

// label marks a run's goroutines, and all that those start, in a profile.
const label = "sourcetest"

func (r *run) id() string { return fmt.Sprintf("%p", r) }

func startRun(src source.Source, patience time.Duration) *run {
	ctx, cancel := context.WithCancel(context.Background())
	r := &run{patience: patience, cancel: cancel, hosts: hosts{}, waiting: map[source.Kind]bool{}}
	for _, w := range watches {
		r.waiting[w.Kind] = true
	}
	stream := &source.Stream{Name: "test", Watches: slices.Clone(watches), Logger: slog.New(slog.DiscardHandler), Send: r.send}
	r.call = contract.Go(func() (err error) {
		pprof.Do(ctx, pprof.Labels(label, r.id()), func(ctx context.Context) { err = src.Run(ctx, stream) })
		return err
	})
	return r
}

func (r *run) send(events ...source.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, ev := range events {
		r.sent = append(r.sent, sent{ev, contract.ImageOf(content(ev))})
		if err := r.apply(ev); err != nil && r.malformed == nil {
			r.malformed = fmt.Errorf("an event for %s: %w", ev.Ref, err)
		}
	}
	// A step is applied as a whole, so Complete may stand anywhere in it.
	if r.atComplete == nil && !r.waiting[kinds.Ingress.Kind] {
		r.atComplete, r.fewest = maps.Clone(r.hosts), len(r.hosts)
	}
	r.fewest = min(r.fewest, len(r.hosts))
}

// content returns what the feed may keep of an event.
func content(ev source.Event) []any { return []any{ev.Object, ev.Origin, ev.Items} }

func (r *run) apply(ev source.Event) error {
	isIngress := ev.Ref.GroupKind() == kinds.Ingress.Kind
	switch ev.Op {
	case source.OpPut:
		return r.put(ev)
	case source.OpDelete, source.OpRelay:
		if ev.Op == source.OpRelay && (ev.Origin == nil || ev.Origin.Ref != ev.Ref) {
			return errors.New("its Ref is not that of its Origin")
		}
		if isIngress {
			delete(r.hosts, ev.Ref.Name)
		}
		for _, item := range ev.Items {
			if route, ok := item.(*source.IngressValues); ok && isIngress {
				r.hosts[ev.Ref.Name] = route.Host
			}
		}
	case source.OpComplete:
		maps.DeleteFunc(r.waiting, func(k source.Kind, _ bool) bool { return ev.Ref.Kind == "" || k == ev.Ref.GroupKind() })
	case source.OpHealth:
		r.trouble = ev.Err
	case source.OpAssume, source.OpWithhold:
	default:
		return fmt.Errorf("its Op is %d; build events with the constructors", ev.Op)
	}
	return nil
}

func (r *run) put(ev source.Event) error {
	obj, kind := ev.Object, ev.Ref.GroupKind()
	switch {
	case obj == nil && len(ev.Findings) == 0:
		return errors.New("it has neither an object nor findings")
	case obj == nil && kind == kinds.Ingress.Kind:
		delete(r.hosts, ev.Ref.Name)
		return nil
	case obj == nil:
		return nil
	case kind != kinds.Ingress.Kind:
		return fmt.Errorf("the kind %s is not among the stream's Watches, or not in the store", kind)
	case obj.GetName() != ev.Ref.Name || obj.GetNamespace() != ev.Ref.Namespace || ev.Ref.Namespace == "":
		return fmt.Errorf("its object has the namespace %q and the name %q", obj.GetNamespace(), obj.GetName())
	}
	ing, err := source.As[*networkingv1.Ingress](obj)
	if err != nil {
		return err
	}
	if r.hosts[ing.Name] = ""; len(ing.Spec.Rules) > 0 {
		r.hosts[ing.Name] = ing.Spec.Rules[0].Host
	}
	return nil
}

// view returns a copy of what the run has sent so far.
func (r *run) view() view {
	returned, err := r.call.Result() // first, so that the events are all in
	r.mu.Lock()
	defer r.mu.Unlock()
	return view{maps.Clone(r.hosts), r.atComplete, slices.Collect(maps.Keys(r.waiting)), r.fewest, r.trouble, returned, err}
}

// A view is the state of a run at one moment.
type view struct {
	hosts, atComplete hosts
	waiting           []source.Kind
	fewest            int
	trouble           error
	returned          bool
	err               error
}

func (v view) complete() bool { return len(v.waiting) == 0 }

// await returns once done is true, and fails if the run ends or the time is up.
func (r *run) await(what string, done func(view) bool) (v view, err error) {
	contract.Poll(r.patience, func() bool {
		v = r.view()
		return done(v) || v.returned
	})
	if done(v) {
		return v, nil
	}
	how := fmt.Sprintf("%s have passed", r.patience)
	if v.returned {
		how = fmt.Sprintf("Run has returned %v", v.err)
	}
	return v, fmt.Errorf("%s without %s; the feed has %v, and waits for the kinds %v", how, what, v.hosts, v.waiting)
}

func (r *run) stop() error {
	r.cancel()
	if returned, _ := r.call.Wait(r.patience); !returned {
		return fmt.Errorf("the source's Run is still running %s after its context ended", r.patience)
	}
	return nil
}

// goroutines returns the stacks of those that the run has started, apart from
// idle connections, which belong to their HTTP client.
func (r *run) goroutines() []string {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a Builder does not fail
	return slices.DeleteFunc(strings.Split(profile.String(), "\n\n"), func(stack string) bool {
		return !strings.Contains(stack, fmt.Sprintf("%q:%q", label, r.id())) ||
			strings.Contains(stack, "net/http.(*persistConn)") || strings.Contains(stack, "ClientConn).readLoop")
	})
}
