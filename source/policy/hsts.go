package policy

import (
	"strconv"

	"github.com/routefeed/routefeed/source"
)

// StrictTransport sets Strict-Transport-Security on every answer over HTTPS.
var StrictTransport = source.NewTuning[HSTS]("hsts", source.PhaseAnswer)

// HSTS has the parts of the header.
type HSTS struct {
	// MaxAge is in seconds.
	MaxAge     int  `json:"maxAge"`
	Subdomains bool `json:"subdomains,omitempty"`
	Preload    bool `json:"preload,omitempty"`
}

// Header returns the header's value.
func (h HSTS) Header() string {
	value := "max-age=" + strconv.Itoa(h.MaxAge)
	if h.Subdomains {
		value += "; includeSubDomains"
	}
	if h.Preload {
		value += "; preload"
	}
	return value
}

// String implements [fmt.Stringer].
func (h HSTS) String() string { return "HSTS " + h.Header() }

// Validate implements [source.Validator].
func (h HSTS) Validate() error { return check(h.MaxAge >= 0, "maxAge", "use 0 or more") }
