package kube

import (
	"context"
	"fmt"
	"time"

	"github.com/routefeed/routefeed/internal/pause"
	"github.com/routefeed/routefeed/source"
)

// resourceKind carries the findings that are about a kind rather than an object.
var resourceKind = source.Kind{Kind: "Resource"}

// Each refusal is a line in the server's audit log, so they become rare.
var rightsPauses = pause.Schedule{First: 250 * time.Millisecond, Longest: 30 * time.Second}

// withhold lets the source go on without an optional kind that it may not read.
func (w *watcher) withhold(cause error) {
	w.excused = true
	w.store.send(source.Withheld(w.Kind, w.namespace, cause), source.Unreadable(resourceKind, w.namespace, w.resource(), source.Finding{
		Code: source.CodeForbidden, Severity: source.Warning,
		Message: fmt.Sprintf("objects of the kind %s are not read; grant list and watch on %s, which takes effect without a restart", w.Kind.Kind, w),
	}))
	w.progress.up(w)
}

// noteAbsence says that an optional kind of route has no CRD.
func (w *watcher) noteAbsence() {
	if w.release(); w.Optional && w.Routes {
		w.excused = true
		w.store.send(source.Unreadable(resourceKind, w.namespace, w.resource(), source.Finding{
			Code: source.CodeUnsupported, Severity: source.Note,
			Message: fmt.Sprintf("the cluster has no CRD for the kind %s; install it to use such routes, which takes no restart", w.Kind.Kind),
		}))
	}
}

// release takes back what withhold or noteAbsence has said.
func (w *watcher) release() {
	if w.excused {
		w.excused = false
		w.store.send(source.Withheld(w.Kind, w.namespace, nil), source.Delete(resourceKind, w.namespace, w.resource()))
	}
}

// awaitRights polls, since watching roles would need rights on them.
func (w *watcher) awaitRights(ctx context.Context) error {
	for pauses := rightsPauses.Backoff(); pause.Sleep(ctx, pauses.Step()); {
		if denied, err := w.probe(ctx); err == nil && denied.cause == nil {
			return nil
		}
	}
	return ctx.Err()
}
