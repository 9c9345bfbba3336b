package resolvetest

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

func rules(s Subject) []contract.Rule {
	rule := func(name, text string, check func(r *rig, another func() (*rig, error)) error) contract.Rule {
		return contract.Rule{Name: name, Text: text, Check: func(t *testing.T) error {
			another := func() (*rig, error) { return newRig(t, s) }
			r, err := another()
			if err != nil {
				return err
			}
			return check(r, another)
		}}
	}
	alone := func(name, text string, check func(*rig) error) contract.Rule {
		return rule(name, text, func(r *rig, _ func() (*rig, error)) error { return check(r) })
	}
	return []contract.Rule{
		alone("description", "Describe returns the same value on every call, which a feed accepts", checkDescription),
		alone("samples", "the resolver works on the samples, reading declared inputs alone", checkSamples),
		alone("output", contract.OutputText, checkOutput),
		alone("pure", "equal objects and reads give an equal outcome: no state, no clock, no map order, and no edit of an input's value", checkPure),
		rule("history", "the outcome does not depend on how the objects came and went; read other objects through inputs alone", checkHistory),
		alone("ownership", "what the draft shares is replaced, and never edited; see resolve.Object", checkOwnership),
		alone("bad-input", "bad input is a finding, and neither an error nor a panic", checkBadInput),
	}
}

func checkDescription(r *rig) error {
	before := r.resolver.Describe()
	if err := r.put(r.samples...); err != nil {
		return err
	}
	after := r.resolver.Describe()
	if !slices.Equal(before.Inputs, after.Inputs) {
		return errors.New("the Inputs are others on each call; make them once")
	}
	before.Inputs, after.Inputs = nil, nil
	return contract.ImageOf(before).Compare(contract.ImageOf(after))
}

func checkSamples(r *rig) error {
	worked := false
	r.around = func(o *resolve.Object, call func() error) error {
		before := outcomeOf(o)
		err := call()
		worked = worked || !reflect.DeepEqual(before, outcomeOf(o))
		return err
	}
	if err := r.put(r.samples...); err != nil || worked {
		return err
	}
	return fmt.Errorf("it has changed none of the %d objects that it ran on; add samples that it works on", len(r.latest))
}

func withOutputCheck(o *resolve.Object, call func() error) error {
	if err := call(); err != nil {
		return err
	}
	return contract.CheckOutput(&o.Draft)
}

func checkOutput(r *rig) error {
	r.around = withOutputCheck
	return r.put(r.samples...)
}

func checkPure(r *rig) error {
	r.around = func(o *resolve.Object, call func() error) error {
		start := outcomeOf(o)
		if err := call(); err != nil {
			return err
		}
		want := contract.ImageOf(outcomeOf(o))
		for i := range 20 { // often enough for the order of a small map to show
			last := outcomeOf(o)
			o.Draft, o.Hold = *contract.CloneDraft(start.Draft), start.hold
			if err := call(); err != nil {
				return err
			}
			if now := outcomeOf(o); i == 0 || !reflect.DeepEqual(last, now) { // images are slow
				if err := want.Compare(contract.ImageOf(now)); err != nil {
					return fmt.Errorf("another call has another outcome:%w", err)
				}
			}
		}
		return nil
	}
	return r.put(r.samples...)
}

func checkHistory(r *rig, another func() (*rig, error)) error {
	expect := func(after string, puts []source.Event) error {
		fresh, err := another()
		if err != nil {
			return err
		}
		if err := errors.Join(r.fault, fresh.put(puts...)); err != nil {
			return err
		}
		if err := fresh.picture().compare(r.picture()); err != nil {
			return fmt.Errorf("after %s, and compared with a new feed, %w", after, err)
		}
		return nil
	}
	for _, put := range slices.Backward(r.samples) {
		_ = r.put(put) // which expect reports
	}
	if err := expect("putting the objects one by one", r.samples); err != nil {
		return err
	}
	for i, put := range r.samples {
		_ = r.remove(put)
		if err := expect("deleting "+put.Ref.String(), slices.Delete(slices.Clone(r.samples), i, i+1)); err != nil {
			return err
		}
		_ = r.put(put)
	}
	return expect("deleting and restoring each object", r.samples)
}

func checkOwnership(r *rig) error {
	r.around = func(o *resolve.Object, call func() error) error {
		shared, origin := contract.CloneDraft(&o.Draft), o.Origin
		before := contract.ImageOf(shared)
		if err := call(); err != nil {
			return err
		}
		if o.Origin != origin {
			return errors.New("the origin was replaced")
		}
		if err := before.Compare(contract.ImageOf(shared)); err != nil {
			return fmt.Errorf("a shared value was edited:%w", err)
		}
		return nil
	}
	return r.put(r.samples...)
}

func checkBadInput(r *rig) error {
	r.around = withOutputCheck
	if err := r.put(r.samples...); err != nil {
		return err
	}
	for _, put := range r.samples {
		for what, obj := range contract.Damaged(put.Object) {
			if err := r.put(source.Put(put.Ref.GroupKind(), obj)); err != nil {
				return fmt.Errorf("%s %s: %w", put.Ref, what, err)
			}
		}
		if err := r.put(put); err != nil {
			return err
		}
	}
	return nil
}
