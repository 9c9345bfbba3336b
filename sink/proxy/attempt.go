package proxy

import (
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/routefeed/routefeed/sink/proxy/internal/http1"
	"github.com/routefeed/routefeed/source/reach"
)

// An attempt is one try on one endpoint. It lasts until the answer's body ends.
type attempt struct {
	counted *endpoint // whose load includes this attempt
	limits  *limits   // nil without timeouts
}

func (a *attempt) send(x *exchange, transport transport, out *http.Request, e *endpoint) (*http.Response, error) {
	policy := &x.pool.policy
	if policy.Balancer == reach.LeastConnections {
		a.counted = e
		e.load.Add(1)
	}
	steps := policy.Timeouts
	if _, own := transport.(*http1.Client); !own {
		x.lent = true
		// net/http would wait for ever for a backend that grants a body no window.
		if out.Body != nil && !isStream(x.request) {
			steps.Send = x.pause()
		}
	}
	whole := out.Context()
	if total := x.route.Timeouts.Backend; total > 0 || steps != (reach.Timeouts{}) {
		a.limits, out = limit(out, total, steps)
	}
	options := http1.Options{Interim: x, SendTimeout: x.pause()}
	if x.conn != nil && x.request.ProtoMajor == 1 {
		options.Context = &x.conn.departure
	}
	res, err := transport.Send(out, options)
	if err != nil && out.Context().Err() != nil {
		err = context.Cause(out.Context())
	}
	a.limits.answered(res)
	// A client that leaves or sends half a body says nothing about the endpoint.
	if policy.Passive != nil && whole.Err() == nil && !x.body.broken() {
		e.observe(policy, res, err)
	}
	return res, err
}

func (a *attempt) end() {
	if a.counted != nil {
		a.counted.load.Add(-1)
	}
	if a.limits != nil {
		a.limits.lift()
		a.limits.cancel(nil)
	}
	*a = attempt{}
}

// limits cancel an attempt that takes too long, as a whole or in one step.
type limits struct {
	cancel            context.CancelCauseFunc
	total, head, body watchdog
	send              watchdog
}

type connectTimeoutKey struct{}

func limit(out *http.Request, total time.Duration, steps reach.Timeouts) (*limits, *http.Request) {
	ctx, cancel := context.WithCancelCause(out.Context())
	l := &limits{cancel: cancel}
	l.total.init(total, cancel)
	l.total.start()
	if steps == (reach.Timeouts{}) {
		return l, out.WithContext(ctx)
	}
	l.send.init(steps.Send, cancel)
	l.head.init(steps.Read, cancel)
	l.body.init(steps.Read, cancel)
	ctx = context.WithValue(ctx, connectTimeoutKey{}, steps.Connect)
	out = out.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteRequest: func(httptrace.WroteRequestInfo) {
			l.send.retire()
			l.head.start()
		},
	}))
	if out.Body != nil {
		// Between two reads of the body, the transport is writing to the backend.
		out.Body = &timedBody{out.Body, l.send.stop, l.send.start}
		again := out.GetBody
		out.GetBody = func() (io.ReadCloser, error) {
			body, err := again()
			return &timedBody{body, l.send.stop, l.send.start}, err
		}
	}
	return l, out
}

func (l *limits) answered(res *http.Response) {
	if l == nil {
		return
	}
	l.head.retire()
	if res != nil && res.Body != http.NoBody && l.body.timer != nil && res.StatusCode != http.StatusSwitchingProtocols {
		res.Body = &timedBody{res.Body, l.body.start, l.body.stop}
	}
}

func (l *limits) lift() {
	if l != nil {
		for _, w := range [...]*watchdog{&l.total, &l.head, &l.body, &l.send} {
			w.retire()
		}
	}
}

// A watchdog cancels an attempt if it is started and not stopped in time. The
// zero value never does.
type watchdog struct {
	limit   time.Duration
	timer   *time.Timer
	retired atomic.Bool // the transport's goroutines may start it late
}

func (w *watchdog) init(limit time.Duration, cancel context.CancelCauseFunc) {
	if limit <= 0 {
		return
	}
	w.limit, w.timer = limit, time.AfterFunc(time.Hour, func() {
		if !w.retired.Load() {
			cancel(errTimeout)
		}
	})
	w.stop()
}

func (w *watchdog) start() {
	if w.timer != nil && !w.retired.Load() {
		w.timer.Reset(w.limit)
	}
}

func (w *watchdog) stop() {
	if w.timer != nil {
		w.timer.Stop()
	}
}

func (w *watchdog) retire() {
	w.retired.Store(true)
	w.stop()
}

type timedBody struct {
	io.ReadCloser
	before, after func()
}

func (b *timedBody) Ready() bool { return isReady(b.ReadCloser) }

func (b *timedBody) Read(p []byte) (int, error) {
	b.before()
	defer b.after()
	return b.ReadCloser.Read(p)
}
