package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// Follow returns what becomes of a request by the routes of a table. It is the
// proxy's own evaluation, for each target in turn, with every policy taken to
// have its handler. The request's RemoteAddr, if set, is the client.
//
// A URL such as tls://host, tcp://host:5432 or udp://host:53 stands for a stream.
// The outcome's route then has Stream set, as it has for HTTPS that a TLS route takes.
func Follow(table *memory.Table, scope memory.Scope, r *http.Request) Outcome {
	match, _ := table.LookupIn(scope, r)
	if o, ok := streamOutcome(table, scope, r, match.Route); ok {
		return o
	}
	o := follow(match.Route, scope, r)
	for i := range o.Destinations {
		if d := &o.Destinations[i]; d.Forwarded != nil {
			d.Backend, _ = table.Backend(o.Route.Backend(d.Target))
		}
	}
	return o
}

// follow works out what a route, which may be nil, does with a request.
func follow(route *source.IngressValues, scope memory.Scope, r *http.Request) Outcome {
	if route == nil {
		return Outcome{}
	}
	o := Outcome{Matched: true, Route: route, Path: urlpath.Of(r.URL)}
	arrived := absoluteURL(r)
	client, _ := netip.ParseAddrPort(r.RemoteAddr)
	asked := &source.Request{
		Method: cmp.Or(r.Method, http.MethodGet), Scheme: cmp.Or(scope.Scheme, arrived.Scheme), Host: arrived.Host,
		Path: o.Path, Sent: urlpath.Sent(r.URL), Query: r.URL.RawQuery, Header: r.Header, Client: client.Addr().Unmap(), Size: r.ContentLength, TLS: r.TLS,
	}
	if l := route.Listener(); l != nil {
		asked.Port = l.Port
	}
	var total float64
	for _, t := range route.Targets {
		total += float64(t.Weight)
	}
	for i := range route.Targets {
		t := &route.Targets[i]
		if t.Weight == 0 {
			continue
		}
		d := destinationOf(route, t, asked)
		d.spellAs(r.URL, asked.Path)
		if d.Target == nil { // the route has decided for all of them
			o.Destinations = []Destination{d}
			return o
		}
		d.Share = float64(t.Weight) / total
		o.Destinations = append(o.Destinations, d)
	}
	if total == 0 {
		o.Destinations = []Destination{destinationOf(route, nil, asked)}
	}
	return o
}

func destinationOf(route *source.IngressValues, t *source.Target, r *source.Request) Destination {
	v := source.Evaluate(route, t, r, func(*source.Filter) bool { return true })
	d := Destination{Share: 1, Target: v.Target, Status: v.Status, Location: v.Location, Failure: v.Cause, verdict: v}
	switch {
	case v.Target != nil && v.Target.Invalid != nil && v.Action != source.Answer:
		d.Status, d.Failure = cmp.Or(v.Status, route.Failure()), v.Target.Invalid.Message
	case v.Action == source.Forward:
		d.past = forwarded(&v, r)
		d.Forwarded = d.past
	}
	for _, f := range guardsOf(&v) {
		d.Behind, d.Guards = append(d.Behind, *f.Extension), append(d.Guards, describe.Guard(*f))
	}
	if slices.ContainsFunc(v.Policies, func(f *source.Filter) bool { return f.IsUnread() }) {
		v = source.Evaluate(route, t, r, func(f *source.Filter) bool { return !f.IsUnread() })
		d.Status, d.Location, d.Failure = v.Status, "", v.Cause
	}
	for _, f := range v.Policies {
		if status, known := f.Policy.Judge(r); known && status != 0 {
			d.Status, d.Location, d.Forwarded, d.Failure = status, "", nil, "a guard refuses the request"
			break
		}
	}
	d.showErrorPages(v.Policies)
	return d
}

// showErrorPages says what becomes of a status that a page replaces.
func (d *Destination) showErrorPages(policies []*source.Filter) {
	for _, f := range slices.Backward(policies) { // as the answer passes them
		switch pages, ok := policy.ErrorPages.Get(f.Policy); {
		case !ok || d.Failure == "" || !slices.Contains(pages.Statuses, d.Status):
		case pages.Service != nil:
			d.Failure += ", and the Service " + pages.Service.Name + " gives the page and may change the status"
		case d.Status != http.StatusNotFound:
			d.Status, d.Failure = http.StatusNotFound, fmt.Sprintf("%s, and the error pages make 404 of that %d", d.Failure, d.Status)
		}
	}
}

// guardsOf returns the guards that a request meets.
func guardsOf(v *source.Verdict) (guards []*source.Filter) {
	for _, f := range append(slices.Clip(v.Policies), v.Unapplied) {
		if f != nil && f.IsGuard() {
			guards = append(guards, f)
		}
	}
	return guards
}

// spellAs shows the path as the target gets it. What is compared stays normal.
func (d *Destination) spellAs(u *url.URL, matched string) {
	if d.Forwarded != nil {
		spelled := *d.Forwarded
		spelled.Path = urlpath.Spelling(u, matched, spelled.Path)
		d.Forwarded = &spelled
	}
}

func forwarded(v *source.Verdict, r *source.Request) *Forwarded {
	out := source.Outgoing{Host: r.Host, Path: r.Path, Header: http.Header{}}
	maps.Copy(out.Header, r.Header.Clone())
	v.EditRequest(&out, nil)
	return &Forwarded{Host: out.Host, Path: out.Path, Query: r.Query, Headers: listHeaders(out.Header), Rewritten: out.Host != r.Host || out.Path != r.Path}
}
