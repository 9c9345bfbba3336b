package engine

import (
	"fmt"
	"slices"

	"github.com/routefeed/routefeed/source"
)

// fallback is the outcome when a plugin has failed. The object keeps what it had
// won and gains the given routes, so that no rival inherits them, but they lead nowhere.
func (o *object) fallback(b *base, err error, gained []offer) *outcome {
	problem := &source.Problem{Code: source.CodePluginFailed, Message: err.Error()}
	d := source.Draft{Findings: slices.Clone(b.draft.Findings)}
	d.Findf(source.Error, source.CodePluginFailed, "", "%v; requests for this object's routes fail until it or the plugin is corrected", err)
	result := &outcome{findings: d.Findings, facts: o.notes().facts, hold: o.held}
	offered := map[source.Key]bool{}
	offerClosed := func(item source.Item) {
		if open := source.RouteOf(item); open != nil {
			route := open.Clone()
			route.Filters = nil
			for i := range route.Targets {
				route.Targets[i].Invalid = problem
			}
			item = source.Published(&route)
		}
		if key := source.KeyOf(item); !offered[key] {
			offered[key], result.offers = true, append(result.offers, offer{item, key})
		}
	}
	for _, c := range o.claims {
		if o.shelf.source.engine.election.won(c) {
			offerClosed(c.item)
		}
	}
	for _, g := range gained {
		// Without a listener, a Gateway's route would answer everywhere.
		if route := source.RouteOf(g.item); route != nil && route.Unattached == "" && (route.Entry != nil || b.draft.Binding == nil || !b.draft.Binding.Gateways) {
			offerClosed(g.item)
		}
	}
	return result
}

// attempt runs the resolvers but for those that have failed, to which it adds one
// that fails now.
func (o *object) attempt(b *base, failed *[]*resolver) (result *outcome, err error) {
	var at progress
	err = guard(o.shelf.source.logger, func() (err error) {
		result, err = o.runResolvers(b, *failed, &at)
		return err
	})
	if err == nil {
		return result, nil
	}
	if at.resolver != nil {
		*failed = append(*failed, at.resolver)
	}
	return nil, fmt.Errorf("%s failed: %w", at.step, err)
}

// progress says where an attempt is, for a failure.
type progress struct {
	step     string
	resolver *resolver
}

// outcomeFor never fails. After a plugin's failure the others still say which
// routes the object has, since a new process has no earlier claims to go by.
func (o *object) outcomeFor(b *base) *outcome {
	var failed []*resolver
	var result *outcome
	var cause error
	if b.adaptErr == nil || len(b.draft.Routes) > 0 {
		result, cause = o.attempt(b, &failed)
	}
	if b.adaptErr != nil {
		cause = fmt.Errorf("the adapter failed: %s", *b.adaptErr)
	}
	if cause == nil {
		return result
	}
	for skipped := 0; result == nil && len(failed) > skipped; {
		skipped = len(failed)
		result, _ = o.attempt(b, &failed) // the first cause is the one to report
	}
	if result == nil {
		return o.fallback(b, cause, nil)
	}
	return o.fallback(b, cause, result.offers)
}
