package status

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"sync/atomic"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A digest stands for an update, so that no status need be kept.
type digest [16]byte

func digestOf(u update) digest {
	data, _ := json.Marshal(u) // updates are plain data
	sum := sha256.Sum256(data)
	return digest(sum[:])
}

// A verdict is what one report asks for. It is zero for an object that the
// sink does not look at.
type verdict struct {
	report  *sink.Report
	seen    *observation
	update  update
	ours    bool
	warning kubewrite.Event
}

func (s *Sink) judge(subject *subject, item source.Item) (v verdict) {
	if v.report, _ = item.(*sink.Report); v.report == nil {
		return v
	}
	if v.seen, _ = s.fact.Get(v.report.Facts); v.seen == nil {
		return v
	}
	if v.update, v.ours = subject.want(v.report, v.seen); v.ours {
		v.warning = s.warningOf(v.report)
	}
	return v
}

// Apply implements [sink.Sink].
func (s *Sink) Apply(ctx context.Context, b *sink.Batch) error {
	var warned atomic.Bool
	var held atomic.Pointer[source.Origin]
	err := s.client.Apply(ctx, b, func(ctx context.Context, c *sink.Change) error {
		origin := reportOrigin(c)
		subject := s.subjects[origin.GroupKind()]
		if subject == nil {
			return nil
		}
		last, now := s.judge(subject, c.Old), s.judge(subject, c.New)
		if last.ours && last.report.Origin.UID != origin.UID {
			last = verdict{} // a namesake's
		}
		if now.warning.Warning {
			warned.Store(true)
		}
		u := now.update
		switch {
		case subject.stored == nil:
			u = nil
		case u == nil && last.ours && !now.ours:
			u = subject.withdraw(last.update, now.report)
		case u != nil && digestOf(u) == now.seen.stored.digest:
			u = nil
		}
		// The Event goes first. If the process dies in between, its successor
		// still finds the status out of date, and so looks at the Event again.
		err := s.tell(ctx, origin, last, now, u != nil && b.Complete)
		if u == nil {
			return err
		}
		wrote, writeErr := s.client.Modify(ctx, subject.resource, origin, func(obj source.Object) error {
			if obj.GetDeletionTimestamp() != nil || now.report != nil && obj.GetGeneration() != origin.Generation {
				return nil // the verdict is out of date, and the next is on its way
			}
			return u.applyTo(obj)
		}, "status")
		if entries, ok := u.(*entriesUpdate); ok && entries.held {
			held.Store(origin)
		}
		if wrote {
			b.Logger.Debug("wrote status", "object", origin.String(), "generation", origin.Generation)
		}
		return errors.Join(err, writeErr)
	})
	if origin := held.Load(); origin != nil {
		b.Logger.Warn("keeping this controller's status for classes that the feed does not serve; if that is a slip, correct the classes",
			"controller", s.controller, "example", origin.String())
	}
	if warned.Load() && !s.noEvents {
		b.ResyncAfter = s.eventRenewal()
	}
	return err
}

func reportOrigin(c *sink.Change) *source.Origin {
	if c.New == nil {
		return c.Old.(*sink.Report).Origin
	}
	return c.New.(*sink.Report).Origin
}
