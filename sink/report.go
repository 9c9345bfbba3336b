package sink

import (
	"context"

	"github.com/routefeed/routefeed/source"
)

// ReportItem is the item type of *[Report].
const ReportItem source.ItemType = "report"

// A Report is the current state of one object. There is one for every object
// that an adapter or a resolver works on, and for any other that has findings.
// It is deleted with its object.
type Report struct {
	Origin *source.Origin `json:"origin"`
	// Inactive is true for an object that is terminating or outside the label
	// selector. Those have a report only if a resolver asks for them.
	Inactive bool             `json:"inactive,omitempty"`
	Findings []source.Finding `json:"findings,omitempty"`
	// Routes counts the object's attached routes, and Won those of them that
	// have not lost a conflict.
	Routes int `json:"routes"`
	Won    int `json:"won"`
	// Facts are those that the adapter and the resolvers have recorded.
	Facts source.Attachments `json:"facts,omitzero"`
	// Deliveries say how far each sink has come with the object's items. They
	// are filled in if some sink asks for them in its [Needs].
	Deliveries []Delivery `json:"deliveries,omitempty"`
}

// ItemType returns [ReportItem].
func (*Report) ItemType() source.ItemType { return ReportItem }

// ItemID identifies the object.
func (r *Report) ItemID() string { return r.Origin.ID() }

// A Delivery is the state of one object's items in one sink.
type Delivery struct {
	Sink   string        `json:"sink"`
	Remote bool          `json:"remote,omitempty"`
	State  DeliveryState `json:"state"`
	// Items are the types that the sink asks for. The slice is shared.
	Items []source.ItemType `json:"-"`
	// Error is the sink's latest error on one of the items, if that still stands.
	Error string `json:"error,omitempty"`
}

// A DeliveryState says whether a sink has an object's current state.
type DeliveryState string

// The delivery states.
const (
	// Pending: the sink has yet to take a change or a complete batch.
	Pending DeliveryState = "pending"
	// Taken: the sink has the object's current items, and has dropped all others.
	Taken DeliveryState = "taken"
	// Refused: the sink has failed a change with a permanent error.
	Refused DeliveryState = "refused"
)

// A Reporter is a sink that is called with each new or changed report. An
// error has that report sent again, as with [Batch.Fail]. To learn of deleted
// objects too, write a sink that asks for [ReportItem].
type Reporter func(ctx context.Context, r *Report) error

// Needs asks for reports, with their deliveries.
func (Reporter) Needs() Needs {
	return Needs{Items: []source.ItemType{ReportItem}, Deliveries: true}
}

// Apply calls f for each report in b.
func (f Reporter) Apply(ctx context.Context, b *Batch) error {
	for change, report := range Items[*Report](b) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if report != nil {
			b.Fail(change.Key, f(ctx, report))
		}
	}
	return nil
}
