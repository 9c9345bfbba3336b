package policy

import (
	"cmp"
	"strings"

	"github.com/routefeed/routefeed/internal/few"
	"github.com/routefeed/routefeed/source"
)

// SetHeaders sets headers whose values depend on the request.
var SetHeaders = source.NewTuning[Headers]("headers", source.PhaseEdit)

// Headers replace those of their names. An empty value only removes.
type Headers struct {
	// Request may set Host too.
	Request  []Header `json:"request,omitempty"`
	Response []Header `json:"response,omitempty"`
	// DropUnderscores removes the client's headers that have one in their name.
	DropUnderscores bool `json:"dropUnderscores,omitempty"`
	// RequestID gives a request that has no X-Request-Id a random one.
	RequestID bool `json:"requestID,omitempty"`
	// MaxLine, if set, is the most bytes that one of the client's headers may have.
	// A backend is spared a request with more, which gets 400.
	MaxLine int `json:"maxLine,omitempty"`
	// Location replaces the start of the address in an answer's Location or Refresh,
	// CookiePath the start of a cookie's path, and CookieDomain all of its domain.
	Location     Replacement `json:"location,omitzero"`
	CookiePath   Replacement `json:"cookiePath,omitzero"`
	CookieDomain Replacement `json:"cookieDomain,omitzero"`
}

// String implements [fmt.Stringer].
func (h Headers) String() string {
	var parts []string
	for i, list := range [...][]Header{h.Request, h.Response} {
		var names []string
		for _, header := range list {
			names = append(names, header.Name)
		}
		if len(names) > 0 {
			parts = append(parts, few.List(listed, names)+[...]string{" on the request", " on the answer"}[i])
		}
	}
	for i, r := range [...]Replacement{h.Location, h.CookiePath, h.CookieDomain} {
		if r.From != "" {
			parts = append(parts, string(r.To)+" for "+r.From+[...]string{" in redirects", " in the path of cookies", " as the domain of cookies"}[i])
		}
	}
	return "set " + cmp.Or(strings.Join(parts, ", and "), "no header")
}

// Validate implements [source.Validator].
func (h Headers) Validate() error {
	return cmp.Or(checkHeaders("request", h.Request), checkHeaders("response", h.Response),
		h.Location.validate("location"), h.CookiePath.validate("cookiePath"), h.CookieDomain.validate("cookieDomain"))
}
