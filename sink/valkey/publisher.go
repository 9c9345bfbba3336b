package valkey

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/routefeed/routefeed/internal/valkeystore"
)

// A publisher commits contents to the store, for as long as no other holds it.
type publisher struct {
	store *valkeystore.Store
	name  string
	lease time.Duration

	conn     *valkeystore.Conn
	detach   func() bool // keeps the end of the term from closing conn
	attempts uint64
	// last is the head that this publisher wrote, or nil if the store has to be
	// read. strangers counts the fields in the state that are not routefeed's.
	last      *valkeystore.Head
	strangers int
	log       logBudget
	large     valkeystore.LargeRecords
	// seen is the last head that anyone was seen to write, and held the records of
	// other scopes under it. Both outlast a server that loses the feed.
	seen *valkeystore.Head
	held map[string][]byte
}

func newPublisher(store *valkeystore.Store, lease time.Duration) *publisher {
	return &publisher{store: store, name: rand.Text(), lease: lease}
}

// forget has the next commit compare every record.
func (p *publisher) forget() { p.last = nil }

// connect makes sure of a connection, which lasts no longer than ctx.
func (p *publisher) connect(ctx context.Context) error {
	if p.conn != nil && !p.detach() { // an earlier context has closed it
		p.conn = nil
	}
	if p.conn == nil {
		var err error
		if p.conn, err = p.store.Dial(ctx); err != nil {
			return err
		}
	}
	p.detach = context.AfterFunc(ctx, p.conn.Close)
	return nil
}

func (p *publisher) disconnect() {
	if p.conn != nil {
		p.detach()
		p.conn.Close()
		p.conn = nil
	}
}

// publish brings the store up to c, and renews the lease.
func (p *publisher) publish(ctx context.Context, c *contents, logger *slog.Logger) error {
	return p.look(ctx, func(now valkeystore.Glance) error {
		if err := p.checkTurn(now, c.scopes, c.takeOver); err != nil {
			return err
		}
		return p.commit(ctx, c, now, false, cmp.Or(logger, slog.Default()))
	})
}

// check returns the error that a publication would meet before it writes.
func (p *publisher) check(ctx context.Context, own scopes, takeOver bool) error {
	return p.look(ctx, func(now valkeystore.Glance) error { return p.checkTurn(now, own, takeOver) })
}

// restore writes c again if the server has lost it, without holding the feed. It
// reports whether another publisher has taken the feed since.
func (p *publisher) restore(ctx context.Context, c *contents, logger *slog.Logger) (succeeded bool, _ error) {
	err := p.look(ctx, func(now valkeystore.Glance) error {
		h := now.Head
		if succeeded = h != nil && h.Publisher != p.name; succeeded || h != nil && h.Commit == p.attempts {
			return nil
		}
		logger.Warn("the server has lost the feed while nobody leads; publishing its last state again")
		return p.commit(ctx, c, now, true, logger)
	})
	if succeeded {
		p.large = nil
		p.disconnect()
	}
	return succeeded, err
}

// look begins a transaction, and calls f with what it finds.
func (p *publisher) look(ctx context.Context, f func(valkeystore.Glance) error) error {
	var now valkeystore.Glance
	err := p.connect(ctx)
	if err == nil {
		now, err = p.conn.Begin(ctx)
	}
	if err == nil {
		if h := now.Head; h != nil {
			if p.seen = h; h.Publisher != p.name {
				p.held = nil
			}
		}
		err = f(now)
	}
	if err != nil {
		p.disconnect()
	}
	return p.store.Wrap(err)
}

// checkTurn says why the feed is not this publisher's to write.
func (p *publisher) checkTurn(now valkeystore.Glance, own scopes, takeOver bool) error {
	h, earlier := now.Head, scopesOf(p.seen)
	switch {
	case p.seen == nil || p.seen.Publisher == p.name:
	case !takeOver && p.seen.Objects > 0 && !own.meet(earlier, h != nil): // a head has records to compare
		return errOtherScope(own, earlier)
	case h == nil || h.Released || h.Expired(now.Now):
	case h.Held > 0 && own.include(earlier): // one that sees only a part gives way
	default:
		return fmt.Errorf("another publisher holds it; this one takes over once that has stopped or been silent for %v", h.LeaseTime())
	}
	return nil
}

