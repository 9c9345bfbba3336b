package testcluster

import (
	"net/http"
	"slices"
	"sync"

	"k8s.io/client-go/rest"
)

// Writes records the requests other than GET that are made through a config.
type Writes struct {
	// Config is the config to give to the code under test.
	Config *rest.Config

	mu       sync.Mutex
	requests []string
}

// CountWrites returns a recorder with its own copy of config.
func CountWrites(config *rest.Config) *Writes {
	w := &Writes{Config: rest.CopyConfig(config)}
	w.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return recorder{w, next} })
	return w
}

// Requests returns the writes so far, failed ones too, each as "METHOD path".
func (w *Writes) Requests() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.requests)
}

// Count returns the number of writes so far.
func (w *Writes) Count() int { return len(w.Requests()) }

type recorder struct {
	writes *Writes
	next   http.RoundTripper
}

func (r recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet {
		r.writes.mu.Lock()
		r.writes.requests = append(r.writes.requests, req.Method+" "+req.URL.Path)
		r.writes.mu.Unlock()
	}
	return r.next.RoundTrip(req)
}
