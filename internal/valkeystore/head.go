// Package valkeystore is the form in which a feed is stored in Valkey or Redis,
// and the commands that write and read it. docs/reference/formats.md describes it.
//
// A feed has two keys. Its state is one hash, so that eviction takes all of it
// or nothing: a [Head], and a record for each object. Its log is a stream with
// an entry for each commit: the new head, and the records that have changed.
// One transaction writes both.
package valkeystore

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/routefeed/routefeed/source"
)

// Format is the version that this package reads and writes. New members and
// new types of item leave it as it is, since readers skip them.
const Format = 1

// ErrFormat says that a feed is stored in a form that this package must neither
// read nor overwrite.
var ErrFormat = errors.New("unknown format")

// The fields of the state, and of an entry in the log.
const (
	headField    = "head"
	objectPrefix = "object:"
	patchPrefix  = "patch:" // before an object's field, in an entry
)

// Field returns the field of an object's record. No two objects share one.
func Field(ref source.Ref) string { return objectPrefix + ref.ID() }

// A Head describes one commit.
type Head struct {
	Format int `json:"format"`
	// Publisher is a random name, and Commit counts that publisher's attempts.
	Publisher string `json:"publisher"`
	Commit    uint64 `json:"commit"`
	// Follows is the ID of the head that the commit's log entry applies to. It
	// is empty if readers have to load the state.
	Follows string `json:"follows,omitempty"`
	// Patches takes the place of Follows if the entry has patches. The first
	// release knows neither, and so loads the state.
	Patches string `json:"patches,omitempty"`
	// Time is the server's, and Lease how long the publisher may be silent
	// after it. Both are milliseconds.
	Time  int64 `json:"time"`
	Lease int64 `json:"lease"`
	// Released says that the publisher has stopped, so that the next need not wait.
	Released bool `json:"released,omitempty"`
	// Objects counts the records in the state.
	Objects int `json:"objects"`
	// Sources are those whose objects are all in the state. Whole says that the
	// publisher has no others, and Down names those that it is out of touch with.
	Sources []string `json:"sources,omitempty"`
	Whole   bool     `json:"whole,omitempty"`
	Down    []string `json:"down,omitempty"`
	// Scopes say under which settings each source's records were written. Held
	// counts those that the publisher keeps without seeing their objects.
	Scopes map[string]source.Scope `json:"scopes,omitempty"`
	Held   int                     `json:"held,omitempty"`
}

// ID returns a string that no other head has. That of a nil Head is empty.
func (h *Head) ID() string {
	if h == nil {
		return ""
	}
	return h.Publisher + "/" + strconv.FormatUint(h.Commit, 10)
}

// Before returns the ID of the head that the commit's log entry applies to, if any.
func (h *Head) Before() string { return cmp.Or(h.Follows, h.Patches) }

// LeaseTime returns the lease as a duration.
func (h *Head) LeaseTime() time.Duration { return time.Duration(h.Lease) * time.Millisecond }

// Expired reports whether the publisher has been silent for too long, by the
// server's clock. A clock that was set back does not prolong the lease.
func (h *Head) Expired(now time.Time) bool {
	return now.Sub(time.UnixMilli(h.Time)).Abs() > h.LeaseTime()
}

// Covers reports whether an object of that source does not exist if the state
// lacks it.
func (h *Head) Covers(source string) bool { return h.Whole || slices.Contains(h.Sources, source) }

// parseHead returns nil if there is no head.
func parseHead(data []byte) (*Head, error) {
	if data == nil {
		return nil, nil
	}
	var head Head
	// A member of another type is an error, but does not keep Format from being set.
	switch err := json.Unmarshal(data, &head); {
	case head.Format > Format:
		return nil, fmt.Errorf("%w: it is stored in format %d, and this program knows format %d; upgrade the program", ErrFormat, head.Format, Format)
	case err != nil || head.Format != Format || head.Publisher == "":
		return nil, fmt.Errorf("%w: its keys hold something that routefeed has not written; delete them, or name another feed", ErrFormat)
	}
	return &head, nil
}
