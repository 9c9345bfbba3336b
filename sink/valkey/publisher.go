package valkey

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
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
	return p.inTurn(ctx, func(now valkeystore.Glance) error { return p.commit(ctx, c, now, cmp.Or(logger, slog.Default())) })
}

// check returns the error that a publication would meet before it writes.
func (p *publisher) check(ctx context.Context) error {
	return p.inTurn(ctx, func(valkeystore.Glance) error { return nil })
}

// inTurn begins a transaction, and calls f unless another publisher holds the feed.
func (p *publisher) inTurn(ctx context.Context, f func(valkeystore.Glance) error) error {
	var now valkeystore.Glance
	err := p.connect(ctx)
	if err == nil {
		now, err = p.conn.Begin(ctx)
	}
	switch h := now.Head; {
	case err != nil:
	case h != nil && h.Publisher != p.name && !h.Released && !h.Expired(now.Now):
		err = fmt.Errorf("another publisher holds it; this one takes over once that has stopped or been silent for %v", h.LeaseTime())
	default:
		err = f(now)
	}
	if err != nil {
		p.disconnect()
	}
	return p.store.Wrap(err)
}

func (p *publisher) commit(ctx context.Context, c *contents, now valkeystore.Glance, logger *slog.Logger) (err error) {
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
		records, follows, err = p.compare(ctx, c, now)
	}
	if err != nil {
		return err
	}

	size := 0
	if follows != "" {
		for field, record := range records {
			size += len(field) + len(record)
		}
	}
	keep, fits := p.log.add(size)
	if !fits {
		follows = ""
	}
	p.attempts++
	head := &valkeystore.Head{
		Format: valkeystore.Format, Publisher: p.name, Commit: p.attempts, Follows: follows,
		Time: now.Now.UnixMilli(), Lease: p.lease.Milliseconds(),
		Objects: c.count(), Sources: c.sources, Whole: c.whole, Down: c.down,
	}
	if err := p.conn.Commit(ctx, head, records, keep); err != nil {
		return err
	}
	if now.Head == nil || now.Head.Publisher != p.name || now.Head.Released {
		logger.Info("publishing the feed", "objects", head.Objects, "written", len(records), "kept", len(c.leftovers))
	}
	p.last, c.changed = head, map[string]struct{}{}
	return nil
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
	records, err = c.changesFrom(stored)
	return records, follows, err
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
	head.Commit, head.Follows, head.Released = p.attempts, now.Head.ID(), true
	keep, _ := p.log.add(0)
	return p.conn.Commit(ctx, &head, nil, keep)
}
