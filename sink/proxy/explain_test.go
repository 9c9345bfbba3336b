package proxy_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/request"
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
)

// Whatever the filters and the request, the running proxy does what explain says.
func TestExplainAgreesWithTheProxy(t *testing.T) {
	random := rand.New(rand.NewPCG(12, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	filters := func(more ...string) string {
		var list []string
		for _, choice := range append(more,
			pick(refTo("Badge", "p"), refTo("Badge", "p"), refTo("Badge", "missing"), refTo("Unknown", "p")),
			"{type: CORS, cors: {allowOrigins: ['*']}}",
			"{type: RequestHeaderModifier, requestHeaderModifier: {"+pick("set: [{name: Mark, value: set}]", "add: [{name: Mark, value: added}]", "remove: [Mark]")+"}}",
		) {
			if random.IntN(3) == 0 {
				list = append(list, choice)
			}
		}
		random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		return "filters: [" + strings.Join(list, ", ") + "]"
	}
	change := func() string {
		return pick("hostname: b.test", "path: {type: ReplacePrefixMatch, replacePrefixMatch: /new}", "path: {type: ReplaceFullPath, replaceFullPath: /whole}")
	}
	rule := func(prefix string) string {
		match := "matches: [{path: {value: " + prefix + "}}], "
		redirect := "{type: RequestRedirect, requestRedirect: {" + change() + "}}"
		if random.IntN(3) == 0 {
			return match + filters(redirect, refTo("Badge", "p"))
		}
		return match + filters("{type: URLRewrite, urlRewrite: {"+change()+"}}") + ", backendRefs: [{port: 80, " +
			pick("name: web", "name: web", "name: web", "name: missing", "name: web, weight: 0") + ", " + filters(redirect) + "}]"
	}

	r := newRig(t, proxy.WithHandlers(handler.Judging(badgeType)))
	r.service("web", r.pod(echo("a")))
	r.policy("Badge", "value: ok")
	statuses := map[int]int{}
	for range 120 {
		rules := []string{rule("/a"), rule("/plain")}
		r.route(rules...)
		for range 12 {
			method, path := pick("GET", "POST", "OPTIONS"), pick("/a", "/a/b?q=1", "/a/../plain/x", "/plain/..%2Fx", "/plain/%41", "/other")
			headers := []string{"Badge: " + pick("ok", "ok", "bad"), "Mark: sent", pick("Origin: https://b.test", "Other: x"), "Access-Control-Request-Method: PUT"}
			asked, err := request.New(method, "http://example.com"+path, headers...)
			require.NoError(t, err)

			want := []string{"404", "", ""}
			if e := r.inspector.Explain(memory.Scope{}, asked); e.Matched {
				d := e.Destinations[0]
				want = []string{fmt.Sprint(cmp.Or(d.Status, http.StatusOK)), d.Location, ""}
				if f := d.Forwarded; d.Status == 0 {
					sent := http.Header{}
					for _, h := range f.Headers {
						sent.Add(h.Name, h.Value)
					}
					want[2] = fmt.Sprint(f.Host, strings.TrimSuffix(f.Path+"?"+f.Query, "?"), sent["Mark"])
				}
			}
			a := r.do(method, path, nil, headers...)
			got := []string{fmt.Sprint(a.status), a.header.Get("Location"), ""}
			if a.seen.Pod != "" {
				got[2] = fmt.Sprint(a.seen.Host, a.seen.URI, a.seen.Header["Mark"])
			}
			require.Equal(t, want, got, "%s %s %q by %q", method, path, headers, rules)
			statuses[a.status]++
		}
	}
	for _, status := range []int{200, 204, 302, 400, 403, 404, 500} {
		require.Greater(t, statuses[status], 10, "too few cases end in %d", status)
	}
}
