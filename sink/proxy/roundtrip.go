package proxy

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/routefeed/routefeed/sink/proxy/internal/http1"
)

// defaultRedials is how many other endpoints are tried if one cannot be
// connected to. Nothing was sent, so that is safe for every request.
const defaultRedials = 2

// roundTrip sends the request to the backend's endpoints until one answers for good.
func (x *exchange) roundTrip(out *http.Request) (*http.Response, error) {
	transport, err := x.proxy.transportFor(x.pool, x.route, out)
	if err != nil {
		return nil, err
	}
	if x.route.Retry != nil || x.pool.policy.Retries != nil || x.mayRepeatBody() {
		x.body.record()
	}
	_, own := transport.(*http1.Client)
	if own && x.paced != nil && isStream(x.request) {
		x.paced.alarm.enforce() // whatever its type says, gRPC needs HTTP/2
	}
	defer x.body.recordBriefly(&x.proxy.spareBodies, !own)()
	body, ok := x.body.rewind()
	if !ok {
		return nil, errBadBody
	}
	if x.body != nil {
		out.GetBody = x.body.again
	}
	ctx, bound := out.Context(), x.loginFor(transport, out)
	var tried []*endpoint
	for {
		via, e := transport, (*endpoint)(nil)
		if bound != nil {
			via, e = bound.private, bound.endpoint
		} else {
			e = x.pool.pick(x, tried)
		}
		x.pool.address(out, e, x.verdict.Target, x.edited.HostSet)
		x.noteTry(out)
		out.Body = body
		res, err := x.attempt.send(x, via, out, e)
		if bound != nil && err != nil {
			x.conn.logins.forget(bound)
			bound = nil
		}
		retry := ctx.Err() == nil && x.mayRetry(len(tried), res, err)
		if retry {
			body, retry = x.body.rewind()
		}
		if !retry {
			if x.chain != nil && err == nil {
				x.chain.call.Steering.Reached = e.hash
			}
			if bound != nil && res.Close && x.request.ProtoMajor == 1 {
				x.writer.Header().Set("Connection", "close") // both end together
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
	if err == nil && res.StatusCode == http.StatusLoopDetected {
		return false // each pass would multiply the tries
	}
	if rule := x.route.Retry; rule != nil {
		return retries < rule.Attempts && (err != nil || slices.Contains(rule.Codes, res.StatusCode))
	}
	if rule := x.failover(); rule != nil {
		return x.mayFailOver(rule, retries, res, err)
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
