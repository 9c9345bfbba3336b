package convert

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// Tests returns a file of route tests that pins what the input does: a request for each
// rule by each scheme, and one for each difference. So the output fails those that show
// a difference in where a request goes. An address list and a basic login get a request that
// they refuse, and the file names the other guards, which no test can pin. The requests
// that fail other than by a guard are left out.
func (r *Result) Tests(ctx context.Context) ([]byte, error) {
	table, all := memory.New(), &sink.Batch{Complete: true}
	var requests []inspect.Request
	for _, c := range r.classes {
		for _, route := range c.routes {
			all.Changes = append(all.Changes, sink.Change{Key: source.KeyOf(route), New: route})
			requests = append(requests, sampleOf(route, false))
			if hasTLS(route) {
				requests = append(requests, sampleOf(route, true))
			}
		}
	}
	if err := table.Apply(ctx, all); err != nil {
		return nil, err
	}
	for _, d := range r.Proof.Differences {
		if !d.Old.Matched || !r.leftOut[d.Old.Route.Origin.Ref] { // whose routes the table lacks
			requests = append(requests, d.Request)
		}
	}
	var tests block
	seen, pinned := map[string]bool{}, map[string]bool{}
	pin := func(o inspect.Outcome) {
		if by := refuserOf(o); by != "" {
			pinned[by] = true
		}
	}
	for _, asked := range requests {
		request, err := http.NewRequestWithContext(ctx, asked.Method, asked.URL, nil)
		if err != nil || seen[asked.String()] || !strings.HasPrefix(asked.URL, "http") {
			continue
		}
		seen[asked.String()] = true
		lines := block{"url: " + scalar(asked.URL)}
		if asked.Method != http.MethodGet {
			lines = append(lines, "method: "+scalar(asked.Method))
		}
		var headers block
		for _, h := range asked.Headers {
			request.Header.Add(h.Name, h.Value)
			headers = append(headers, scalar(h.Name)+": "+scalar(h.Value))
		}
		lines.add("headers", headers)
		o := inspect.Follow(table, memory.Scope{}, request)
		if o.Matched && o.Destinations[0].Location != "" && slices.ContainsFunc(o.Route.Filters, respells) &&
			(strings.HasSuffix(asked.URL, "/") || strings.Count(o.Destinations[0].Location, ":") > 1) {
			continue // only the old controller spells it so
		}
		if o.Matched && o.Destinations[0].Location != "" && len(o.Route.Filters) > 0 && r.added[o.Route.Filters[0].Redirect] {
			continue // it is from an annotation that the tools do not read
		}
		if o.Matched && len(o.Route.Targets) == 0 && o.Destinations[0].Location == "" {
			continue // a guard before a 404, which a Gateway answers at once
		}
		if expected := expectation(o); expected != nil {
			tests.item(append(lines, expected...)...)
			pin(o)
		}
		if client, listed := strangerTo(o); listed {
			request.RemoteAddr = netip.AddrPortFrom(client, 1).String()
			if o := inspect.Follow(table, memory.Scope{}, request); refusal(o) != nil {
				tests.item(slices.Concat(lines, block{"client: " + scalar(client.String())}, refusal(o))...)
				pin(o)
			}
		}
	}
	if len(tests) == 0 {
		return nil, errors.New("no request reaches a backend, a redirect or a guard that is modelled, so there is nothing to test")
	}
	file := slices.Concat(block{comment("What the routes did before they were converted.")}, r.unpinned(pinned), block{"version: 1"})
	file.add("tests", tests)
	return []byte(file.String()), nil
}

func guardName(route *source.IngressValues, f source.Filter) string {
	return route.Origin.String() + ": " + describe.Guard(f)
}

// refuserOf names the guard that has refused a request, or returns "".
func refuserOf(o inspect.Outcome) string {
	if !o.Matched || refusal(o) == nil {
		return ""
	}
	kind := policy.AddressList.Name
	if o.Destinations[0].Status == http.StatusUnauthorized {
		kind = policy.BasicLogin.Name
	}
	for f := range o.Route.AllFilters() {
		if f.Policy != nil && f.Policy.Type == kind {
			return guardName(o.Route, *f)
		}
	}
	return ""
}

// unpinned returns comments on what the tests cannot tell.
func (r *Result) unpinned(pinned map[string]bool) block {
	var guards block
	for _, c := range r.classes {
		for _, route := range c.routes {
			for f := range route.AllFilters() {
				if f.IsGuard() && !f.IsDefault() && !pinned[guardName(route, *f)] {
					guards = append(guards, comment("  %s", guardName(route, *f)))
				}
			}
		}
	}
	if slices.Sort(guards); len(guards) == 0 {
		return nil
	}
	return append(block{comment("These guards are not pinned, so the tests pass without them too:")}, slices.Compact(guards)...)
}

