package proxy

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/routefeed/routefeed/sink/proxy/access"
	"github.com/routefeed/routefeed/source"
)

// A trip is what is known of one connection or UDP session, for the log and the metrics.
type trip struct {
	proxy          *Proxy
	start          time.Time
	protocol       source.Protocol
	client         netip.AddrPort
	serverName     string
	route          *source.StreamRoute // nil if none has matched
	target         *source.Target
	endpoint       string
	tries          int
	received, sent int64
}

func (p *Proxy) beginStream(protocol source.Protocol, route *source.StreamRoute, client netip.AddrPort, serverName string) *trip {
	return &trip{proxy: p, start: time.Now(), protocol: protocol, client: client, serverName: serverName, route: route}
}

// end reports the trip. The error is why it was refused or cut short.
func (t *trip) end(err error) {
	p := t.proxy
	if _, unreachable := errors.AsType[dialError](err); unreachable {
		p.warnings.Do(func() {
			p.logger.Warn("a stream's backend could not be reached", "route", t.route.Origin.String(), "endpoint", t.endpoint, "error", err)
		})
		err = errUnreachable
	}
	if len(p.observers) == 0 {
		return
	}
	e := access.Entry{
		Start: t.start, Duration: time.Since(t.start), Protocol: string(t.protocol), Client: t.client.Addr(), Host: t.serverName,
		Received: t.received, Sent: t.sent, Endpoint: t.endpoint, Tries: t.tries,
	}
	if t.route != nil {
		e.Series, e.Rule = seriesOf(t.route.Values(), t.target), t.route.Field
	}
	if err != nil {
		e.Failure = err.Error()
	}
	for _, o := range p.observers {
		o.Observe(context.Background(), &e)
	}
}
