package feedtest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/source"
)

// Answer says in a few words what a GET from 192.0.2.1 comes to: a status, with any
// location, or else "name:port*weight path" for each target with a weight.
func (f *Feed) Answer(url string) string {
	r := httptest.NewRequest(http.MethodGet, url, nil)
	match, ok := f.Table.Lookup(r)
	if !ok {
		return "404"
	}
	asked := &source.Request{Method: r.Method, Scheme: r.URL.Scheme, Host: r.Host, Path: r.URL.EscapedPath(), Header: r.Header, Client: netip.MustParseAddrPort(r.RemoteAddr).Addr()}
	var answers []string
	for i, t := range match.Route.Targets {
		if t.Weight > 0 {
			answers = append(answers, answerOf(match.Route, &match.Route.Targets[i], asked))
		}
	}
	if answers == nil {
		return answerOf(match.Route, nil, asked)
	}
	return strings.Join(slices.Compact(answers), ", ")
}

func answerOf(route *source.IngressValues, t *source.Target, r *source.Request) string {
	v := source.Evaluate(route, t, r, func(f *source.Filter) bool { return !f.IsUnread() })
	for _, f := range v.Policies {
		if status, known := f.Policy.Judge(r); known && status != 0 {
			return fmt.Sprint(status)
		}
	}
	if v.Action != source.Forward {
		return strings.TrimSpace(fmt.Sprint(v.Status, " ", v.Location))
	}
	if t.Invalid != nil {
		return "500"
	}
	out := source.Outgoing{Path: r.Path, Header: http.Header{}}
	v.EditRequest(&out, nil)
	return fmt.Sprintf("%s:%d*%d %s", t.Name, t.Port, t.Weight, out.Path)
}
