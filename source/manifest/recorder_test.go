package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var widgets = source.Resource{Kind: source.Kind{Group: "example.com", Kind: "Widget"}, Plural: "widgets", Versions: []string{"v2", "v1"}}

var allWatches = []source.Watch{
	{Resource: kinds.Ingress, Routes: true}, {Resource: kinds.HTTPRoute, Routes: true}, {Resource: kinds.Inactive(kinds.GRPCRoute), Routes: true},
	{Resource: kinds.IngressClass}, {Resource: kinds.Service}, {Resource: kinds.EndpointSlice}, {Resource: kinds.Namespace}, {Resource: kinds.Secret},
	{Resource: kinds.GatewayClass}, {Resource: kinds.Gateway}, {Resource: kinds.ListenerSet}, {Resource: kinds.ReferenceGrant},
	{Resource: kinds.BackendTLSPolicy}, {Resource: kinds.Metadata(kinds.Pod)}, {Resource: widgets},
}

// A recorder keeps what a feed would: the last put of each object.
type recorder struct {
	mu      sync.Mutex
	puts    map[string]source.Event
	assumed map[string]bool
	// complete is set by the event, and later has each Send after that.
	complete bool
	later    [][]source.Event
	largest  int
}

func newRecorder() *recorder {
	return &recorder{puts: map[string]source.Event{}, assumed: map[string]bool{}}
}

func (r *recorder) stream() *source.Stream { return &source.Stream{Watches: allWatches, Send: r.send} }

func (r *recorder) send(events ...source.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.largest = max(r.largest, len(events)); r.complete {
		r.later = append(r.later, events)
	}
	for _, e := range events {
		switch e.Op {
		case source.OpPut:
			r.puts[e.Ref.String()] = e
		case source.OpDelete:
			delete(r.puts, e.Ref.String())
		case source.OpAssume:
			r.assumed[e.Ref.Kind] = e.Assumed
		case source.OpHealth:
		case source.OpComplete:
			r.complete = true
		default:
			panic(e.Op)
		}
	}
}

// objects returns the names of the readable objects.
func (r *recorder) objects() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.puts)), func(name string) bool { return r.puts[name].Object == nil })
}

// findings returns a line for each: "file:line code severity field: message".
func (r *recorder) findings() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var lines []string
	for _, e := range r.puts {
		for _, f := range e.Findings {
			lines = append(lines, fmt.Sprintf("%s:%d %s %s %s: %s", e.File, f.Line, f.Code, f.Severity, f.Field, f.Message))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func run(t testing.TB, opts ...Option) *recorder {
	t.Helper()
	r := newRecorder()
	require.NoError(t, New(opts...).Run(t.Context(), r.stream()))
	require.True(t, r.complete)
	return r
}

func inText(text string) Option { return WithReader("in", strings.NewReader(text)) }

func inFiles(files map[string]string) Option {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return WithFS(fsys)
}

// ingress returns a document of 16 lines.
func ingress(name, host string) string {
	return fmt.Sprintf(`---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: %s
spec:
  rules:
  - host: %s
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: web
            port: {number: 80}
`, name, host)
}

// asList turns documents into the items of a List, as kubectl prints it.
func asList(documents string) string {
	items := strings.ReplaceAll("\n"+strings.TrimSuffix(documents, "\n"), "\n", "\n  ")
	return "apiVersion: v1\nitems:" + strings.ReplaceAll(items, "\n  ---\n  ", "\n- ") + "\nkind: List\n"
}

func manyIngresses(count int) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(ingress(fmt.Sprint("app", i), fmt.Sprintf("app%d.example.com", i)))
	}
	return text.String()
}
