package valkey

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/routefeed/routefeed/internal/valkeystore"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// contents are the feed as it should be stored. The feed changes by item and
// the store by object, so they keep the items of each object together.
type contents struct {
	objects map[string]*object // by field
	owners  map[source.Key]*object
	// changed are the fields that have yet to be written.
	changed map[string]struct{}
	// leftovers are the stored fields that must stay though the feed lacks them.
	leftovers map[string]struct{}

	// sources, whole and held are those of the last complete batch.
	sources []string
	whole   bool
	held    map[source.Ref]bool
	// down are the sources that are out of touch now.
	down []string
}

type object struct {
	field   string
	origin  *source.Origin
	encoded json.RawMessage // the origin
	items   map[source.Key]json.RawMessage
	routes  int
}

func newContents(complete *sink.Batch) *contents {
	return &contents{
		objects: map[string]*object{}, owners: make(map[source.Key]*object, len(complete.Changes)), changed: map[string]struct{}{},
		sources: slices.Clone(complete.Sources), whole: complete.Whole, held: maps.Clone(complete.Held),
	}
}

// apply takes a key from the object that had it, and gives it to its new one.
func (c *contents) apply(change *sink.Change) error {
	c.remove(change.Key)
	if change.New == nil {
		return nil
	}
	item, err := valkeystore.EncodeItem(change.New)
	if err != nil {
		return fmt.Errorf("encode %s: %w", change.Key.Type, err)
	}
	field, isRoute := valkeystore.Field(change.Origin.Ref), change.Key.Type == source.RouteItem
	o := c.objects[field]
	if o == nil {
		o = &object{field: field, items: map[source.Key]json.RawMessage{}}
	}
	// Only routes are sent again with each new origin, so theirs is the latest.
	if o.origin != change.Origin && (isRoute || o.routes == 0) {
		encoded, err := valkeystore.EncodeOrigin(change.Origin)
		if err != nil {
			return fmt.Errorf("encode the metadata: %w", err)
		}
		o.origin, o.encoded = change.Origin, encoded
	}
	if o.items[change.Key] = item; isRoute {
		o.routes++
	}
	c.objects[field], c.owners[change.Key], c.changed[field] = o, o, struct{}{}
	delete(c.leftovers, field)
	return nil
}

func (c *contents) remove(key source.Key) {
	o := c.owners[key]
	if o == nil {
		return
	}
	delete(c.owners, key)
	if delete(o.items, key); len(o.items) == 0 {
		delete(c.objects, o.field)
	}
	if key.Type == source.RouteItem {
		o.routes--
	}
	c.changed[o.field] = struct{}{}
}

// changes returns the records to write. An empty one is a deletion.
func (c *contents) changes() (map[string][]byte, error) {
	records := make(map[string][]byte, len(c.changed))
	for field := range c.changed {
		records[field] = nil
		if o := c.objects[field]; o != nil {
			var err error
			if records[field], err = valkeystore.EncodeRecord(o.encoded, o.items); err != nil {
				return nil, err
			}
		}
	}
	return records, nil
}

// changesFrom is changes for a store that may hold anything.
func (c *contents) changesFrom(stored map[string][]byte) (map[string][]byte, error) {
	for field := range c.objects {
		c.changed[field] = struct{}{}
	}
	c.leftovers = map[string]struct{}{}
	for field, record := range stored {
		if _, ours := c.changed[field]; ours {
			continue
		}
		if old, err := valkeystore.Types(nil).Decode(field, record); err != nil || c.mayPrune(old.Origin.Ref) {
			c.changed[field] = struct{}{}
		} else {
			c.leftovers[field] = struct{}{}
		}
	}
	records, err := c.changes()
	maps.DeleteFunc(records, func(field string, record []byte) bool {
		old, exists := stored[field]
		return exists == (record != nil) && bytes.Equal(old, record)
	})
	return records, err
}

func (c *contents) mayPrune(ref source.Ref) bool {
	if c.held[ref] || slices.Contains(c.down, ref.Source) {
		return false
	}
	return c.whole || slices.Contains(c.sources, ref.Source)
}

// count returns how many records are stored once the changes are written.
func (c *contents) count() int { return len(c.objects) + len(c.leftovers) }
