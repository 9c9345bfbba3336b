package ui_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const (
	hosts    = "#routes td.c-host"
	selected = `#routes tr[aria-selected="true"]`
	lit      = ".box.lit .title"
	cartRow  = "#routes tbody tr:nth-child(6)"
	// fits holds while nothing makes the page scroll sideways.
	fits = "document.documentElement.scrollWidth <= innerWidth"
)

func ingress(name, host string, paths ...string) string {
	text := fmt.Sprintf("---\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: %s, namespace: shop}\nspec:\n  rules:\n  - host: %s\n    http:\n      paths:\n", name, host)
	for _, path := range paths {
		text += fmt.Sprintf("      - {path: %s, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}\n", path)
	}
	return text
}

func TestPicture(t *testing.T) {
	b := open(t, sample(t).url)
	b.click(cartRow)
	b.shows("aside", "HTTPRoute shop/cart", "deploy/routes.yaml:", "rewrite to prefix /v2/carts", "set X-Api-Key=•••", "5s for the request", "team=checkout")
	b.lists(lit, "HTTPS :443", "shop.example.com", "/cart", "cart-canary:80", "cart:80")
	b.lists(".box.lit .share", "10%", "90%")
	b.shows(".box.lit .endpoint", "192.0.2.20:8080 cart-0", "192.0.2.22:8080 terminating")
	b.holds(`document.querySelectorAll("path.lit").length === 6`)
	b.shows("#tab-findings .count", "3")
	if *readme != "" {
		b.save(*readme)
	}
	b.picture("routes")

	b.click(`button.box[data-tone="bad"]`)
	b.shows(selected, "Failing", "/search", "missing-backend")
	b.shows("aside .findings", "missing-backend")
	b.picture("failing")
	b.do(chromedp.Reload())
	b.shows(selected, "/search")
}

func TestSearchAndKeyboard(t *testing.T) {
	b := open(t, sample(t).url)
	b.shows(selected, "/v1/orders")
	b.picture("first")
	b.press("j")
	b.shows(selected, "/v1/reports", "none ready")
	b.press(kb.End)
	b.shows(selected, "Unattached")
	b.shows("aside", "ops/wiki")
	b.picture("unattached")

	b.press("/cart -h")
	b.shows("#routes .empty", "Nothing matches")
	b.press("ost:api" + kb.Enter)
	b.holds(`!document.activeElement.matches("input")`)
	b.lists(hosts, "shop.example.com", "shop.example.com")
	b.holds(`/host%3Aapi&id=/.test(location.hash)`)
	b.press(kb.ArrowDown)
	b.shows("aside", "shop/cart", "spec.rules[0]")
	b.press("t")
	b.lists(".verdict", "Goes to cart:80 90%, cart-canary:80 10%")
	b.press("1")
	b.lists(hosts, "shop.example.com", "shop.example.com")

	b.press("/nothing")
	b.shows("#routes .empty", "Nothing matches")
	b.lists("aside")
	b.click("#routes .empty button")
	b.shows(".choices", "All 10", "Lost 1")
	b.click(`#routes [data-key="Lost"]`)
	b.lists(hosts, "status.example.com")
	b.shows("aside", "Ingress ops/status has the same match")

	b.press("?")
	b.shows("dialog", "Change the view")
	b.picture("help")
	b.press(kb.Escape)
	b.lists("dialog")
}

func TestTryAURL(t *testing.T) {
	b := open(t, sample(t).url+"#/try")
	b.shows("#try .empty", "No request is sent")
	b.press("https://shop.example.com/cart/42?a=1" + kb.Enter)
	b.shows("#try .result", "Goes to cart:80 90%", "shop.example.com/v2/carts/42?a=1", "it needs X-Canary=always", "has a longer path")
	b.picture("try")
	b.press("\tX-Canary: always\t" + kb.Enter)
	b.lists(".verdict", "Goes to cart-canary:80")
	for url, want := range map[string]string{
		"shop.example.com/a":              "Redirects with 301 to https://shop.example.com/a",
		"https://shop.example.com/search": "The request fails",
		"wiki.example.org":                "No route matches",
		"ftp://shop.example.com":          "the scheme must be http or https",
	} {
		b.press(kb.Escape + "/" + url + kb.Enter)
		b.shows("#try .result", want)
	}
}

func TestFindingsLeadToRoutes(t *testing.T) {
	b := open(t, sample(t).url+"#/findings")
	b.shows("#findings tbody", "missing-backend", "conflict", "not-attached")
	b.picture("findings")
	b.press("/code=conflict")
	b.lists("#findings td.c-code", "conflict")
	b.click("#findings tbody a")
	b.lists("#routes td.c-origin", "Ingress ops/status-old")
	b.holds("history.back(), true")
	b.lists("#findings td.c-code", "conflict")
}

