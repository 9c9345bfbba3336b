package proxy

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/routefeed/routefeed/sink/proxy/internal/h2"
	"github.com/routefeed/routefeed/sink/proxy/internal/http1"
	"github.com/routefeed/routefeed/source"
)

// maxLogins bounds the backend connections that one client's connection can hold.
const maxLogins = 8

// A login is one that NTLM or Negotiate has bound to a connection to a backend.
// That serves one connection of one client, and ends with it.
type login struct {
	shared   transport // which tells the backends with TLS apart
	backend  source.BackendID
	endpoint *endpoint
	user     user
	private  privateTransport
}

// A user tells apart the clients of a balancer, which share its connections.
type user struct {
	address netip.Addr
	chain   string // empty without a balancer
}

func (x *exchange) user() user {
	return user{x.realClient, strings.Join(x.request.Header[forwardedFor], ",")}
}

type privateTransport interface {
	transport
	Connected() bool
}

func privateOf(shared transport) privateTransport {
	if c, ok := shared.(*h2.Client); ok {
		return c.Private()
	}
	return shared.(*http1.Client).Private()
}

type logins struct {
	mu   sync.Mutex
	list []*login
}

// loginFor returns the login that a request belongs to or starts, or nil. Under
// another server than [Server] there is none, and the connection is used once.
func (x *exchange) loginFor(shared transport, out *http.Request) *login {
	starts := http1.BindsLogin(out.Header)
	if x.conn == nil || !starts && !x.conn.loggedIn.Load() {
		return nil
	}
	l, who := &x.conn.logins, x.user()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, known := range l.list {
		if known.shared == shared && known.user == who && slices.Contains(x.pool.endpoints, known.endpoint) {
			return known
		}
	}
	if !starts {
		return nil
	}
	if len(l.list) == maxLogins {
		l.list[0].private.CloseIdleConnections()
		l.list = slices.Delete(l.list, 0, 1)
	}
	l.list = append(l.list, &login{shared, x.route.Backend(x.verdict.Target), x.pool.pick(x, nil), who, privateOf(shared)})
	x.conn.loggedIn.Store(true)
	return l.list[len(l.list)-1]
}

// loginTarget returns the one of a route's targets that the client has a login with, or nil.
func (x *exchange) loginTarget(route *source.IngressValues) *source.Target {
	if x.conn == nil || !x.conn.loggedIn.Load() {
		return nil
	}
	l, who := &x.conn.logins, x.user()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, known := range l.list {
		for i := range route.Targets {
			if t := &route.Targets[i]; t.Weight > 0 && route.Backend(t) == known.backend && known.user == who {
				return t
			}
		}
	}
	return nil
}

// lost reports, between two requests, whether the backends have ended all logins. A
// balancer's connection has other clients too, and so is never lost.
func (l *logins) lost() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.list) > 0 && !slices.ContainsFunc(l.list, func(known *login) bool { return known.user.chain != "" || known.private.Connected() })
}

// forget drops a login whose endpoint has failed, so that the next may pick another.
func (l *logins) forget(failed *login) {
	l.mu.Lock()
	defer l.mu.Unlock()
	failed.private.CloseIdleConnections()
	l.list = slices.DeleteFunc(l.list, func(other *login) bool { return other == failed })
}

func (l *logins) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, known := range l.list {
		known.private.CloseIdleConnections()
	}
	l.list = nil
}
