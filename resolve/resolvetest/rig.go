package resolvetest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// A rig is a feed with the resolver, whose calls it watches. A source's Send
// makes those calls, so they all run in the test's goroutine.
type rig struct {
	resolver resolve.Resolver
	source   *feedtest.Source
	// samples are the puts of the subject's objects, which start outside the feed.
	samples []source.Event
	// around makes each call.
	around func(o *resolve.Object, call func() error) error
	// fault is the first error of a call.
	fault error
	// latest has the outcome of the last call on each object in the feed.
	latest map[source.Ref]outcome
}

type outcome struct {
	*source.Draft
	hold bool
}

func outcomeOf(o *resolve.Object) outcome { return outcome{contract.CloneDraft(&o.Draft), o.Hold} }

func newRig(t *testing.T, s Subject) (*rig, error) {
	r := &rig{resolver: s.New(), source: feedtest.NewSource(), latest: map[source.Ref]outcome{}}
	r.around = func(_ *resolve.Object, call func() error) error { return call() }
	opts := slices.Concat(s.Options, []routefeed.Option{routefeed.From(r.source), routefeed.Resolve(resolve.New(r.resolver.Describe(), r.resolve))})
	feed, err := routefeed.New(opts...)
	if err != nil {
		return nil, err
	}
	if r.samples, err = contract.Samples(t, feed.Watches(), s.Manifests); err != nil {
		return nil, err
	}
	feedtest.Run(t, opts...)
	return r, nil
}

func (r *rig) resolve(o *resolve.Object) error {
	ref := o.Origin.Ref
	ref.Source = ""
	err := r.around(o, func() error { return contract.Guard(func() error { return r.resolver.Resolve(o) }) })
	if err != nil && r.fault == nil {
		r.fault = fmt.Errorf("resolving %s: %w", ref, err)
	}
	r.latest[ref] = outcomeOf(o)
	return err
}

// put sends copies of objects, as one step.
func (r *rig) put(puts ...source.Event) error {
	var events []source.Event
	for _, put := range puts {
		events = append(events, contract.Fresh(put))
	}
	r.source.Send(events...)
	return r.fault
}

// remove deletes objects, as one step.
func (r *rig) remove(puts ...source.Event) error {
	var events []source.Event
	for _, put := range puts {
		events = append(events, source.Delete(put.Ref.GroupKind(), put.Ref.Namespace, put.Ref.Name))
		delete(r.latest, put.Ref)
	}
	r.source.Send(events...)
	return r.fault
}

// A picture has the image of each object's outcome.
type picture map[source.Ref]contract.Image

func (r *rig) picture() picture {
	p := picture{}
	for ref, outcome := range r.latest {
		p[ref] = contract.ImageOf(outcome)
	}
	return p
}

func (p picture) compare(other picture) error {
	for _, ref := range slices.SortedFunc(maps.Keys(p), func(a, b source.Ref) int { return strings.Compare(a.ID(), b.ID()) }) {
		if err := p[ref].Compare(other[ref]); err != nil {
			return fmt.Errorf("%s has another outcome:%w", ref, err)
		}
	}
	if len(p) != len(other) {
		return errors.New("the resolver has run on other objects")
	}
	return nil
}
