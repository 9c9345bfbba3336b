// Package proxytest holds a real proxy to the table.
//
// The kit runs a feed of seeded random Ingresses, Gateways and HTTPRoutes with the
// proxy's sink, changes them round after round, and sends random requests through the
// proxy to backends of its own. Each answer must be one that [memory.Table] and
// [source.Evaluate] allow. Its hosts end in ".test", and its addresses are on loopback.
//
// No spelling may lead past a guard (see [memory.MismatchSpelling]). A proxy may be
// stricter there than the table: it may answer 404 wherever a path is under a guarded
// route of its host only once both are decoded, whatever that route's conditions and rank.
package proxytest

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/fixture"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// A Subject is a proxy that is driven by a sink.
type Subject struct {
	// Sink must not be remote, and its Apply must return only once the proxy serves
	// the batch.
	Sink sink.Sink
	// Doors are those that the proxy serves, by default HTTP on port 80. The kit's
	// listeners have that, HTTP on port 8080 and HTTPS on port 443.
	Doors []source.Door
	// Address returns where to connect for a door. It is called once the feed is ready.
	Address func(source.Door) net.Addr
	// Options are added to the feed.
	Options []routefeed.Option

	// Seed picks the routes and the requests.
	Seed uint64
	// Requests is how many to send, by default 10,000.
	Requests int
}

const (
	requestsPerRound = 250
	maxFailures      = 5
)

// Run compares the status, the location, the Service, the host, path and query that
// it receives, and the edits to headers. The routes have wildcards, default backends,
// ranks, owned hosts, isolated listeners, patterns, conditions, weights, redirects,
// rewrites, and guards that nobody can apply.
func Run(t *testing.T, s Subject) {
	t.Helper()
	if len(s.Doors) == 0 {
		s.Doors = []source.Door{source.UsualDoor(false)}
	}
	w := &world{Random: fixture.NewRandom(s.Seed)}
	feed := feedtest.Start(t, append([]routefeed.Option{routefeed.To(s.Sink), routefeed.Resolve(marks)}, s.Options...)...)
	feed.Apply(setting(t))
	total, failures, forwarded := cmp.Or(s.Requests, 10_000), 0, 0
	for sent := 0; sent < total; {
		feed.Apply(w.change(sent == 0))
		for _, status := range feed.Feed.Status().Sinks {
			require.Empty(t, status.Error, "the sink %s has failed", status.Name)
		}
		transports := map[source.Door]*http.Transport{}
		for _, door := range s.Doors {
			transports[door] = transportTo(s.Address(door))
		}
		for end := min(sent+requestsPerRound, total); sent < end && failures < maxFailures; sent++ {
			door := fixture.Pick(w.Random, s.Doors...)
			r := w.request(door)
			route, allowed := expect(feed.Table, door, r)
			got := send(transports[door], r)
			if got.service != "" {
				forwarded++
			}
			if !slices.Contains(allowed, got) {
				failures++
				t.Errorf("seed %d, request %d: %s %s %v\nthe route is %v\nthe table allows %+v\nthe proxy gives  %+v",
					s.Seed, sent, r.Method, r.URL, r.Header, route, allowed, got)
			}
		}
		for transport := range maps.Values(transports) {
			transport.CloseIdleConnections()
		}
		if failures >= maxFailures {
			t.FailNow()
		}
	}
	require.Greater(t, forwarded, total/10, "too few requests have reached a backend to tell anything")
}

func transportTo(address net.Addr) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, address.Network(), address.String())
		},
		TLSClientConfig:       &tls.Config{InsecureSkipVerify: true}, // routing is under test, not trust
		ResponseHeaderTimeout: feedtest.Patience,
	}
}

// An answer is what a client learns. The backends say what they have received.
type answer struct {
	status                    int
	location, edited          string
	service, host, uri, given string
	err                       string
}

// editedHeader is the one that the routes' filters change.
const editedHeader = "X-Edited"

func echo(service string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Service", service)
		w.Header().Set("X-Host", r.Host)
		w.Header().Set("X-Uri", r.RequestURI)
		w.Header().Set("X-Given", strings.Join(r.Header[editedHeader], ","))
	}
}

