package kube

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/routefeed/routefeed/internal/kube/kubeclient"
	"github.com/routefeed/routefeed/internal/pause"
	"github.com/routefeed/routefeed/source"
)

const (
	// crdPoll is how often the server is asked for a kind that it lacks.
	crdPoll = 2 * time.Second
	// steadyWatch is how long a watch must last for its end to count as routine.
	steadyWatch = 10 * time.Second
)

var errResync = errors.New("resync is due")

// A watcher follows one kind in one namespace, or in all, through outages and
// the coming and going of its CRD.
type watcher struct {
	source.Watch
	namespace string
	selector  string // for the server
	resync    time.Duration

	server   *kubeclient.Server
	store    *store
	progress *progress
	logger   *slog.Logger

	upSince  time.Time // zero unless the current attempt has caught up
	unserved bool      // the server lacks the kind
	excused  bool      // the feed has been told why it lacks an optional kind
}

// String names what is watched as a role does.
func (w *watcher) String() string {
	if w.namespace == "" {
		return w.resource() + " cluster-wide"
	}
	return w.resource() + " in namespace " + w.namespace
}

func (w *watcher) resource() string {
	return schema.GroupResource{Group: w.Kind.Group, Resource: w.Plural}.String()
}

func (w *watcher) failure(verb string, err error) error {
	return fmt.Errorf("%s %s: %w", verb, w, err)
}

var watchPauses = pause.Schedule{First: 100 * time.Millisecond, Longest: 2 * time.Second}

// run makes attempts until ctx ends. It gives up only while the source is not
// complete, so that a start never hangs.
func (w *watcher) run(ctx context.Context) error {
	pauses := watchPauses.Backoff()
	var failingSince time.Time
	for {
		w.upSince = time.Time{}
		listed, err := w.attempt(ctx)
		if ctx.Err() != nil {
			return nil
		}
		caughtUp := !w.upSince.IsZero()
		if err == nil || caughtUp && time.Since(w.upSince) > steadyWatch {
			pauses = watchPauses.Backoff()
			failingSince = time.Time{}
		}
		if err == nil {
			continue
		}
		w.logger.Debug("watch interrupted", "resource", w.String(), "error", err)

		// One failure is no outage: watches expire, and the next attempt mends that.
		delay := pauses.Step()
		repeated := !failingSince.IsZero()
		if !repeated || caughtUp {
			failingSince = time.Now()
		}
		if repeated {
			if !w.progress.complete() && time.Since(failingSince) > w.server.Timeout {
				return err
			}
			if w.store.synced && !caughtUp {
				w.progress.down(w, err)
			}
			// Spare the server a large list every two seconds.
			delay += min(time.Duration(listed)*time.Millisecond, 30*time.Second)
		}
		if !pause.Sleep(ctx, delay) {
			return nil
		}
	}
}

// attempt follows the kind for as long as it can, and says how many objects it
// listed. It returns no error when a new attempt is simply due.
func (w *watcher) attempt(ctx context.Context) (listed int, err error) {
	client, err := w.server.Client(ctx, w.Resource)
	if errors.Is(err, kubeclient.ErrNotServed) {
		if err := w.confirmAbsent(ctx); err != nil {
			return 0, err
		}
		client, err = w.awaitCRD(ctx)
	}
	if err != nil {
		return 0, err
	}
	w.unserved = false
	listed, err = follow(ctx, w, client)
	if w.Optional && apierrors.IsForbidden(err) {
		w.withhold(err)
		return listed, w.awaitRights(ctx)
	}
	if errors.Is(err, errResync) {
		w.store.repeat = true
		return listed, nil
	}
	return listed, err
}

// confirmAbsent completes a kind that the server really lacks. One that is
// starting denies the kinds of CRDs that it has yet to load.
func (w *watcher) confirmAbsent(ctx context.Context) error {
	err := w.server.Ready(ctx)
	if err == nil {
		if _, err = w.server.Client(ctx, w.Resource); err == nil {
			err = errors.New("it has just appeared")
		}
	}
	if !errors.Is(err, kubeclient.ErrNotServed) {
		return w.failure("look for", err)
	}
	// Removing a CRD deletes its objects first. If the feed has seen none go, they
	// may well exist, in a version that it cannot read.
	if !w.store.empty() && !w.server.LacksCRD(ctx, w.Resource) {
		return w.failure("look for", fmt.Errorf("%w in %s any more; its objects stay until it does, or until a restart", err, strings.Join(w.Versions, " or ")))
	}
	w.logger.Debug("kind is not installed", "resource", w.String())
	w.unserved = true
	w.store.begin("")
	w.store.commit()
	w.noteAbsence()
	w.upSince = time.Now()
	w.progress.up(w)
	return nil
}

// awaitCRD polls, since watching CRDs would need rights on them.
func (w *watcher) awaitCRD(ctx context.Context) (*kubeclient.Client, error) {
	// Watchers that ask at the same moment share a request.
	for pause.Sleep(ctx, crdPoll-time.Since(pollEpoch)%crdPoll) {
		client, err := w.server.Client(ctx, w.Resource)
		if errors.Is(err, kubeclient.ErrNotServed) {
			continue
		}
		if err == nil {
			w.logger.Info("kind has been installed", "resource", w.String(), "version", client.Version)
		}
		return client, err
	}
	return nil, ctx.Err()
}

var pollEpoch = time.Now()

func (w *watcher) up() {
	w.upSince = time.Now()
	w.release()
	w.progress.up(w)
}
