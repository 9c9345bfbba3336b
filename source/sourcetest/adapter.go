package sourcetest

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/source"
)

func adapterRules(s AdapterSubject) []contract.Rule {
	withSamples := func(name, text string, check func(source.Adapter, []source.Event) error) contract.Rule {
		return contract.Rule{Name: name, Text: text, Check: func(t *testing.T) error {
			if err := checkResource(s.Adapter); err != nil {
				return err
			}
			r := s.Adapter.Resource()
			puts, err := contract.Samples(t, []source.Watch{{Resource: r, Routes: true}}, s.Manifests)
			if err != nil {
				return err
			}
			if len(puts) == 0 {
				return fmt.Errorf("the manifests hold no %s in the versions %v", r.Kind, r.Versions)
			}
			return check(s.Adapter, puts)
		}}
	}
	return []contract.Rule{
		{Name: "resource", Text: "Resource returns the same value on every call, which a feed accepts", Check: func(*testing.T) error { return checkResource(s.Adapter) }},
		withSamples("samples", "the samples give routes that can be matched, or other items", checkSamples),
		withSamples("output", contract.OutputText, each(checkOutput)),
		withSamples("pure", "the draft depends on the object alone, also in concurrent calls", checkPure),
		withSamples("ownership", "Adapt changes neither the object nor the draft's origin", each(checkOwnership)),
		withSamples("forms", "an unstructured object gives the same draft as a typed one; see source.As", each(checkForms)),
		withSamples("bad-input", "bad input is a finding, and neither an error nor a panic", each(checkBadInput)),
	}
}

func each(check func(source.Adapter, source.Event) error) func(source.Adapter, []source.Event) error {
	return func(a source.Adapter, puts []source.Event) error {
		for _, put := range puts {
			if err := check(a, put); err != nil {
				return fmt.Errorf("%s: %w", put.Ref, err)
			}
		}
		return nil
	}
}

func newDraft(put source.Event) *source.Draft {
	obj := put.Object
	origin := &source.Origin{
		Ref: put.Ref, Version: obj.GetObjectKind().GroupVersionKind().Version, UID: string(obj.GetUID()),
		Labels: source.NewLabels(obj.GetLabels()), Annotations: source.NewLabels(obj.GetAnnotations()),
	}
	origin.Source = feedtest.SourceName
	return &source.Draft{Origin: origin}
}

// adapt returns the draft for a copy of the object.
func adapt(a source.Adapter, put source.Event) (*source.Draft, error) {
	d := newDraft(put)
	return d, contract.Guard(func() error { return a.Adapt(contract.Fresh(put).Object, d) })
}

func checkResource(a source.Adapter) error {
	if _, err := routefeed.New(routefeed.From(feedtest.NewSource()), routefeed.Bare(), routefeed.Adapt(a)); err != nil {
		return err
	}
	before := contract.ImageOf(a.Resource())
	return before.Compare(contract.ImageOf(a.Resource()))
}

func checkSamples(a source.Adapter, puts []source.Event) error {
	made := 0
	err := each(func(a source.Adapter, put source.Event) error {
		d, err := adapt(a, put)
		made += len(d.Routes) + len(d.Items)
		for i := range d.Routes {
			route := d.Routes[i].Clone()
			err = errors.Join(err, route.Normalize())
		}
		return err
	})(a, puts)
	if err == nil && made == 0 {
		return errors.New("no sample gives a route or an item")
	}
	return err
}

func checkOutput(a source.Adapter, put source.Event) error {
	d, err := adapt(a, put)
	if err != nil {
		return err
	}
	return contract.CheckOutput(d)
}

func checkPure(a source.Adapter, puts []source.Event) error {
	images := map[source.Ref]contract.Image{}
	var drafts []*source.Draft
	for _, put := range puts {
		d, err := adapt(a, put)
		if err != nil {
			return fmt.Errorf("%s: %w", put.Ref, err)
		}
		images[put.Ref], drafts = contract.ImageOf(d), append(drafts, d)
	}
	again := each(func(a source.Adapter, put source.Event) error {
		d, err := adapt(a, put)
		if err != nil {
			return err
		}
		if err := images[put.Ref].Compare(contract.ImageOf(d)); err != nil {
			return fmt.Errorf("another call gives another draft:%w", err)
		}
		return nil
	})
	// Often enough for the order of a small map to show.
	if err := again(a, slices.Repeat(puts, 20)); err != nil {
		return err
	}
	for i, d := range drafts {
		if err := images[puts[i].Ref].Compare(contract.ImageOf(d)); err != nil {
			return fmt.Errorf("%s: later calls have changed its draft:%w", d.Origin.Ref, err)
		}
	}
	var group errgroup.Group
	for range 4 {
		group.Go(func() error { return again(a, puts) })
	}
	return group.Wait()
}

func checkOwnership(a source.Adapter, put source.Event) error {
	d := newDraft(put)
	object, origin := contract.ImageOf(put.Object), contract.ImageOf(d.Origin)
	if err := a.Adapt(put.Object, d); err != nil {
		return err
	}
	return errors.Join(object.Compare(contract.ImageOf(put.Object)), origin.Compare(contract.ImageOf(d.Origin)))
}

func checkForms(a source.Adapter, put source.Event) error {
	typed, err := adapt(a, put)
	if err != nil {
		return err
	}
	if put.Object, err = contract.Unstructured(put.Object); err != nil {
		return err
	}
	untyped, err := adapt(a, put)
	if err != nil {
		return err
	}
	return contract.ImageOf(typed).Compare(contract.ImageOf(untyped))
}

func checkBadInput(a source.Adapter, put source.Event) error {
	for what, obj := range contract.Damaged(put.Object) {
		if err := checkOutput(a, source.Put(put.Ref.GroupKind(), obj)); err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
	}
	return nil
}