func (p *publisher) commit(ctx context.Context, c *contents, now valkeystore.Glance, released bool, logger *slog.Logger) (err error) {
	last := p.last
	p.last = nil // a commit that fails may have arrived
	follows := now.Head.ID()
	var records map[string][]byte
	if last != nil && last.ID() == follows && now.Fields == 1+last.Objects+p.strangers {
		records, err = c.changes()
	} else {
		if last != nil {
			logger.Warn("the server has lost the feed, or holds another state of it; publishing it again")
		}
		if records, follows, err = p.compare(ctx, c, now); err == nil {
			c.logLeftovers(logger)
		}
	}
	if err != nil {
		return err
	}

	p.attempts++
	head := &valkeystore.Head{
		Format: valkeystore.Format, Publisher: p.name, Commit: p.attempts,
		Time: now.Now.UnixMilli(), Lease: p.lease.Milliseconds(), Released: released,
		Objects: c.count(), Sources: c.complete.Sources, Whole: c.complete.Whole, Down: c.down, Scopes: c.stored, Held: len(c.held),
	}
	patches, keep := p.planEntry(head, follows, records)
	if err := p.conn.Commit(ctx, head, records, patches, keep); err != nil {
		return err
	}
	if now.Head == nil || now.Head.Publisher != p.name || now.Head.Released {
		logger.Info("publishing the feed", "objects", head.Objects, "written", len(records), "kept", len(c.leftovers))
	}
	for field, record := range records {
		if p.large.Note(field, record); len(record) == 0 {
			logger.Info("deleted a record", "field", field)
		}
	}
	p.seen, p.held = head, c.held
	p.last, c.changed = head, map[string]struct{}{}
	return nil
}

// planEntry says in head what its log entry applies to, and returns the entry's
// patches and how many entries to keep.
func (p *publisher) planEntry(head *valkeystore.Head, follows string, records map[string][]byte) (patches map[string][]byte, keep int) {
	size, patches := 0, map[string][]byte{}
	if follows != "" {
		for field, record := range records {
			if patch := valkeystore.Diff(p.large[field], record); patch != nil {
				patches[field], record = patch, patch
			}
			size += len(field) + len(record)
		}
	}
	keep, fits := p.log.add(size)
	if fits && len(patches) > 0 {
		head.Patches = follows
	} else if fits {
		head.Follows = follows
	}
	return patches, keep
}

// compare reads the state, and returns the records that differ from it, and the
// ID of the head whose readers need no more than those.
func (p *publisher) compare(ctx context.Context, c *contents, now valkeystore.Glance) (records map[string][]byte, follows string, _ error) {
	stored, err := p.conn.Records(ctx)
	if err != nil {
		return nil, "", err
	}
	p.strangers = now.Fields - len(stored)
	if now.Head != nil {
		p.strangers--
		if now.Head.Objects == len(stored) {
			follows = now.Head.ID()
		}
	}
	p.large = valkeystore.LargeRecords{}
	for field, record := range stored {
		p.large.Note(field, record)
	}
	lost := maps.Clone(p.held)
	maps.DeleteFunc(lost, func(field string, _ []byte) bool { return stored[field] != nil })
	maps.Copy(stored, lost)
	if records, err = c.changesFrom(stored, scopesOf(p.seen)); err != nil {
		return nil, "", err
	}
	for field, record := range lost {
		if _, decided := records[field]; !decided {
			records[field] = record
		}
	}
	return records, follows, nil
}

// release lets the next publisher start at once. The records stay.
func (p *publisher) release(ctx context.Context) error {
	p.forget()
	defer p.disconnect()
	if err := p.connect(ctx); err != nil {
		return err
	}
	now, err := p.conn.Begin(ctx)
	if err != nil || now.Head == nil || now.Head.Publisher != p.name {
		return err
	}
	p.attempts++
	head := *now.Head
	head.Commit, head.Follows, head.Patches, head.Released = p.attempts, now.Head.ID(), "", true
	keep, _ := p.log.add(0)
	return p.conn.Commit(ctx, &head, nil, nil, keep)
}
