package proxy

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/sink/proxy/access"
	"github.com/routefeed/routefeed/source"
)

// WithObservers has these told of each request once it has ended. One that is an
// [io.Closer] is closed with the proxy, and an [access.Meter] keeps the series of
// the table's routes. A [Starter] also sees each request begin.
func WithObservers(observers ...access.Observer) Option {
	return func(p *Proxy) {
		p.observers = append(p.observers, observers...)
		for _, o := range observers {
			if meter, ok := o.(*access.Meter); ok {
				meter.Keep(p.series)
			}
		}
	}
}

// Observers returns those of [WithObservers]. The caller must not change the result.
func (p *Proxy) Observers() []access.Observer { return p.observers }

// A Starter is an observer that also sees each request before it is served. The
// request that it returns is served in its place, and its context is the entry's.
type Starter interface {
	Start(*http.Request) *http.Request
}

func (p *Proxy) series(yield func(access.Series) bool) {
	routes := slices.Collect(p.table.Routes())
	for stream := range p.table.Streams() {
		routes = append(routes, stream.Values())
	}
	for _, route := range routes {
		if !yield(seriesOf(route, nil)) {
			return
		}
		for i := range route.Targets {
			if !yield(seriesOf(route, &route.Targets[i])) {
				return
			}
		}
	}
}

func seriesOf(route *source.IngressValues, t *source.Target) access.Series {
	s := access.Series{Object: route.Origin.Ref}
	if t != nil {
		s.Backend = route.Backend(t)
	}
	return s
}

func (p *Proxy) closeObservers() {
	for _, o := range p.observers {
		if c, ok := o.(io.Closer); ok {
			if err := c.Close(); err != nil {
				p.logger.Warn("an observer of requests could not finish", "error", err)
			}
		}
	}
}

// statusClientLeft is nginx's, which log readers know.
const statusClientLeft = 499

// A recorder is an exchange with what it takes to observe it.
type recorder struct {
	http.ResponseWriter
	exchange exchange
	entry    access.Entry
}

func (r *recorder) serve() {
	p := r.exchange.proxy
	r.ResponseWriter, r.entry.Start = r.exchange.writer, time.Now()
	for _, o := range p.observers {
		if s, ok := o.(Starter); ok {
			r.exchange.request = s.Start(r.exchange.request)
		}
	}
	r.exchange.writer, r.exchange.entry = r, &r.entry
	defer r.report(r.exchange.request) // also for an answer that breaks off, which is a panic
	r.exchange.serve()
}

func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *recorder) WriteHeader(status int) {
	if r.entry.Status == 0 && status >= http.StatusOK {
		r.entry.Status = status
	}
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(data []byte) (int, error) {
	n, err := r.ResponseWriter.Write(data)
	r.entry.Sent += int64(n)
	return n, err
}

func (r *recorder) report(request *http.Request) {
	x, e := &r.exchange, &r.entry
	e.Duration, e.Protocol, e.Client = time.Since(e.Start), request.Proto, x.asked.Client
	e.Method, e.Scheme, e.Host, e.Path, e.Query = request.Method, x.asked.Scheme, x.asked.Host, x.asked.Path, request.URL.RawQuery
	e.Status, e.UserAgent = cmp.Or(e.Status, http.StatusOK), first(request.Header["User-Agent"])
	e.Received += x.body.size()
	if x.route != nil {
		e.Series, e.Rule = seriesOf(x.route, x.verdict.Target), x.route.Field
	} else {
		e.Path = urlpath.Of(request.URL)
	}
	if request.ProtoMajor == 2 {
		h := r.Header()
		e.GRPCStatus = cmp.Or(first(h["Grpc-Status"]), first(h[http.TrailerPrefix+"Grpc-Status"]))
	}
	if x.failure != nil {
		if e.Failure = x.failure.Message; x.failure == errClientLeft && e.Wait == 0 {
			e.Status = statusClientLeft
		}
	}
	for _, o := range x.proxy.observers {
		o.Observe(request.Context(), e)
	}
}

func first(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}

// noteTry records where a request is about to go.
func (x *exchange) noteTry(out *http.Request) {
	if x.entry != nil {
		x.entry.Endpoint = out.URL.Host
		x.entry.Tries++
	}
}
