package policy

import (
	"cmp"
	"fmt"

	"github.com/routefeed/routefeed/source"
)

// ConnectionLimit bounds the requests that each client has under way, over all
// routes of one object and for each replica.
var ConnectionLimit = source.NewGuard[Connections]("connection-limit", source.PhaseRate)

// Connections counts by the client's address. An idle connection does not count.
type Connections struct {
	Max    int      `json:"max"`
	Exempt Networks `json:"exempt,omitzero"`
	// Status is 429 by default.
	Status int `json:"status,omitempty"`
}

// String implements [fmt.Stringer].
func (c Connections) String() string {
	return fmt.Sprintf("at most %d requests under way for each client", c.Max)
}

// Validate implements [source.Validator].
func (c Connections) Validate() error {
	return cmp.Or(check(c.Max > 0, "max", "use 1 or more"), checkRefusal(c.Status))
}
