package kubelet

import (
	"bytes"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
)

// A log keeps a process's output with the time of each write.
type log struct {
	mu     sync.Mutex
	chunks []chunk
}

type chunk struct {
	at   time.Time
	text []byte
}

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.chunks = append(l.chunks, chunk{time.Now(), bytes.Clone(p)})
	return len(p), nil
}

func (l *log) since(start time.Time) (text []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.chunks {
		if !c.at.Before(start) {
			text = append(text, c.text...)
		}
	}
	return text
}

// serveLogs answers the API server's requests for logs, and returns the address.
func (k *kubelet) serveLogs() netip.AddrPort {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		c := k.container(types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")})
		if c == nil {
			http.NotFound(w, r)
			return
		}
		start, _ := time.Parse(time.RFC3339, r.FormValue("sinceTime")) // zero without one
		_, _ = w.Write(c.log.since(start))
	})
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(k.bridge.Address(), 0)))
	require.NoError(k.t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}}
	server.StartTLS()
	k.t.Cleanup(server.Close)
	return netip.MustParseAddrPort(listener.Addr().String())
}
