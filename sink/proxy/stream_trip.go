package proxy

import (
	"net/netip"
	"time"

	"github.com/routefeed/routefeed/source"
)

// A trip is what is known of one connection or UDP session, for the log and the metrics.
type trip struct {
	proxy          *Proxy
	start          time.Time
	client         netip.AddrPort
	serverName     string
	route          *source.StreamRoute
	target         *source.Target
	endpoint       string
	received, sent int64
}

func (p *Proxy) beginStream(route *source.StreamRoute, client netip.AddrPort, serverName string) *trip {
	return &trip{proxy: p, start: time.Now(), client: client, serverName: serverName, route: route}
}

func (t *trip) end(err error) {
	if err != nil {
		t.proxy.logger.Debug("stream failed", "client", t.client, "endpoint", t.endpoint, "error", err)
	}
}
