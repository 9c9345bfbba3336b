// Package builtin lists the handlers of all built-in policies, for a program that
// makes its own proxy.
package builtin

import (
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/sink/proxy/addresslist"
	"github.com/routefeed/routefeed/sink/proxy/affinity"
	"github.com/routefeed/routefeed/sink/proxy/anyof"
	"github.com/routefeed/routefeed/sink/proxy/basiclogin"
	"github.com/routefeed/routefeed/sink/proxy/bodylimit"
	"github.com/routefeed/routefeed/sink/proxy/clientcert"
	"github.com/routefeed/routefeed/sink/proxy/errorpages"
	"github.com/routefeed/routefeed/sink/proxy/externallogin"
	"github.com/routefeed/routefeed/sink/proxy/forwarding"
	"github.com/routefeed/routefeed/sink/proxy/headers"
	"github.com/routefeed/routefeed/sink/proxy/mirror"
	"github.com/routefeed/routefeed/sink/proxy/ratelimit"
	"github.com/routefeed/routefeed/sink/proxy/urlredirect"
)

// Handlers returns them all. Login servers and mirrors are reached as c says, for
// which the zero value is the safe choice.
func Handlers(c externallogin.Client) []handler.Handler {
	return []handler.Handler{
		addresslist.New(), basiclogin.New(), externallogin.New(c), anyof.New(c), clientcert.New(),
		ratelimit.New(), ratelimit.NewConnections(), bodylimit.New(), affinity.New(),
		forwarding.New(), forwarding.NewBackendTLS(), forwarding.NewTrustedProxies(),
		headers.New(), headers.NewHSTS(), errorpages.New(), mirror.New(mirror.Client{Dial: c.Dial, Inside: c.Inside}), urlredirect.New(),
	}
}
