package proxy

import (
	"net/http"
	"slices"
	"sync"

	"github.com/routefeed/routefeed/sink/proxy/internal/http1"
)

// maxLogins bounds the backend connections that one client's connection can hold.
const maxLogins = 8

// A login is one that NTLM or Negotiate has bound to a connection to a backend.
// That serves one connection of one client, and ends with it.
type login struct {
	shared   *http1.Client // which tells the backends with TLS apart
	endpoint *endpoint
	// user tells apart the clients of a balancer, which share its connections.
	user    string
	private *http1.Client
}

type logins struct {
	mu   sync.Mutex
	list []*login
}

// loginFor returns the login that a request belongs to or starts, or nil. Under
// another server than [Server] there is none, and the connection is used once.
func (x *exchange) loginFor(t transport, out *http.Request) *login {
	shared, ok := t.(*http1.Client)
	if !ok || x.conn == nil {
		return nil
	}
	l, user := &x.conn.logins, x.forwarded[0]
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, known := range l.list {
		if known.shared == shared && known.user == user && slices.Contains(x.pool.endpoints, known.endpoint) {
			return known
		}
	}
	if !http1.BindsLogin(out.Header) {
		return nil
	}
	if len(l.list) == maxLogins {
		l.list[0].private.CloseIdleConnections()
		l.list = slices.Delete(l.list, 0, 1)
	}
	l.list = append(l.list, &login{shared, x.pool.pick(x, nil), user, shared.Private()})
	return l.list[len(l.list)-1]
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
