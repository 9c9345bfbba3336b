package ui_test

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/frozen"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/certificates"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/ui"
)

func TestFrozenSamples(t *testing.T) {
	page := showShop(t)
	for name, path := range map[string]string{
		"routes":   "routes",
		"route":    "routes/" + get(t, page, "routes?state=failing&q=gone").Routes[0].ID,
		"explain":  "explain?url=https://shop.test/cart/1%3Fa=b",
		"redirect": "explain?url=https://shop.test/a",
		"findings": "findings?q=code=conflict",
	} {
		frozen.Assert(t, name+"-v1.json", body(t, page, path))
	}
	frozen.Assert(t, "error-v1.json", serve(page, localRequest("/api/v1/routes/0")).Body.String())
}

func TestFrozenStatus(t *testing.T) {
	const secret = "valkey://user:hunter2@cache"
	page := ui.New(func() sink.Status {
		return sink.Status{
			Ready: true, Routes: 3, Waiting: []string{secret},
			Sources: []sink.SourceStatus{
				{Name: "a", Synced: true, Objects: 9}, {Name: "b", Synced: true, Error: secret},
				{Name: "c", Optional: true, Error: secret}, {Name: "d", Waiting: []string{"Service"}},
			},
			Sinks: []sink.SinkStatus{
				{Name: "a", Active: true, Synced: true, Latency: sink.Histogram{Count: 2, Sum: time.Millisecond}},
				{Name: "b", Active: true, Synced: true, Backlog: 4}, {Name: "c", Active: true},
				{Name: "d", Active: true, Remote: true, Error: secret, Errors: 2, Refused: 1}, {Name: "e", LeaderOnly: true},
			},
		}
	})
	status := body(t, page, "status")
	assert.NotContains(t, status, "hunter2")
	frozen.Assert(t, "status-v1.json", strings.Replace(status, revision(t, page, ""), "opaque", 1))
}

func TestSearch(t *testing.T) {
	page := showShop(t)
	for q, want := range map[string]int{
		"": 5, "SHOP.test/cart": 2, "cart -rival": 3, "host:shop.test": 5, "host=shop.test": 4, "host=": 0, "-host:blog": 4,
		"path=/": 2, "path:cart": 2, "to=cart": 2, "to:www.test": 1, "cart:80": 2, "ns=blog": 1, "name:a kind=httproute": 5,
		"entry:edge/https path=/cart": 2, "label=team=checkout": 3, "source=manifest": 5, "code=missing-backend": 1,
		"x-canary=always": 1, "is:unready": 1, "-is:unready": 4, "name:shop": 0, "\x00": 5, "\xff": 0,
	} {
		assert.Equal(t, want, get(t, page, "routes?q="+url.QueryEscape(q)).Total, "%q", q)
	}
	lost := get(t, page, "routes?state=lost")
	assert.Equal(t, 1, lost.Total)
	assert.Equal(t, map[string]int{"live": 2, "failing": 1, "lost": 1, "unattached": 1}, lost.Counts)

	all := get(t, page, "routes").Routes
	assert.Equal(t, all[1:3], get(t, page, "routes?offset=1&limit=2").Routes)
	assert.Empty(t, get(t, page, "routes?offset=5").Routes)
	assert.Empty(t, get(t, page, "routes?limit=0").Routes)
	assert.Equal(t, "http://blog.shop.test/posts/1", get(t, page, "routes/"+all[0].ID).URL)
	assert.Equal(t, 1, get(t, page, "findings?severity=warning&q=name=rival").Total)
}

func TestBadQuestions(t *testing.T) {
	page := showShop(t)
	for path, want := range map[string]string{
		"routes?limit=1001":                    "limit: ",
		"routes?offset=-1":                     "offset: ",
		"routes?state=up":                      "is none of [live failing lost unattached]",
		"routes?q=" + strings.Repeat("a+", 17): "at most 16 words",
		"routes?q=%zz":                         "the query: ",
		"findings?severity=fatal":              "severity: ",
		"explain":                              "host",
		"explain?url=ftp://shop.test":          "scheme",
		"explain?url=shop.test&method=a+b":     "method",
		"explain?url=shop.test&header=a":       "NAME: VALUE",
	} {
		w := serve(page, localRequest("/api/v1/"+path))
		assert.Equal(t, 400, w.Code, path)
		assert.Contains(t, w.Body.String(), want, path)
	}
	for _, path := range []string{"/api/v1/routes/0", "/api/v2/routes", "/assets/none.js", "/assets/..%2fui.go", "/assets/"} {
		assert.Equal(t, 404, serve(page, localRequest(path)).Code, path)
	}
	assert.Equal(t, 503, serve(ui.New(noStatus), localRequest("/api/v1/routes")).Code)
}

