package policy

import (
	"cmp"
	"fmt"
	"time"

	"github.com/routefeed/routefeed/source"
)

// RateLimit bounds how often each client may ask, over all routes of one object
// and for each replica.
var RateLimit = source.NewGuard[Rate]("rate-limit", source.PhaseRate)

// A Rate is a bucket for each client's address, which holds Burst requests and
// gains Requests in every period.
type Rate struct {
	Requests int `json:"requests"`
	// Seconds is the length of the period, by default 1.
	Seconds int `json:"seconds,omitempty"`
	// Burst is Requests by default.
	Burst  int      `json:"burst,omitempty"`
	Exempt Networks `json:"exempt,omitzero"`
	// Status is 429 by default.
	Status int `json:"status,omitempty"`
}

// Period returns the time in which a bucket gains Requests.
func (r Rate) Period() time.Duration { return time.Duration(cmp.Or(r.Seconds, 1)) * time.Second }

// String implements [fmt.Stringer].
func (r Rate) String() string {
	return fmt.Sprintf("at most %d requests in %d s from each client, %d at once", r.Requests, cmp.Or(r.Seconds, 1), cmp.Or(r.Burst, r.Requests))
}

// Validate implements [source.Validator].
func (r Rate) Validate() error {
	const most, day = 1_000_000_000, 24 * 60 * 60
	return cmp.Or(check(r.Requests > 0 && r.Requests <= most, "requests", "use a number from 1 to a billion"),
		check(r.Seconds >= 0 && r.Seconds <= 31*day, "seconds", "use a period of up to 31 days"),
		check(r.Burst >= 0 && r.Burst <= most, "burst", "use a number up to a billion"), checkRefusal(r.Status))
}
