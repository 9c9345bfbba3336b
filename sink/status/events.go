package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/routefeed/routefeed/internal/few"
	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// tell records an Event if the object's problems may have changed. With
// unknownPast, it may have had a warning from another process.
func (s *Sink) tell(ctx context.Context, origin *source.Origin, last, now verdict, unknownPast bool) error {
	e := now.warning
	if s.noEvents || !now.ours || e == last.warning && !unknownPast {
		return nil
	}
	if !e.Warning {
		e = kubewrite.Event{Recovery: true, Reason: "Resolved", Message: "no problem is left"}
	}
	e.Topic, e.RenewAfter = s.controller, s.eventRenewal()/2
	return s.client.Event(ctx, origin, e)
}

func (s *Sink) eventRenewal() time.Duration { return cmp.Or(max(s.renewal, 0), kubewrite.Renewal) }

// warningOf sums up an object's errors and warnings. It is zero if there are none.
func (s *Sink) warningOf(r *sink.Report) kubewrite.Event {
	if len(r.Findings) == 0 {
		return kubewrite.Event{}
	}
	var foreign []string
	parents, _ := attach.ParentsFact.Get(r.Facts)
	for i, p := range parents {
		if p.Found && !isOwn(p, s.controller) {
			foreign = append(foreign, fmt.Sprintf("spec.parentRefs[%d]", i))
		}
	}
	var problems []source.Finding
	for _, severity := range []source.Severity{source.Error, source.Warning} {
		for _, f := range r.Findings {
			if f.Severity == severity && !slices.Contains(foreign, f.Field) {
				problems = append(problems, f)
			}
		}
	}
	if len(problems) == 0 {
		return kubewrite.Event{}
	}
	return kubewrite.Event{Warning: true, Reason: reasonOf(problems[0]), Message: describe(problems)}
}

// reasonOf returns the finding's reason, or else its code as in "MissingSecret".
func reasonOf(f source.Finding) string {
	if f.Reason != "" {
		return f.Reason
	}
	var reason strings.Builder
	for word := range strings.FieldsFuncSeq(string(f.Code), func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') }) {
		reason.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return reason.String()
}

// describe spells out the first few findings, and counts the others.
func describe(findings []source.Finding) string {
	return strings.Join(few.Parts(3, findings, func(f source.Finding) string {
		return source.Finding{Field: f.Field, Message: f.Message}.String()
	}), " | ")
}
