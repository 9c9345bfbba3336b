// Package promsd gives Prometheus a probe target for each routed URL, for its
// service discovery over HTTP or from a file. Targets are whole URLs, as the
// blackbox exporter takes them.
//
// A route that no plain GET is known to reach, such as one for a wildcard host,
// has a group without a target, whose label __meta_routefeed_skipped says why.
package promsd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A Sink keeps the targets, and as a handler serves them for http_sd_configs.
// It is safe for concurrent use, and must be made by [New].
type Sink struct {
	settings

	mu     sync.Mutex
	probes map[source.Key]*probe   // nil until the first complete batch
	scopes map[string]source.Scope // of the last complete batch, if there is a file
	held   int
	// kept are groups from the file, of sources that are down or of other scopes.
	kept     []group
	document []byte // nil if it has to be rendered
}

// An Option configures a [Sink].
type Option func(*settings)

type settings struct {
	file, wildcardLabel, defaultHost string
	annotations                      []string
	takeOver                         bool
}

// WithFile also keeps the targets in a file, for file_sd_configs. Each change
// replaces the file atomically. Its name must end in .json, and a file there
// that this package has not written is left alone.
func WithFile(path string) Option { return func(s *settings) { s.file = path } }

// WithTakeOver also drops the targets that the file has from other sources or other
// settings. By default they stay, since the new ones may be a slip.
func WithTakeOver() Option { return func(s *settings) { s.takeOver = true } }

// WithWildcardLabel probes a route for *.example.com at label.example.com.
// Without it such routes are skipped.
func WithWildcardLabel(label string) Option { return func(s *settings) { s.wildcardLabel = label } }

// WithDefaultHost probes the routes for any host at this name or address.
// Without it they are skipped.
func WithDefaultHost(host string) Option { return func(s *settings) { s.defaultHost = host } }

// WithAnnotations hands on these annotations of a route's object as labels. By
// default none is, since annotations can be long or confidential.
func WithAnnotations(keys ...string) Option {
	return func(s *settings) { s.annotations = append(s.annotations, keys...) }
}

// New returns a sink without targets. It touches no file.
func New(opts ...Option) (*Sink, error) {
	s := &Sink{}
	for _, opt := range opts {
		opt(&s.settings)
	}
	var errs *multierror.Error
	if s.file != "" && !strings.EqualFold(filepath.Ext(s.file), ".json") {
		errs = multierror.Append(errs, errors.New("file: its name must end in .json, by which Prometheus knows the format"))
	}
	if err := validate.Label(s.wildcardLabel); s.wildcardLabel != "" && err != nil {
		errs = multierror.Append(errs, fmt.Errorf("wildcardLabel: %w", err))
	}
	if s.defaultHost != "" && validate.Name(s.defaultHost) != nil && net.ParseIP(s.defaultHost) == nil {
		errs = multierror.Append(errs, fmt.Errorf("defaultHost: %q is not a lower-case DNS name or an IP address", s.defaultHost))
	}
	if errs != nil {
		return nil, errs
	}
	return s, nil
}

// Needs asks for the routes. A file is state outside the process, and is
// written again within a minute if someone removes it.
func (s *Sink) Needs() sink.Needs {
	if s.file == "" {
		return sink.Needs{}
	}
	return sink.Needs{Remote: true, Resync: time.Minute}
}

// Apply implements [sink.Sink].
func (s *Sink) Apply(_ context.Context, b *sink.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b.Complete && s.file != "" {
		stored, err := readFile(s.file)
		if err != nil {
			return err
		}
		s.scopes = maps.Clone(b.Scopes)
		s.keep(stored, b)
	}
	before := s.probes
	if b.Complete || s.probes == nil {
		s.probes = make(map[source.Key]*probe, len(b.Changes))
	}
	skipped := map[string]int{}
	for change, route := range b.Routes() {
		if route == nil {
			if p := s.probes[change.Key]; p != nil && p.url != nil && s.file != "" {
				logDropped(b, p.url.text, p.route.Origin.Ref)
			}
			delete(s.probes, change.Key)
			continue
		}
		p := &probe{route: route}
		p.url, p.skipped = s.urlOf(route)
		if p.skipped != "" && before[change.Key] == nil {
			skipped[p.skipped]++
		}
		s.probes[change.Key] = p
	}
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		cmp.Or(b.Logger, slog.Default()).Info("routes have no probe target; the groups without targets name them", "reason", reason, "routes", skipped[reason])
	}
	if s.document = nil; s.file == "" {
		return nil
	}
	return replaceFile(s.file, s.render())
}

// ServeHTTP answers with the targets. Until they are complete it answers 503,
// so that Prometheus keeps those that it has.
func (s *Sink) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	var document []byte
	if s.probes != nil {
		document = s.render()
	}
	s.mu.Unlock()
	if document == nil {
		http.Error(w, "the feed is not complete yet", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(document) // the client has gone
}

// A probe is a route with its URL, or with the reason why it has none.
type probe struct {
	route   *source.IngressValues
	url     *target
	skipped string
	line    []byte // its group, once that has been rendered
}

// render returns a JSON array with a group on each line: the targets in order,
// then the skipped routes. Of the routes that share a URL, the one that takes
// precedence gives the labels.
func (s *Sink) render() []byte {
	if s.document != nil {
		return s.document
	}
	best := make(map[string]*probe, len(s.probes))
	var targets, skipped [][]byte
	for _, p := range s.probes {
		if p.url == nil {
			skipped = append(skipped, s.lineOf(p))
		} else if rival := best[p.url.text]; rival == nil || precedes(p.route, rival.route) {
			best[p.url.text] = p
		}
	}
	for _, p := range best {
		targets = append(targets, s.lineOf(p))
	}
	for _, g := range s.kept {
		if best[g.Targets[0]] == nil {
			targets = append(targets, g.encode())
		}
	}
	slices.SortFunc(targets, bytes.Compare)
	slices.SortFunc(skipped, bytes.Compare)
	s.document = slices.Concat([]byte("[\n"), bytes.Join(append(targets, skipped...), []byte(",\n")), []byte("\n]\n"))
	return s.document
}

func precedes(a, b *source.IngressValues) bool {
	order, _ := source.Compare(a, b)
	return cmp.Or(order, strings.Compare(a.ItemID(), b.ItemID())) < 0
}

func (s *Sink) lineOf(p *probe) []byte {
	if p.line == nil {
		g := group{Targets: []string{}, Labels: s.labelsOf(p)}
		if stamp := s.scopes[p.route.Origin.Source].Digest(); stamp != "" {
			g.Labels[scopeLabel] = stamp
		}
		if p.url != nil {
			g.Targets = append(g.Targets, p.url.text)
		}
		p.line = g.encode()
	}
	return p.line
}

// A group is an element of Prometheus's format.
type group struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

func (g group) encode() []byte {
	line, _ := json.Marshal(g) // strings always encode
	return line
}
