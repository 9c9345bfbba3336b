// Package leftover describes the settings of an object that no plugin has read, for
// the tools that compare and convert.
package leftover

import "github.com/routefeed/routefeed/source"

// Fact is where the resolver dialect.Unread lists an object's annotations that some
// controller may read, that no resolver has read, and that are not guards.
var Fact = source.NewAttachment[[]Setting]("unreadAnnotations")

// A Setting is one such annotation, or another setting that is not read.
type Setting struct {
	// Key is the annotation's, or says what else it is.
	Key string `json:"key"`
	// Digest stands for the value.
	Digest  string  `json:"digest"`
	Bearing Bearing `json:"bearing"`
}

// A Bearing says what is known of an annotation's effect on requests.
type Bearing string

// The bearings.
const (
	Restricts Bearing = "restricts"  // it seems to keep requests out, though it is no known guard
	Affects   Bearing = "affects"    // requests fare otherwise without it
	Shapes    Bearing = "shapes"     // so they do, but another kind may say the same in its spec
	MayAffect Bearing = "may-affect" // it is not listed, or overrides a default that is not known
)