func TestLiveUpdatesAndOutage(t *testing.T) {
	s, f := empty(t)
	b := open(t, s.url)
	b.shows("#routes .empty", "No routes yet")
	b.picture("empty")
	f.Apply(ingress("m", "m.test", "/"))
	b.shows(selected, "m.test", "Failing")
	b.lists("#tab-findings .count", "1")
	f.Apply(ingress("a", "a.test", "/") + "---\n{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {ports: [{port: 80}]}}")
	b.lists(hosts, "a.test", "m.test")
	b.shows(selected, "m.test", "Live")
	b.shows(".picture", "no endpoints")
	b.holds(`document.querySelector("#tab-findings .count").textContent === ""`)

	s.down.Store(true)
	s.server.CloseClientConnections()
	b.lists("#connection", "Disconnected")
	b.lists(hosts, "a.test", "m.test")
	b.picture("disconnected")
	f.Delete(kinds.Ingress, "shop", "m")
	s.down.Store(false)
	b.lists("#connection", "Live")
	b.lists(hosts, "a.test")
	b.shows(selected, "a.test")
}

func TestWaitsForTheFeed(t *testing.T) {
	late := make(lateSource)
	b := open(t, starting(t, late).url)
	b.shows("#banner", "waiting for west")
	b.shows("#routes .empty", "Not ready yet")
	close(late)
	b.shows("#routes .empty", "No routes yet")
	b.lists("#banner")
}

type brokenStore struct{}

func (brokenStore) Needs() sink.Needs { return sink.Needs{Remote: true} }

func (brokenStore) Apply(context.Context, *sink.Batch) error { return errors.New("hunter2") }

func TestStatus(t *testing.T) {
	s, f := empty(t, routefeed.To(brokenStore{}, routefeed.Named("cache")))
	f.Apply(ingress("a", "a.test", "/"))
	b := open(t, s.url)
	b.press("4")
	b.shows("#status tr", "test Up", "cache remote Failing")
	b.lists("#tab-status .count", "1")
	b.picture("status")
}

func TestPaging(t *testing.T) {
	s, f := empty(t)
	var paths []string
	for i := range 250 {
		paths = append(paths, fmt.Sprintf("/p%03d", i))
	}
	f.Apply(ingress("a", "a.test", paths[:100]...) + ingress("b", "b.test", paths[100:]...))
	b := open(t, s.url)
	b.shows(".pager", "1–100 of 250")
	b.shows(".picture", "and 84 more routes")
	b.press(kb.End + "j")
	b.shows(selected, "/p100")
	b.press("k")
	b.shows(selected, "/p099")
	b.picture("paging")
	b.press("]")
	b.shows(".pager", "101–200 of 250")
	b.press("]")
	b.shows(".pager", "201–250 of 250")
	f.Delete(kinds.Ingress, "shop", "b") // and with it the page
	b.shows(selected, "/p000")
}

const markup = `<img src=x onerror=alert(1)></td><script>alert(1)</script>`

// hostile puts markup where no validation would let a manifest.
type hostile struct{}

func (hostile) Describe() resolve.Description {
	return resolve.Description{Name: "hostile", Stage: resolve.StageFinish}
}

func (hostile) Resolve(o *resolve.Object) error {
	for i := range o.Routes {
		route := &o.Routes[i]
		route.Entry = &source.Entry{Class: markup}
		route.Targets = []source.Target{{Type: source.TargetName, Name: markup + "\u202e" + strings.Repeat("w", 300), Weight: 1}}
		o.Findf(source.Warning, source.Code(markup), markup, "%s", markup)
	}
	return nil
}

func TestNamesStayText(t *testing.T) {
	s, f := empty(t, routefeed.Resolve(hostile{}), routefeed.To(brokenStore{}, routefeed.Named(markup)))
	f.Apply(strings.Replace(ingress("a", "a.test", "/"), "namespace: shop", fmt.Sprintf("namespace: shop, annotations: {%q: x}", markup), 1))
	b := open(t, s.url)
	b.shows("aside .facts", markup)
	b.shows(".picture", markup+`\u202e`)
	b.picture("hostile")
	for _, view := range []struct{ key, selector string }{{"t", "#try .result"}, {"3", "#findings tbody"}, {"4", "#status"}, {"1", selected}} {
		b.press(view.key)
		b.shows(view.selector, markup)
		b.holds(`!document.querySelector("main img, main script") && ` + fits)
	}
}

func TestThemes(t *testing.T) {
	const dark = `getComputedStyle(document.body).backgroundColor === "rgb(16, 19, 24)"`
	b := open(t, sample(t).url)
	b.click(cartRow)
	b.holds("!(" + dark + ")")
	b.prefer("dark")
	b.holds(dark)
	b.shows("aside", "shop/cart")
	b.picture("dark")
	b.click("#theme")
	b.do(chromedp.Reload())
	b.lists("#theme", "Dark")
	b.holds("!(" + dark + ")")
}

func TestNarrowWindows(t *testing.T) {
	b := open(t, sample(t).url)
	b.click(cartRow)
	b.shows("aside", "shop/cart")
	for _, width := range []int64{900, 360} {
		b.do(chromedp.EmulateViewport(width, 740))
		for _, view := range []struct{ key, name, text string }{
			{"t", "try", "Goes to"}, {"3", "findings", "missing-backend"}, {"4", "status", "Ready"}, {"1", "routes", "192.0.2.20:8080"},
		} {
			b.press(view.key)
			b.shows("#"+view.name, view.text)
			b.holds(fits)
			b.picture(fmt.Sprint(view.name, "-", width))
		}
	}
}
