package sink

import (
	"time"

	"github.com/routefeed/routefeed/source"
)

// Status is the state of a feed at one moment.
type Status struct {
	// Ready is true while the feed runs and the sinks that serve reads in this
	// process have been complete once. A source that fails later leaves it true.
	Ready bool `json:"ready"`
	// Waiting names what keeps the feed from being ready.
	Waiting []string `json:"waiting,omitempty"`
	// Leader is true while the leader-only sinks run.
	Leader  bool           `json:"leader"`
	Sources []SourceStatus `json:"sources"`
	Sinks   []SinkStatus   `json:"sinks"`
	// Routes counts the winning routes.
	Routes   int            `json:"routes"`
	Findings []FindingCount `json:"findings,omitempty"`
	// Resolved counts how often the resolvers have run on an object.
	Resolved uint64 `json:"resolved"`
}

// SourceStatus is the state of one source.
type SourceStatus struct {
	Name     string `json:"name"`
	Optional bool   `json:"optional,omitempty"`
	// Synced is true once the source has been complete.
	Synced bool `json:"synced"`
	// Waiting lists the kinds that are not complete yet.
	Waiting []string `json:"waiting,omitempty"`
	// Error says why the source is down now.
	Error   string `json:"error,omitempty"`
	Objects int    `json:"objects"`
}

// SinkStatus is the state of one sink.
type SinkStatus struct {
	Name       string `json:"name"`
	Remote     bool   `json:"remote,omitempty"`
	LeaderOnly bool   `json:"leaderOnly,omitempty"`
	// Active is false for a leader-only sink on a replica that does not lead.
	Active bool `json:"active"`
	// Synced is true once the sink has taken a complete batch in this term.
	Synced bool `json:"synced"`
	// Backlog counts the keys that the sink has yet to take, and Refused those
	// that it has failed for good.
	Backlog int `json:"backlog"`
	Refused int `json:"refused"`
	// Errors counts failed batches, changes and runs.
	Errors uint64 `json:"errors"`
	// Error is the latest error, until nothing is failing any more.
	Error string `json:"error,omitempty"`
	// Latency is the time from a source's event until the sink took the change.
	Latency Histogram `json:"latency"`
}

// A FindingCount is the number of current findings of one code and severity.
type FindingCount struct {
	Code     source.Code     `json:"code"`
	Severity source.Severity `json:"severity"`
	Count    int             `json:"count"`
}

// A Histogram counts durations.
type Histogram struct {
	Count   uint64        `json:"count"`
	Sum     time.Duration `json:"sum"`
	Buckets []Bucket      `json:"buckets"`
}

// A Bucket counts all durations up to a bound, with those of lower buckets.
type Bucket struct {
	UpTo  time.Duration `json:"upTo"`
	Count uint64        `json:"count"`
}
