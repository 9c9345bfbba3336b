// Package mirror applies [policy.MirrorURL].
package mirror

import (
	"context"
	"io"
	"net"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/sink/proxy/internal/aside"
	"github.com/routefeed/routefeed/source/policy"
)

// A request is not copied if its body is longer or of unknown length, or while so many copies are under way.
const (
	maxBody   = 1 << 20
	maxCopies = 64
)

// A Client says how copies are sent. The zero value is the default.
type Client struct {
	// Dial, if set, replaces the dialer.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Inside lets a copy reach the proxy's own ports, and loopback and link-local addresses.
	Inside bool
}

// New returns the handler.
func New(client Client) handler.Handler {
	transport, places := aside.NewTransport(client.Dial, client.Inside), semaphore.NewWeighted(maxCopies)
	return handler.New(policy.MirrorURL, func(life context.Context, c policy.Copy, s *handler.Setup) (handler.Middleware, error) {
		context.AfterFunc(life, transport.CloseIdleConnections)
		address, host := c.URL.Compile(), c.Host.Compile()
		prepare := func(r *http.Request) (*http.Request, error) {
			call := handler.CallOf(r)
			out, err := aside.NewRequest(life, r, r.Method, address(call.Route, call.Request))
			if err != nil {
				return nil, err
			}
			call.RemoveWithheld(out.Header)
			if out.Host = host(call.Route, call.Request); c.NoBody {
				return out, nil
			}
			body, err := aside.Body(r, maxBody)
			aside.SetBody(out, body)
			return out, err
		}
		return handler.Each(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if (r.ContentLength >= 0 || c.NoBody) && handler.CallOf(r).Target != nil && places.TryAcquire(1) {
				out, err := prepare(r)
				go func() {
					defer places.Release(1)
					if err == nil {
						err = send(transport, out)
					}
					if err != nil {
						s.Logger.Debug("a request was not mirrored", "error", err)
					}
				}()
			}
			next.ServeHTTP(w, r)
		}), nil
	})
}

func send(transport http.RoundTripper, out *http.Request) error {
	ctx, cancel := context.WithTimeout(out.Context(), aside.Timeout)
	defer cancel()
	res, err := transport.RoundTrip(out.WithContext(ctx))
	if err != nil {
		return err
	}
	defer res.Body.Close()
	_, err = io.Copy(io.Discard, io.LimitReader(res.Body, maxBody))
	return err
}
