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

	// held are those of them whose objects this feed's settings hide.
	held map[string][]byte
	// unread are the kinds of others, of which this feed knows nothing.
	unread []source.Kind
	// stored are the scopes to store: the earlier one for a source with leftovers.
	stored scopes

	// complete is the last complete batch, without its changes.
	complete sink.Batch
	scopes   scopes
	takeOver bool
	// down are the sources that are out of touch now.
	down []string
}

type object struct {
	field   string
	origin  *source.Origin
	encoded json.RawMessage // the origin
	record  valkeystore.Record
	routes  int
}

func newContents(complete *sink.Batch, takeOver bool) *contents {
	return &contents{
		objects: map[string]*object{}, owners: make(map[source.Key]*object, len(complete.Changes)), changed: map[string]struct{}{},
		complete: sink.Batch{Sources: slices.Clone(complete.Sources), Whole: complete.Whole, Held: maps.Clone(complete.Held)},
		scopes:   maps.Clone(complete.Scopes), takeOver: takeOver,
	}
}

// apply takes a key from the object that had it, and gives it to its new one.
func (c *contents) apply(change *sink.Change) error {
	c.remove(change.Key)
	if change.New == nil {
		return nil
	}
	field, isRoute := valkeystore.Field(change.Origin.Ref), change.Key.Type == source.RouteItem
	o := c.objects[field]
	if o == nil {
		o = &object{field: field}
	}
	// Only routes are sent again with each new origin, so theirs is the latest.
	if o.origin != change.Origin && (isRoute || o.routes == 0) {
		encoded, err := valkeystore.EncodeOrigin(change.Origin)
		if err != nil {
			return fmt.Errorf("encode the metadata: %w", err)
		}
		o.origin, o.encoded = change.Origin, encoded
	}
	if err := o.record.Put(change.Key, change.New); err != nil {
		return fmt.Errorf("encode %s: %w", change.Key.Type, err)
	}
	if isRoute {
		o.routes++
	}
	c.objects[field], c.owners[change.Key], c.changed[field] = o, o, struct{}{}
	delete(c.leftovers, field)
	delete(c.held, field)
	return nil
}

func (c *contents) remove(key source.Key) {
	o := c.owners[key]
	if o == nil {
		return
	}
	delete(c.owners, key)
	if o.record.Delete(key) == 0 {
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
			if records[field], err = o.record.Encode(o.encoded); err != nil {
				return nil, err
			}
		}
	}
	return records, nil
}

// changesFrom is changes for a store that may hold anything, written under the
// earlier scopes.
func (c *contents) changesFrom(stored map[string][]byte, earlier scopes) (map[string][]byte, error) {
	for field := range c.objects {
		c.changed[field] = struct{}{}
	}
	c.leftovers, c.held, c.unread, c.stored = map[string]struct{}{}, map[string][]byte{}, nil, scopes{}
	maps.Copy(c.stored, c.scopes)
	c.followMoves(earlier, stored)
	for field, record := range stored {
		if _, ours := c.changed[field]; ours {
			continue
		}
		old, err := valkeystore.Types(nil).Decode(field, record)
		if err != nil {
			c.changed[field] = struct{}{}
			continue
		}
		name, kind := old.Origin.Source, old.Origin.GroupKind()
		own, known := c.scopes.successor(name, earlier[name])
		switch {
		case !c.takeOver && (!known || !sees(own, earlier[name], old.Origin)):
			c.held[field] = record
		case !c.takeOver && !own.Reads(kind):
			if !slices.Contains(c.unread, kind) {
				c.unread = append(c.unread, kind)
			}
		case c.mayPrune(old.Origin.Ref):
			c.changed[field] = struct{}{}
			continue
		}
		c.leftovers[field] = struct{}{}
		if own, ok := c.scopes[name]; !ok || !own.Includes(earlier[name]) {
			c.stored[name] = earlier[name]
		}
	}
	if len(c.held) > 0 && c.intrudes(earlier, stored) {
		return nil, errOtherScope(c.scopes, earlier)
	}
	records, err := c.changes()
	maps.DeleteFunc(records, func(field string, record []byte) bool {
		old, exists := stored[field]
		return exists == (record != nil) && bytes.Equal(old, record)
	})
	return records, err
}

func (c *contents) mayPrune(ref source.Ref) bool {
	if c.complete.Holds(ref) || slices.Contains(c.down, ref.Source) {
		return false
	}
	return c.complete.Whole || slices.Contains(c.complete.Sources, ref.Source)
}

// count returns how many records are stored once the changes are written.
func (c *contents) count() int { return len(c.objects) + len(c.leftovers) }
