package policy

import (
	"fmt"
	"net/http"

	"github.com/routefeed/routefeed/source"
)

// BodyLimit answers a request whose body is too long with 413.
var BodyLimit = source.NewGuard[Body]("body-limit", source.PhaseSize)

// Body has the limit.
type Body struct {
	MaxBytes int64 `json:"maxBytes"`
}

// String implements [fmt.Stringer].
func (b Body) String() string {
	size, units := b.MaxBytes, []string{"bytes", "KiB", "MiB", "GiB"}
	for size > 0 && size%1024 == 0 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("bodies of at most %d %s", size, units[0])
}

// Validate implements [source.Validator].
func (b Body) Validate() error { return check(b.MaxBytes > 0, "maxBytes", "use 1 or more") }

// Judge implements [source.Judge].
func (b Body) Judge(r *source.Request) (status int, known bool) {
	if r.Size > b.MaxBytes {
		status = http.StatusRequestEntityTooLarge
	}
	return status, r.Size >= 0
}
