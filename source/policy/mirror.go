package policy

import (
	"cmp"

	"github.com/routefeed/routefeed/source"
)

// MirrorURL sends a copy of each request to a URL, and discards the answer. For a
// Service there is [source.Mirror].
var MirrorURL = source.NewTuning[Copy]("mirror", source.PhaseEdit)

// A Copy says where to send it.
type Copy struct {
	URL Template `json:"url"`
	// Host is that of the URL by default.
	Host   Template `json:"host,omitempty"`
	NoBody bool     `json:"noBody,omitempty"`
}

// String implements [fmt.Stringer].
func (c Copy) String() string { return "mirror to " + c.URL.withoutSecrets() }

// Validate implements [source.Validator].
func (c Copy) Validate() error {
	return cmp.Or(in("url", cmp.Or(c.URL.Validate(), checkURL(c.URL))), in("host", c.Host.Validate()))
}
