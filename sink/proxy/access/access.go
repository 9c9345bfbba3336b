// Package access records what a proxy has served: an [Entry] for each request or
// stream, a [Log] that writes them, and a [Meter] that counts them.
package access

import (
	"context"
	"net/netip"
	"time"

	"github.com/routefeed/routefeed/source"
)

// An Entry is one request, or one connection of a stream, once it has ended. What
// does not apply stays zero.
type Entry struct {
	Start    time.Time
	Duration time.Duration
	// Protocol is the client's, such as "HTTP/2.0", "TLS" or "UDP".
	Protocol string
	Client   netip.Addr

	// Path is escaped and normalised. Query may hold credentials.
	Method, Scheme, Host, Path, Query, UserAgent string
	// Status is 499 if the client has left before it got one.
	Status int
	// GRPCStatus is that of a gRPC call, whose Status is 200 however it ends.
	GRPCStatus string
	// Received and Sent count the bytes of bodies, from and to the client.
	Received, Sent int64

	// Series says whose route has matched, and which backend it has drawn.
	Series
	// Rule locates the route in its object.
	Rule string
	// Endpoint is the address of the last of the Tries.
	Endpoint string
	Tries    int
	// Wait is the time from Start until the backend had begun to answer.
	Wait time.Duration
	// Failure says why the proxy has refused the request or cut it short.
	Failure string
}

// A Series is what requests are counted by. The zero value is that of those
// without a route.
type Series struct {
	Object  source.Ref
	Backend source.BackendID
}

// An Observer is told of each entry, with the context of its request. It is called
// concurrently, must not block, and must not keep or change the entry.
type Observer interface {
	Observe(ctx context.Context, e *Entry)
}
