package nginx_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/resolve/routepolicy"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/sink/proxy/builtin"
	"github.com/routefeed/routefeed/sink/proxy/externallogin"
)

// podPorts has the ports that the recordings' backends had. Nothing listens on others.
var podPorts = map[string]string{
	"9001": "a", "9002": "b", "9003": "c", "9004": "d", "9005": "canary", "9006": "canary2", "9007": "fallback", "9008": "errors",
	"9009": "auth", "9010": "tls", "9011": "p1", "9012": "p2", "9013": "p3",
}

// An echo is what a backend has got.
type echo struct {
	Backend, Target string
	Headers         http.Header
}

// pod echoes, and obeys the headers Status, Sleep and Reply after its own prefix.
func pod(name string) http.HandlerFunc {
	own := cmp.Or(map[string]string{"auth": "X-Auth-", "errors": "X-Errors-"}[name], "X-")
	return func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err != nil || r.ProtoMajor == 2 {
			return
		}
		if seconds, _ := strconv.Atoi(r.Header.Get(own + "Sleep")); seconds > 0 {
			select {
			case <-time.After(time.Duration(seconds) * time.Second):
			case <-r.Context().Done():
			}
		}
		for line := range strings.SplitSeq(r.Header.Get(own+"Reply"), "|") {
			if name, value, ok := strings.Cut(line, ": "); ok {
				w.Header().Add(name, value)
			}
		}
		status, _ := strconv.Atoi(r.Header.Get(own + "Status"))
		w.WriteHeader(cmp.Or(status, http.StatusOK))
		r.Header.Set("Host", r.Host)
		_ = json.NewEncoder(w).Encode(echo{name, r.RequestURI, r.Header})
	}
}

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// pods starts the backends, and returns a dialer that reaches nothing else.
func pods(t testing.TB) dialer {
	addresses := map[string]string{}
	for port, name := range podPorts {
		server := httptest.NewUnstartedServer(pod(name))
		server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
		if name == "tls" {
			// As the recorded one did, it hangs up on plain HTTP.
			server.Listener = onlyTLS{server.Listener}
			server.StartTLS()
		} else {
			server.Config.Protocols = new(http.Protocols)
			server.Config.Protocols.SetHTTP1(true)
			server.Config.Protocols.SetUnencryptedHTTP2(true)
			server.Start()
		}
		t.Cleanup(server.Close)
		addresses[port] = server.Listener.Addr().String()
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if _, port, _ := net.SplitHostPort(address); addresses[port] != "" {
			return new(net.Dialer).DialContext(ctx, network, addresses[port])
		}
		return nil, errors.New("connection refused")
	}
}

type onlyTLS struct{ net.Listener }

func (l onlyTLS) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return muteToHTTP{conn}, err
}

type muteToHTTP struct{ net.Conn }

func (c muteToHTTP) Write(data []byte) (int, error) {
	if strings.HasPrefix(string(data), "HTTP/1.0 400") {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

// A stage is a proxy with the dialect and all built-in handlers.
type stage struct {
	*feedtest.Feed
	table *memory.Table
	proxy *proxy.Proxy
}

type served struct {
	*memory.Table
	proxy *proxy.Proxy
}

func (s served) Needs() sink.Needs { return s.proxy.Needs() }

func newStage(t testing.TB, dial dialer, opts ...nginx.Option) *stage {
	s := &stage{table: memory.New()}
	s.proxy = proxy.New(s.table, proxy.WithDialer(dial), proxy.WithLogger(slog.New(slog.DiscardHandler)),
		proxy.WithHandlers(builtin.Handlers(externallogin.Client{Dial: dial})...))
	t.Cleanup(s.proxy.Close)
	s.Feed = feedtest.Start(t, routefeed.Resolve(nginx.New(opts...), routepolicy.New(), s.proxy.Resolver()), routefeed.To(served{s.table, s.proxy}))
	return s
}

// A question is a request, as the recordings spell it.
type question struct {
	Method, Scheme, Host, Target, Source string
	Headers                              map[string]string
	BodyBytes                            int
}

// request returns nil for one that no server of net/http would let through.
func (q question) request(t testing.TB) *http.Request {
	text := fmt.Sprintf("%s %s HTTP/1.1\r\nHost: %s\r\n", cmp.Or(q.Method, "GET"), cmp.Or(q.Target, "/"), q.Host)
	for name, values := range q.Headers {
		for value := range strings.SplitSeq(values, "\n") {
			text += name + ": " + value + "\r\n"
		}
	}
	body := strings.Repeat("x", q.BodyBytes)
	if q.Headers["Transfer-Encoding"] != "" {
		body = fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body)
	} else if body != "" {
		text += fmt.Sprintf("Content-Length: %d\r\n", len(body))
	}
	r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(text + "\r\n" + body)))
	if err != nil {
		return nil
	}
	r.RemoteAddr = net.JoinHostPort(cmp.Or(q.Source, "127.0.0.1"), "1")
	return r.WithContext(t.Context())
}

type reply struct {
	echo
	status int
	header http.Header
}

func (s *stage) ask(t testing.TB, q question) reply {
	r, w := q.request(t), httptest.NewRecorder()
	if r == nil {
		return reply{status: http.StatusBadRequest}
	}
	s.proxy.ServeIn(memory.Scope{Scheme: q.Scheme}, w, r)
	got := reply{status: w.Code, header: w.Header()}
	if strings.HasPrefix(w.Body.String(), "{") {
		require.NoError(t, json.Unmarshal(w.Body.Bytes(), &got.echo))
	}
	return got
}

// backends returns the Services of these pods, in the namespace of [ingress].
func backends(names ...string) (text string) {
	for port, name := range podPorts {
		for _, wanted := range names {
			if wanted == name {
				text += fmt.Sprintf(`
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s, namespace: shop}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, namespace: shop, labels: {kubernetes.io/service-name: %[1]s}},
 addressType: IPv4, ports: [{port: %[2]s}], endpoints: [{addresses: [198.51.100.1]}]}`, name, port)
			}
		}
	}
	return text
}
