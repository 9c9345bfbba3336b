package attach

import "github.com/routefeed/routefeed/source"

// Scope implements [source.Scoper].
func (r *resolver) Scope() source.Scope { return r.filter.Scope(source.LimitGatewayClasses) }
