package valkey

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/routefeed/routefeed/internal/pause"
	"github.com/routefeed/routefeed/internal/valkeystore"
)

// A follower keeps a copy current. It applies the log for as long as each entry
// follows the one before, and otherwise loads the state.
type follower struct {
	store *valkeystore.Store
	copy  *feedCopy
	// position is where to go on in the log, or empty if the state is needed.
	position string
	// older is the time of a state that was passed over for being older than the copy.
	older int64
}

// pollInterval is how often to look for a state that is not there yet.
const pollInterval = 200 * time.Millisecond

var (
	errUnpublished = errors.New("it is not published; the server may have been flushed, or the publisher has yet to start")
	errPartial     = errors.New("a part of it is missing; waiting for the publisher to mend that")
	errOlder       = errors.New("the server has gone back to an older state; waiting for the publisher")
)

// follow works on one connection, until that fails.
func (f *follower) follow(ctx context.Context) error {
	conn, err := f.store.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for err == nil {
		if f.position == "" {
			err = f.load(ctx, conn)
		} else {
			err = f.advance(ctx, conn)
		}
	}
	return err
}

// load waits for a state that can be believed, and applies it.
func (f *follower) load(ctx context.Context, conn *valkeystore.Conn) error {
	var refused valkeystore.Glance
	for ; ; pause.Sleep(ctx, pollInterval) {
		now, err := conn.Glance(ctx)
		if err != nil {
			return err
		}
		if now.Head == nil {
			f.copy.report(errUnpublished)
			continue
		}
		if now.Head.ID() == refused.Head.ID() && now.Fields == refused.Fields {
			continue
		}
		state, err := conn.Load(ctx)
		if err != nil {
			return err
		}
		if doubt := f.doubt(state); doubt != nil {
			f.copy.report(doubt)
			refused = now
			continue
		}
		f.position, f.older = state.Position, 0
		f.copy.replace(state, health(state.Head, state.Head.ID() == now.Head.ID() && now.Head.Expired(now.Now)))
		return nil
	}
}

// doubt says why a state must not replace the copy.
func (f *follower) doubt(state valkeystore.Contents) error {
	switch head, have := state.Head, f.copy.head; {
	case head == nil:
		return errUnpublished
	case head.Objects > len(state.Records):
		return errPartial
	case have == nil:
	case head.Publisher == have.Publisher:
		if head.Commit < have.Commit {
			return errOlder
		}
	case head.Time < have.Time && (f.older == 0 || head.Time <= f.older):
		// As after a restart from an old snapshot. If a publisher goes on writing
		// with such times, it is only the server's clock that has gone back.
		f.older = head.Time
		return errOlder
	}
	return nil
}

// advance applies the next commits, or finds out why there are none.
func (f *follower) advance(ctx context.Context, conn *valkeystore.Conn) error {
	commits, err := conn.Follow(ctx, f.position, min(f.copy.head.LeaseTime()/5+time.Millisecond, 2*time.Second))
	if err != nil || len(commits) > 0 {
		f.apply(commits, err)
		return err
	}
	now, err := conn.Glance(ctx)
	if err != nil {
		return err
	}
	if now.Head.ID() == f.copy.head.ID() {
		f.copy.report(health(now.Head, now.Head.Expired(now.Now)))
		return nil
	}
	// A commit has just come in, or the log is not the one that was followed.
	commits, err = conn.Follow(ctx, f.position, 0)
	f.apply(commits, err)
	return err
}

// apply applies commits as one step if they lead on from the copy, and has the
// state loaded otherwise.
func (f *follower) apply(commits []valkeystore.Contents, err error) {
	if err != nil && !errors.Is(err, valkeystore.ErrFormat) {
		return // the position holds on the next connection
	}
	f.position = ""
	if err != nil || len(commits) == 0 {
		return
	}
	head, records := f.copy.head, map[string][]byte{}
	for _, c := range commits {
		if c.Head == nil || c.Head.Before() != head.ID() {
			return
		}
		head = c.Head
		maps.Copy(records, c.Records)
		for field, patch := range c.Patches {
			old, changed := records[field]
			if !changed {
				old = f.copy.large[field]
			}
			if records[field], err = valkeystore.Patch(old, patch); err != nil {
				return
			}
		}
	}
	f.position = commits[len(commits)-1].Position
	f.copy.update(head, records, health(head, false))
}

// health says why a copy that is at head may still be out of date.
func health(head *valkeystore.Head, silent bool) error {
	switch {
	case silent:
		return fmt.Errorf("its publisher has been silent for more than %v", head.LeaseTime())
	case len(head.Down) > 0:
		return fmt.Errorf("its publisher is out of touch with the sources %q", head.Down)
	case head.Held > 0:
		return fmt.Errorf("its publisher's settings hide %d of its objects, which are no longer updated; see that one's log", head.Held)
	case !head.Whole:
		return errors.New("its publisher is out of touch with a source")
	}
	return nil
}
