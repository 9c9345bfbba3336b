package proxy

import (
	"context"
	"net/http"

	"github.com/routefeed/routefeed/source"
)

// A Locator finds the backend for a request that is about to be forwarded.
// Redirects and CORS preflights never reach it.
type Locator interface {
	// Locate may block until ctx ends. It is also asked about a target whose
	// Service is missing, and one of type [source.TargetName]. A nil backend
	// leaves the answer to the table. An error is sent to the client if it is a
	// [*Refusal], and otherwise logged and answered with 502.
	//
	// The proxy prepares each backend once, so Locate should return the same
	// pointer for as long as nothing has changed.
	Locate(ctx context.Context, call Call) (*source.Backend, error)
}

// A Call is a request, with the route that it matched and the target that was
// drawn for it. Nothing in it may be changed.
type Call struct {
	// Request is as the client sent it. Its body belongs to the proxy.
	Request *http.Request
	// Path is the request's path as it was matched.
	Path   string
	Route  *source.IngressValues
	Target *source.Target
	// Mirror is set if Target is a mirror's. A copy never waits, so the context
	// has ended already, and an error drops just the copy.
	Mirror bool

	body *tape
}

// ReadAhead starts to read the request's body into the proxy's buffer. A locator
// calls it before it blocks, because net/http notices that an HTTP/1 client has
// left only once the body is read.
func (c Call) ReadAhead() {
	if c.body != nil {
		c.body.fill()
	}
}
