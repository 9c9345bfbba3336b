package dialect

import (
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// UsualUpstream is the fact in which a dialect says how its controller reaches backends
// unasked. It is for an object with a [policy.Forwarding] of its own, which repeats all
// that the object does not change.
var UsualUpstream = source.NewAttachment[policy.Upstream]("usualUpstream")

// Caveats is the fact in which a dialect says, by field, what a copy of an object's routes
// would lack: what happens when a backend comes or goes, or is in an object that was assumed.
var Caveats = source.NewAttachment[map[string]string]("caveats")