func send(transport *http.Transport, r *http.Request) answer {
	resp, err := transport.RoundTrip(r)
	if err != nil {
		return answer{err: err.Error()}
	}
	defer func() { _ = resp.Body.Close() }()
	_, _ = io.Copy(io.Discard, resp.Body)
	h := resp.Header
	a := answer{status: resp.StatusCode, location: h.Get("Location"), service: h.Get("X-Service"), host: h.Get("X-Host"), uri: normalURI(h.Get("X-Uri")), given: h.Get("X-Given")}
	if a.status < http.StatusBadRequest {
		a.edited = strings.Join(h[editedHeader], ",")
	}
	return a
}

// expect returns an answer for each target that may be drawn.
func expect(table *memory.Table, door source.Door, r *http.Request) (described string, allowed []answer) {
	match, ok := table.LookupIn(memory.Scope{Scheme: door.Scheme(), Port: door.Port}, r)
	if !ok || mayBeReadAsGuarded(table, r) {
		allowed = []answer{{status: http.StatusNotFound}}
	}
	if !ok {
		return "none", allowed
	}
	var targets []*source.Target
	for i, t := range match.Route.Targets {
		if t.Weight > 0 {
			targets = append(targets, &match.Route.Targets[i])
		}
	}
	if targets == nil {
		targets = []*source.Target{nil}
	}
	asked := &source.Request{Method: r.Method, Scheme: door.Scheme(), Host: r.Host, Port: door.Port, Path: urlpath.Of(r.URL), Query: r.URL.RawQuery, Header: r.Header}
	for _, target := range targets {
		v := source.Evaluate(match.Route, target, asked, func(*source.Filter) bool { return false })
		a, response := answer{status: v.Status, location: v.Location}, http.Header{}
		if v.Action == source.Forward && target.Invalid != nil {
			a.status = http.StatusInternalServerError
		} else if v.Action == source.Forward {
			out := source.Outgoing{Host: r.Host, Path: asked.Path, Header: r.Header.Clone()}
			v.EditRequest(&out, nil)
			a = answer{status: http.StatusOK, service: target.Name, host: out.Host, given: strings.Join(out.Header[editedHeader], ","),
				uri: normalURI(strings.TrimSuffix(out.Path+"?"+asked.Query, "?"))}
		}
		if v.EditResponse(response, asked); a.status < http.StatusBadRequest {
			a.edited = strings.Join(response[editedHeader], ",")
		}
		allowed = append(allowed, a)
	}
	return fmt.Sprintf("%s of %s", match.Route, match.Route.Origin), allowed
}

// mayBeReadAsGuarded reports whether a guarded route of the request's host takes its
// path only once both are decoded.
func mayBeReadAsGuarded(table *memory.Table, r *http.Request) bool {
	host, path := (&source.Request{Host: r.URL.Host}).Hostname(), urlpath.Of(r.URL)
	if !urlpath.MayDecode(path) {
		return false
	}
	for route := range table.Routes() {
		if route.Guarded() && hostname.Matches(route.Host, route.AnyDepth, host) &&
			!takes(route.PathType, route.Path, path) && takes(route.PathType, urlpath.Decoded(route.Path), urlpath.Decoded(path)) {
			return true
		}
	}
	return false
}

func takes(kind source.PathType, value, path string) bool {
	switch kind {
	case source.PathExact:
		return path == value
	case source.PathRegexp:
		return regexp.MustCompile("^(?:" + value + ")$").MatchString(path)
	}
	return strings.HasPrefix(path+"/", strings.TrimSuffix(value, "/")+"/")
}

// normalURI lets a proxy forward a path as the client has spelled it. Dot segments
// stay, since a backend must never get any.
func normalURI(uri string) string {
	path, query, hasQuery := strings.Cut(uri, "?")
	if uri == "" || urlpath.HidesDotSegment(path) {
		return uri
	}
	if path = urlpath.Normalize(path); hasQuery {
		path += "?" + query
	}
	return path
}
