package policy

import (
	"cmp"
	"slices"

	"github.com/routefeed/routefeed/internal/few"
	"github.com/routefeed/routefeed/source"
)

// ErrorPages replaces some answers, the proxy's own too, by those of another Service.
var ErrorPages = source.NewTuning[Pages]("error-pages", source.PhaseAnswer)

// Pages asks the Service for "/" by GET, with the request's query and headers, and
// the status in X-Code.
type Pages struct {
	Statuses []int `json:"statuses"`
	// Service is nil for a plain 404.
	Service *Service `json:"service,omitempty"`
	Headers []Header `json:"headers,omitempty"`
}

// String implements [fmt.Stringer].
func (p Pages) String() string {
	if p.Service == nil {
		return "answer 404 in place of " + few.List(listed, p.Statuses)
	}
	return "pages of Service " + p.Service.Name + " for " + few.List(listed, p.Statuses)
}

// Validate implements [source.Validator].
func (p Pages) Validate() error {
	return cmp.Or(p.Service.validate(), checkHeaders("headers", p.Headers),
		check(len(p.Statuses) > 0 && slices.Min(p.Statuses) >= 300 && slices.Max(p.Statuses) < 600, "statuses", "list some from 300 to 599"))
}

// ServiceRefs implements [source.ServiceUser].
func (p Pages) ServiceRefs() []source.Target { return p.Service.refs() }
