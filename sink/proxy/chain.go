package proxy

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source"
)

// A chain is the way of one request through the handlers of its policies.
type chain struct {
	// plan is nil if the route has been replaced since the lookup.
	plan  *plan
	steps []*instance
	call  handler.Call
	// arrived is the request's path as the first handler got it.
	arrived string
	// pool is the backend's as the handlers have steered it, from started on.
	pool    pool
	started time.Time
}

// applies reports whether a filter has a working handler, and adds that to the chain.
func (x *exchange) applies(f *source.Filter) bool {
	if !x.proxy.handles(f) {
		return false
	}
	if x.chain == nil {
		found, _ := x.proxy.instances.plans.Load(x.route)
		x.chain = &chain{steps: make([]*instance, 0, len(x.route.Filters))}
		x.chain.plan, _ = found.(*plan)
	}
	if x.chain.plan == nil {
		return false
	}
	in := x.chain.plan.instances[f.Policy]
	if in.handler() == nil {
		return false
	}
	if !slices.Contains(x.chain.steps, in) {
		x.chain.steps = append(x.chain.steps, in)
	}
	return true
}

type exchangeKey struct{}

func (x *exchange) applyPolicies() {
	c := x.chain
	c.call, c.arrived = handler.Call{Route: x.route, Target: x.verdict.Target, Request: &x.asked}, x.request.URL.EscapedPath()
	r := x.request.WithContext(handler.WithCall(context.WithValue(x.request.Context(), exchangeKey{}, x), &c.call))
	dropConnectionHeaders(r.Header)
	if x.isGuardedInVain() {
		x.verdict.Action, x.verdict.Status, x.verdict.Cause = source.Refuse, errNoEndpoint.Status, errNoEndpoint.Message
		if c.steps = slices.DeleteFunc(c.steps, func(in *instance) bool { return in.phase >= source.PhaseAddress }); len(c.steps) == 0 {
			x.perform()
			return
		}
	}
	c.steps[0].handler().ServeHTTP(finisher{x.writer, x}, r)
}

// isGuardedInVain reports whether the route answers 503 whatever its guards would say.
func (x *exchange) isGuardedInVain() bool {
	if x.route.FailStatus != http.StatusServiceUnavailable || x.verdict.Action != source.Forward || x.proxy.locator != nil || !x.route.Guarded() {
		return false
	}
	backend, err := x.proxy.backendOf(x.route, x.verdict.Target)
	return err != nil || len(x.proxy.poolOf(backend).endpoints) == 0
}

// dropConnectionHeaders removes what the client's Connection header names, and
// the names too. Otherwise "Connection: X-User" would remove what a login has set.
func dropConnectionHeaders(h http.Header) {
	var kept []string
	for _, value := range h["Connection"] {
		for name := range strings.SplitSeq(value, ",") {
			if name = strings.TrimSpace(name); strings.EqualFold(name, "Upgrade") {
				kept = append(kept, name)
			} else if !strings.EqualFold(name, "Te") { // which gRPC needs, and the next hop gets anew
				h.Del(name)
			}
		}
	}
	if delete(h, "Connection"); kept != nil {
		h["Connection"] = kept
	}
}

// proceed is what follows the instance's handler.
func (in *instance) proceed(w http.ResponseWriter, r *http.Request) {
	x, ok := r.Context().Value(exchangeKey{}).(*exchange)
	if !ok {
		handler.Refuse(w, r, errBadHandler.Status, errBadHandler.Message)
		return
	}
	c := x.chain
	if next := slices.Index(c.steps, in) + 1; next < len(c.steps) {
		c.steps[next].handler().ServeHTTP(w, r)
		return
	}
	x.writer, x.request = w, r
	c.call.RemoveWithheld(r.Header)
	if r.URL.EscapedPath() != c.arrived {
		if x.asked.Path = urlpath.Of(r.URL); !x.verdict.Allows(x.asked.Path) {
			x.refuse(errBadHandler)
			return
		}
	}
	x.perform()
}

// A finisher gives a handler's own answer the route's response headers, without
// which a browser would hide a 401 from the page.
type finisher struct {
	http.ResponseWriter
	x *exchange
}

func (f finisher) Unwrap() http.ResponseWriter { return f.ResponseWriter }

func (f finisher) WriteHeader(status int) {
	if status >= http.StatusOK {
		f.finish()
	}
	f.ResponseWriter.WriteHeader(status)
}

func (f finisher) Write(data []byte) (int, error) {
	f.finish()
	return f.ResponseWriter.Write(data)
}

func (f finisher) finish() {
	if !f.x.finished {
		f.x.finishHeader(f.Header())
	}
}
