package valkey

import (
	"fmt"
	"hash/maphash"

	"github.com/routefeed/routefeed/internal/valkeystore"
	"github.com/routefeed/routefeed/source"
)

// A feedCopy knows what the stream has been sent, and sends it the differences.
type feedCopy struct {
	store  *valkeystore.Store
	stream *source.Stream

	// head is nil until the first state has been sent.
	head    *valkeystore.Head
	objects map[string]sent // by field
	large   valkeystore.LargeRecords
	// unconfirmed are the objects that the store lacks without being able to
	// tell that they are gone, since their source is down.
	unconfirmed map[string]struct{}
	skipped     map[source.ItemType]bool // which have been logged
	trouble     string                   // as last reported
}

// sent is what is kept of a record.
type sent struct {
	origin *source.Origin // nil if it has never been readable
	sum    uint64
	broken bool
}

var sumSeed = maphash.MakeSeed()

// recordKind stands for a record in a finding on it.
var recordKind = source.Kind{Kind: "ValkeyRecord"}

func newCopy(store *valkeystore.Store, stream *source.Stream) *feedCopy {
	return &feedCopy{
		store: store, stream: stream, large: valkeystore.LargeRecords{},
		objects: map[string]sent{}, unconfirmed: map[string]struct{}{}, skipped: map[source.ItemType]bool{},
	}
}

// replace brings the copy to a whole state.
func (c *feedCopy) replace(state valkeystore.Contents, health error) {
	for field := range c.objects {
		if _, ok := state.Records[field]; !ok {
			c.unconfirmed[field] = struct{}{}
		}
	}
	c.update(state.Head, state.Records, health)
}

// update sends changed records as one step, so that no sink sees a route that
// has left one object and not yet reached another.
func (c *feedCopy) update(head *valkeystore.Head, records map[string][]byte, health error) {
	events := make([]source.Event, 0, len(records))
	for field, record := range records {
		if len(record) == 0 {
			events = c.appendDelete(events, field)
		} else {
			events = c.appendPut(events, field, record)
		}
	}
	for field := range c.unconfirmed {
		if origin := c.objects[field].origin; origin == nil || head.Covers(origin.Source) {
			events = c.appendDelete(events, field)
		}
	}
	if events = c.appendHealth(events, health); c.head == nil {
		events = append(events, source.Complete(source.Kind{}))
	}
	c.head = head
	c.send(events)
}

func (c *feedCopy) appendPut(events []source.Event, field string, record []byte) []source.Event {
	delete(c.unconfirmed, field)
	c.large.Note(field, record)
	old, known := c.objects[field]
	sum := maphash.Bytes(sumSeed, record)
	if known && old.sum == sum {
		return events
	}
	o, err := c.store.Types.Decode(field, record)
	if err != nil {
		c.objects[field] = sent{old.origin, sum, true}
		return append(events, source.Unreadable(recordKind, "", field, source.Finding{
			Code: source.CodeInvalid, Severity: source.Error,
			Message: fmt.Sprintf("%v; the object keeps its last state until the publisher writes it again", err),
		}))
	}
	if old.broken {
		events = append(events, source.Delete(recordKind, "", field))
	}
	for _, itemType := range o.Skipped {
		if !c.skipped[itemType] {
			c.skipped[itemType] = true
			c.stream.Logger.Warn("the feed has items of a type that this reader does not know; leaving them out", "type", itemType)
		}
	}
	c.objects[field] = sent{origin: o.Origin, sum: sum}
	return append(events, source.Relay(o.Origin, o.Items...))
}

func (c *feedCopy) appendDelete(events []source.Event, field string) []source.Event {
	old := c.objects[field]
	delete(c.objects, field)
	delete(c.large, field)
	delete(c.unconfirmed, field)
	if old.broken {
		events = append(events, source.Delete(recordKind, "", field))
	}
	if old.origin != nil {
		events = append(events, source.Relay(old.origin))
	}
	return events
}

// report says why the copy may be out of date, or with nil that it is not.
func (c *feedCopy) report(health error) { c.send(c.appendHealth(nil, health)) }

func (c *feedCopy) appendHealth(events []source.Event, health error) []source.Event {
	trouble := ""
	if health != nil {
		trouble = health.Error()
	}
	if trouble == c.trouble {
		return events
	}
	c.trouble = trouble
	return append(events, source.Health(c.store.Wrap(health)))
}

func (c *feedCopy) send(events []source.Event) {
	if len(events) > 0 {
		c.stream.Send(events...)
	}
}
