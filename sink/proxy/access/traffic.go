package access

import (
	"time"

	"github.com/routefeed/routefeed/sink/proxy/edge"
	"github.com/routefeed/routefeed/source"
)

// Traffic is the state of a sink that serves clients.
type Traffic struct {
	edge.Load
	// Counts is nil without a [Meter].
	Counts map[Series]Counts
	// DroppedLines is the sum of [Log.Dropped].
	DroppedLines uint64
	// Expiries has the end of each certificate in use, by its Secret.
	Expiries map[source.Ref]time.Time
}

// A Reporter is a sink that serves clients. Traffic is safe for concurrent use.
type Reporter interface{ Traffic() Traffic }

// Report sums up a gate, which may be nil, and the meter and logs among some observers.
func Report(gate *edge.Gate, observers []Observer) (t Traffic) {
	if gate != nil {
		t.Load = gate.Load()
	}
	for _, o := range observers {
		switch o := o.(type) {
		case *Meter:
			t.Counts = o.Counts()
		case *Log:
			t.DroppedLines += o.Dropped()
		}
	}
	return t
}
