package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// delivery says how far the sink has come with an object's items.
func (out *outlet) delivery(o *object) sink.Delivery {
	result := sink.Delivery{Sink: out.Name, Remote: out.needs.Remote, State: sink.Taken}
	debts := out.backlog.byOwner[o]
	if !out.synced || len(debts) > 0 {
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
