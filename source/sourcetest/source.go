package sourcetest

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed/internal/testing/contract"
)

func sourceRules(t *testing.T, open func(*testing.T) Subject, patience time.Duration) (rules []contract.Rule) {
	t.Helper()
	probe := open(t)
	if probe.Source == nil || probe.Put == nil || probe.Delete == nil {
		t.Fatal("sourcetest: a Subject needs a Source, a Put and a Delete")
	}
	add := func(applies bool, name, text string, check func(*rig) error) {
		if applies {
			rules = append(rules, contract.Rule{Name: name, Text: text, Check: func(t *testing.T) error {
				return check(&rig{open(t), t, patience, hosts{}})
			}})
		}
	}
	add(true, "complete", "every object is sent, and then Complete for every watched kind", (*rig).checkComplete)
	add(true, "empty", "an empty store is complete too", (*rig).checkEmpty)
	add(true, "events", "each event is well formed, and its object is not changed later", (*rig).checkEvents)
	add(!probe.Static, "changes", "puts and deletes follow the store", (*rig).checkChanges)
	add(true, "rerun", "another run sends every object again", (*rig).checkRerun)
	add(probe.SetDown != nil, "outage", "a store that is down is reported, by an error or by Health, and never taken for an empty one", (*rig).checkOutage)
	add(true, "cancellation", "Run returns once its context has ended, and leaves no goroutine", (*rig).checkCancellation)
	return rules
}

// A rig plays the feed for one subject.
type rig struct {
	Subject
	t        *testing.T
	patience time.Duration
	stored   hosts
}

// From the first content of the store to the second, one Ingress stays, one
// changes, one goes and one is new.
var (
	first  = hosts{"shop": "shop.test", "blog": "blog.test", "wiki": "wiki.test"}
	second = hosts{"shop": "shop.test", "blog": "journal.test", "news": "news.test"}
)

func ingress(name, host string) *networkingv1.Ingress {
	service := &networkingv1.IngressServiceBackend{Name: name, Port: networkingv1.ServiceBackendPort{Number: 80}}
	path := networkingv1.HTTPIngressPath{Path: "/", PathType: new(networkingv1.PathTypePrefix), Backend: networkingv1.IngressBackend{Service: service}}
	rule := networkingv1.IngressRule{Host: host}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{path}}
	return &networkingv1.Ingress{
		TypeMeta:   metav1.TypeMeta{APIVersion: "networking.k8s.io/v1", Kind: "Ingress"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Spec:       networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{rule}},
	}
}

// store makes the store hold just these.
func (r *rig) store(want hosts) (err error) {
	for name, host := range want {
		if r.stored[name] != host {
			err = errors.Join(err, r.Put(ingress(name, host)))
		}
	}
	for name, host := range r.stored {
		if want[name] == "" {
			err = errors.Join(err, r.Delete(ingress(name, host)))
		}
	}
	if r.stored = want; err != nil {
		return fmt.Errorf("change the store: %w", err)
	}
	return nil
}

func (r *rig) start() *run {
	run := startRun(r.Source, r.patience)
	r.t.Cleanup(func() { _ = run.stop() }) // one rule judges that
	return run
}

// load fills the store, and returns a new run that has sent just that.
func (r *rig) load(want hosts) (*run, error) {
	if err := r.store(want); err != nil {
		return nil, err
	}
	run := r.start()
	v, err := run.await("Complete", view.complete)
	if err == nil && !maps.Equal(v.atComplete, want) {
		err = fmt.Errorf("at Complete the feed has %v, and the store %v", v.atComplete, want)
	}
	return run, err
}

// follow changes the store, and waits until the run has sent that.
func (r *rig) follow(run *run, want hosts) error {
	if err := r.store(want); err != nil {
		return err
	}
	_, err := run.await(fmt.Sprint("the change to ", want), func(v view) bool { return maps.Equal(v.hosts, want) })
	return err
}

func (r *rig) checkComplete() error {
	_, err := r.load(first)
	return err
}

func (r *rig) checkEmpty() error {
	_, err := r.load(hosts{})
	return err
}

func (r *rig) checkEvents() error {
	run, err := r.load(first)
	if run == nil {
		return err
	}
	if err == nil && !r.Static {
		err = r.follow(run, second)
	}
	err = errors.Join(err, run.stop())
	run.mu.Lock()
	defer run.mu.Unlock()
	if run.malformed != nil {
		return run.malformed
	}
	for _, s := range run.sent {
		if err := s.image.Compare(contract.ImageOf(content(s.event))); err != nil {
			return fmt.Errorf("%s has changed since it was sent:%w", s.event.Ref, err)
		}
	}
	return err
}

func (r *rig) checkChanges() error {
	run, err := r.load(first)
	for _, next := range []hosts{second, {}, first} {
		if err == nil {
			err = r.follow(run, next)
		}
	}
	return err
}

func (r *rig) checkRerun() error {
	for _, content := range []hosts{first, second} {
		run, err := r.load(content)
		if err != nil {
			return err
		}
		if err := run.stop(); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) checkOutage() error {
	if err := r.store(first); err != nil {
		return err
	}
	r.SetDown(true)
	run := r.start()
	v, err := run.await("word of an outage at the start", func(v view) bool { return v.reportsOutage() || v.complete() })
	r.SetDown(false)
	switch {
	case err != nil:
		return err
	case v.atComplete != nil && !maps.Equal(v.atComplete, first):
		return fmt.Errorf("while the store is down, the source is complete with %v", v.atComplete)
	}
	if run, err = r.recover(run); err != nil || r.Static {
		return err
	}

	r.SetDown(true)
	v, err = run.await("word of an outage", func(v view) bool { return v.reportsOutage() || v.fewest < len(first) })
	r.SetDown(false)
	if err != nil {
		return err
	}
	next, err := r.recover(run)
	if v.fewest < len(first) || run.view().fewest < len(first) {
		return errors.New("an outage has deleted objects from the feed")
	}
	if err != nil {
		return err
	}
	return r.follow(next, second)
}

func (v view) reportsOutage() bool { return v.err != nil || v.trouble != nil }

// recover returns a run that is complete and well: this one, or as in a feed a
// later one if it fails.
func (r *rig) recover(run *run) (*run, error) {
	var v view
	well := contract.Poll(r.patience, func() bool {
		if v = run.view(); v.err != nil {
			run = r.start()
		}
		return !v.reportsOutage() && v.complete() && maps.Equal(v.hosts, r.stored)
	})
	if !well {
		return nil, fmt.Errorf("%s after an outage, the feed has %v, waits for the kinds %v, and knows of this trouble: %v", r.patience, v.hosts, v.waiting, fmt.Sprint(errors.Join(v.err, v.trouble)))
	}
	return run, nil
}

func (r *rig) checkCancellation() error {
	late, err := r.load(first)
	if err != nil {
		return err
	}
	if err := stopAll(late); err != nil {
		return err
	}
	return stopAll(r.start()) // before it is complete
}

func stopAll(run *run) error {
	if err := run.stop(); err != nil {
		return err
	}
	var stacks []string
	if !contract.Poll(run.patience, func() bool { stacks = run.goroutines(); return len(stacks) == 0 }) {
		return fmt.Errorf("%s after Run has returned, its goroutines go on:\n%s", run.patience, strings.Join(stacks, "\n"))
	}
	return nil
}
