package upstream

import (
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// LimitClass names the limit that [WithClass] sets in a [source.Scope].
const LimitClass = "policyClass"

type scoped struct {
	resolve.Resolver
	class string
}

func (s scoped) Scope() source.Scope { return source.Scope{}.With(LimitClass, s.class) }