// respells reports whether a filter is a redirect that keeps the request's path, and that
// nginx spells in its own way. Nobody asks for that, and no Gateway does it.
func respells(f source.Filter) bool {
	return f.Redirect != nil && f.Redirect.Path == nil && (f.Redirect.TrimSlash || f.Redirect.ShowPort)
}

// sampleOf returns a request that is likely to meet the route. Whatever takes it is pinned.
func sampleOf(route *source.IngressValues, secure bool) inspect.Request {
	host, path := route.Host, route.Path
	if host == "" {
		host = "other.invalid"
	} else if hostname.IsWildcard(host) {
		host = "other" + host[1:]
	}
	if route.PathType == source.PathRegexp {
		if path = "/" + strings.TrimPrefix(shapeOf(path).literal, "/"); pathRewriteOf(route, secure) != nil {
			path = strings.TrimSuffix(path, "/") + "/x"
		}
		if re, err := pattern.Compile(route.Path); err == nil && !re.MatchString(path) {
			path = "/" + strings.TrimPrefix(pattern.Example(route.Path), "/")
		}
	}
	if route.PathType == source.PathPrefix && path == "/" {
		path = "/other"
	}
	r := inspect.Request{Method: route.Method, URL: source.UsualDoor(secure).Scheme() + "://" + host + path}
	if r.Method == "" {
		r.Method = http.MethodGet
	}
	for _, p := range route.Headers {
		if !slices.ContainsFunc(r.Headers, func(h source.Header) bool { return h.Name == p.Name }) {
			r.Headers = append(r.Headers, source.Header{Name: p.Name, Value: valueFor(p)})
		}
	}
	query := url.Values{}
	for _, p := range route.Query {
		query.Set(p.Name, valueFor(p))
	}
	if len(query) > 0 {
		r.URL += "?" + query.Encode()
	}
	return r
}

func valueFor(p source.Predicate) string {
	if p.Regexp {
		return pattern.Example(p.Value)
	}
	return p.Value
}

// strangerTo returns a client that the route's address list is likely to refuse.
func strangerTo(o inspect.Outcome) (client netip.Addr, listed bool) {
	for i := 0; o.Matched && i < len(o.Route.Filters); i++ {
		if a, ok := policy.AddressList.Get(o.Route.Filters[i].Policy); ok && !a.Deny.IsZero() {
			return a.Deny.Ranges()[0].Addr(), true
		} else if ok {
			return netip.MustParseAddr("203.0.113.9"), true // which is kept for examples
		}
	}
	return client, false
}

// refusal returns nil unless a guard answers for all targets.
func refusal(o inspect.Outcome) block {
	status := o.Destinations[0].Status
	if status != http.StatusUnauthorized && status != http.StatusForbidden || slices.ContainsFunc(o.Destinations, func(d inspect.Destination) bool { return d.Status != status }) {
		return nil
	}
	return block{"refused: " + number(status)}
}

func expectation(o inspect.Outcome) block {
	if !o.Matched {
		return block{"noRoute: true"}
	}
	first := o.Destinations[0]
	if first.Location != "" && len(o.Destinations) == 1 {
		return block{"redirect: " + scalar(first.Location), "status: " + number(first.Status)}
	}
	var names []string
	shares := map[string]float64{}
	for _, d := range o.Destinations {
		if d.Forwarded == nil {
			return refusal(o)
		}
		name := d.Target.Namespace + "/" + d.Target.Name
		if d.Target.Port != 0 {
			name += ":" + number(d.Target.Port)
		}
		if shares[name] += d.Share; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	lines := block{"backend: " + scalar(names[0])}
	if len(names) > 1 {
		var pairs []string
		for _, name := range names {
			pairs = append(pairs, scalar(name), fmt.Sprint(int64(math.Ceil(shares[name]*1e4-1e-6))))
		}
		lines = block{"backends: " + flow(pairs...)}
	}
	if f := first.Forwarded; f.Rewritten && !slices.ContainsFunc(o.Destinations, func(d inspect.Destination) bool { return d.Forwarded.Host+d.Forwarded.Path != f.Host+f.Path }) {
		lines = append(lines, "host: "+scalar(f.Host), "path: "+scalar(f.Path))
	}
	return lines
}
