package proxy

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
)

// defaultRedials is how many other endpoints are tried if one cannot be
// connected to. Nothing was sent, so that is safe for every request.
const defaultRedials = 2

// RoundTrip sends the request to the backend's endpoints until one answers for
// good. The reverse proxy calls it once.
func (x *exchange) RoundTrip(out *http.Request) (*http.Response, error) {
	transport, err := x.proxy.transportFor(x.pool, x.route, out)
	if err != nil {
		return nil, err
	}
	if x.route.Retry != nil || x.pool.policy.Retries != nil {
		x.body.record()
	}
	body, ok := x.body.rewind()
	if !ok {
		return nil, errBadBody
	}
	ctx := out.Context()
	var tried []*endpoint
	for {
		e := x.pool.pick(x, tried)
		x.pool.address(out, e, x.verdict.Target, x.hostSet)
		out.Body = body
		res, err := x.attempt.send(x, transport, out, e)
		retry := ctx.Err() == nil && x.mayRetry(len(tried), res, err)
		if retry {
			body, retry = x.body.rewind()
		}
		if !retry {
			if err == nil {
				x.accept(res)
			}
			return res, err
		}
		if res != nil {
			_ = res.Body.Close()
		}
		x.attempt.end()
		if err := x.backOff(ctx); err != nil {
			return nil, err
		}
		// The transport may not be done with the request that failed.
		out, tried = out.Clone(ctx), append(tried, e)
	}
}

// mayRetry follows the route's rule if it has one, and else the backend's.
func (x *exchange) mayRetry(retries int, res *http.Response, err error) bool {
	if rule := x.route.Retry; rule != nil {
		return retries < rule.Attempts && (err != nil || slices.Contains(rule.Codes, res.StatusCode))
	}
	if err == nil || retries+1 >= len(x.pool.endpoints) {
		return false
	}
	_, unsent := errors.AsType[dialError](err)
	if limit := x.pool.policy.Retries; limit != nil {
		return retries < *limit && (unsent || isIdempotent(x.request.Method))
	}
	return retries < defaultRedials && unsent
}

func isIdempotent(method string) bool {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, http.MethodPut, http.MethodDelete:
		return true
	}
	return false
}

func (x *exchange) backOff(ctx context.Context) error {
	if x.route.Retry == nil || x.route.Retry.Backoff <= 0 {
		return nil
	}
	select {
	case <-time.After(x.route.Retry.Backoff):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// accept prepares the answer that the client gets.
func (x *exchange) accept(res *http.Response) {
	x.finishHeader(res.Header)
	if res.StatusCode == http.StatusSwitchingProtocols {
		x.attempt.tunnel = res.Body
		x.attempt.limits.lift()
		if x.deadline != nil {
			x.deadline.Stop()
		}
		return
	}
	if _, ok := res.Header["Content-Type"]; !ok {
		x.writer.Header()["Content-Type"] = nil // or net/http would guess one
	}
}
