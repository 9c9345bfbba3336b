// Package jsonlines prints the changes of a feed, one JSON object a line.
package jsonlines

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// The events, named as in a Kubernetes watch.
const (
	Added    = "ADDED"
	Modified = "MODIFIED"
	Deleted  = "DELETED"
	// Synced follows a complete batch: what that did not add does not exist.
	Synced = "SYNCED"
)

// A Line is one change, or the end of a complete batch.
type Line struct {
	Event string          `json:"event"`
	Type  source.ItemType `json:"type,omitempty"`
	ID    string          `json:"id,omitempty"`
	// Item is the new value, or in a delete the last one.
	Item source.Item `json:"item,omitempty"`
}

// Lines returns the lines for b, in its order.
func Lines(b *sink.Batch) []Line {
	lines := make([]Line, 0, len(b.Changes)+1)
	for _, c := range b.Changes {
		line := Line{Event: Modified, Type: c.Key.Type, ID: c.Key.ID, Item: c.New}
		switch {
		case c.New == nil:
			line.Event, line.Item = Deleted, c.Old
		case c.Old == nil:
			line.Event = Added
		}
		lines = append(lines, line)
	}
	if b.Complete {
		lines = append(lines, Line{Event: Synced})
	}
	return lines
}

// A Sink prints the changes to items of some types, by default routes.
type Sink struct {
	Out   io.Writer
	Items []source.ItemType
}

// Needs asks for the sink's item types.
func (s Sink) Needs() sink.Needs { return sink.Needs{Items: s.Items} }

// Apply prints b. If Out blocks, it gives up a second after ctx has ended.
func (s Sink) Apply(ctx context.Context, b *sink.Batch) error {
	out := bufio.NewWriter(&patientWriter{ctx: ctx, out: s.Out})
	for _, line := range Lines(b) {
		data, err := json.Marshal(line)
		if err != nil {
			b.Fail(source.Key{Type: line.Type, ID: line.ID}, sink.Permanent(fmt.Errorf("encode as JSON: %w", err)))
			continue
		}
		data = append(term.SafeJSON(data), '\n')
		// Only whole lines are written, since other sinks may share Out.
		if len(data) > out.Available() {
			if err := out.Flush(); err != nil {
				return err
			}
		}
		if _, err := out.Write(data); err != nil {
			return err
		}
	}
	return out.Flush()
}