// careless is a resolver and a sink whose errors hold a password.
type careless struct{}

func (careless) Describe() resolve.Description {
	return resolve.Description{Name: "careless", Stage: resolve.StageFinish}
}

func (careless) Resolve(o *resolve.Object) error {
	if o.Origin.Name == "unlucky" {
		return errors.New("password hunter2")
	}
	return nil
}

func (careless) Apply(_ context.Context, b *sink.Batch) error {
	for _, c := range b.Changes {
		b.Fail(c.Key, sink.Permanent(errors.New("password hunter2")))
	}
	return nil
}

func TestShowsNoSecret(t *testing.T) {
	page := show(t, []string{"testdata/shop.yaml", "testdata/secrets.yaml"}, routefeed.To(careless{}), routefeed.Resolve(nginx.New(), certificates.New()))
	require.Eventually(t, func() bool { return get(t, page, "findings?q=code=refused").Total > 0 }, feedtest.Patience, time.Millisecond)
	paths := []string{"status", "routes", "findings", "explain?url=https://keys.test/shadowed", "explain?url=https://keys.test/open", "explain?url=https://keys.test/bad"}
	for _, r := range get(t, page, "routes").Routes {
		paths = append(paths, "routes/"+r.ID)
	}
	var all string
	for _, path := range paths {
		text := body(t, page, path)
		assert.NotContains(t, text, "hunter2", path)
		all += text
	}
	for _, kept := range []string{"Authorization=•••", "it needs Cookie~•••", "set X-D=•••", "example.com/webhook", "X-Canary=always", "plugin-failed", "with X-Token=•••", "with X-Token~•••", "/loop?•••"} {
		assert.True(t, strings.Contains(all, kept), kept)
	}
	assert.Zero(t, get(t, page, "routes?q=hunter2").Total+get(t, page, "findings?q=hunter2").Total, "a search must not confirm a guess")
}

func TestEachRoutesSampleLeadsToIt(t *testing.T) {
	page := show(t, []string{"testdata/shop.yaml", "testdata/secrets.yaml", "testdata/samples.yaml"})
	tried := 0
	for _, r := range get(t, page, "routes?limit=1000").Routes {
		detail := get(t, page, "routes/"+r.Anchor)
		text := body(t, page, "explain?"+url.Values{"url": {detail.URL}, "method": {detail.Method}, "header": detail.Headers, "route": {r.Anchor}}.Encode())
		assert.NotContains(t, text, "hunter2")
		assert.Contains(t, text, r.Anchor, "as the winner or as a candidate")
		if r.Host == "samples.test" {
			assert.Contains(t, text, `"route":{"id":"`+r.ID)
			assert.Less(t, strings.Index(text, r.Anchor), strings.Index(text, `"candidates"`), detail.URL)
			tried++
		}
	}
	assert.Equal(t, 7, tried)
}

func TestSearchForURLsStatesAndOtherScripts(t *testing.T) {
	page := show(t, []string{"testdata/shop.yaml", "testdata/samples.yaml"})
	for q, want := range map[string]int{
		"https://shop.test/cart/7?a=b": 4, "shop.test/cart/7": 4, "https://none.test/": 0, "failing": 1, "is:lost": 1,
		"магазин": 1, "path:корзина": 1, "xn--80aairftm": 1, "https://Магазин.test/корзина/7": 1,
	} {
		assert.Equal(t, want, get(t, page, "routes?q="+url.QueryEscape(q)).Total, q)
	}
	assert.Contains(t, body(t, page, "explain?url=none.test"), "No route has the host none.test.")
	assert.Contains(t, body(t, page, "explain?url="+url.QueryEscape("магазин.test/a")), "none for this path. Its paths are /корзина.")
}
