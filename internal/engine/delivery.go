package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// delivery says how far the sink has come with an object's items.
func (out *outlet) delivery(o *object) sink.Delivery {
	result := sink.Delivery{Sink: out.Name, Remote: out.needs.Remote, State: sink.Taken, Items: out.needs.Items}
	debts := out.backlog.byOwner[o]
	if !out.synced || len(debts) > 0 || out.mayHaveLeftovers(o) {
		result.State = sink.Pending
	}
	if !out.synced && out.applyErr != nil {
		result.Error = out.applyErr.Error()
	}
	// The worst failure stands, and of equals the first key, so that the report
	// does not change by itself.
	var worst *debt
	for d := range debts {
		if d.err != nil && (worst == nil || d.refused() && !worst.refused() || d.refused() == worst.refused() && d.key.ID < worst.key.ID) {
			worst = d
		}
	}
	if worst != nil {
		if result.Error = worst.err.Error(); worst.refused() {
			result.State = sink.Refused
		}
	}
	return result
}

// mayHaveLeftovers reports whether a remote sink may still store items that the
// object no longer has, since its last complete batch did not let it prune them.
func (out *outlet) mayHaveLeftovers(o *object) bool {
	return out.needs.Remote && (out.unpruned[o] || !out.pruned[o.shelf.source])
}

// releaseGrain gathers the releases that each call for a complete batch.
const releaseGrain = 500 * time.Millisecond

// release sends what was kept back while the object was held.
func (out *outlet) release(o *object) {
	out.backlog.release(o)
	if out.unpruned[o] {
		out.resyncAt = earlier(out.resyncAt, out.engine.now.Add(releaseGrain))
		out.wake()
	}
}

// notePruned records how far the complete batch that the sink took let it prune.
func (out *outlet) notePruned(s *shipment) {
	e := out.engine
	for o := range out.unpruned {
		if !s.held[o] {
			delete(out.unpruned, o)
			e.touch(o)
		}
	}
	if out.needs.Remote && !maps.Equal(out.pruned, out.covered) {
		out.touchAll()
	}
	out.pruned = out.covered
}

// appendRefusals adds a finding for each of the object's items that the sink
// has failed for good.
func (out *outlet) appendRefusals(findings []source.Finding, o *object) []source.Finding {
	first := len(findings)
	for d := range out.backlog.byOwner[o] {
		if !d.refused() || d.now.item != nil && d.now.owner() != o {
			continue
		}
		f := source.Finding{Code: source.CodeRefused, Severity: source.Error, Message: fmt.Sprintf("refused by sink %s: %v", out.Name, d.err)}
		if route, ok := d.now.item.(*source.IngressValues); ok {
			f.Field = route.Field
		}
		findings = append(findings, f)
	}
	slices.SortFunc(findings[first:], func(a, b source.Finding) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	return findings
}
