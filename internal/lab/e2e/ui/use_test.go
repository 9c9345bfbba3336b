package ui_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source/kube"
	"github.com/routefeed/routefeed/source/manifest"
)

const (
	back = "history.back(), true"
	edge = "{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: example.com/edge}}\n---\n" +
		"{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge, namespace: shop}, spec: {gatewayClassName: edge, listeners: [{name: web, protocol: HTTP, port: 80}]}}\n"
	headers = `document.querySelector("textarea").value`
)

func service(name string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: shop}, spec: {ports: [{port: 80}]}}\n", name)
}

func httpRoute(host string, rules ...string) string {
	return fmt.Sprintf("---\n{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: a, namespace: shop}, spec: {parentRefs: [{name: edge}], hostnames: [%s], rules: [%s]}}\n",
		host, strings.Join(rules, ", "))
}

func rule(match, service string) string {
	return fmt.Sprintf("{matches: [{%s}], backendRefs: [{name: %s, port: 80}]}", match, service)
}

func TestAnAddressKeepsHarmlessHeadersAndNamesTheOthers(t *testing.T) {
	b := open(t, sample(t).url+"#/try")
	b.shows("#try .empty", "No request is sent")
	b.press("https://shop.example.com/cart/42\tX-Canary: always" + kb.Enter + "Authorization: hunter2\t" + kb.Enter)
	b.lists(".verdict", "Goes to cart-canary:80")
	b.holds(`location.href.includes("always") && !JSON.stringify([location.href, history.state]).includes("hunter2")`)
	b.lists(".withheld")

	b.do(chromedp.Reload())
	b.lists(".verdict", "Goes to cart-canary:80")
	b.shows(".withheld", "Without Authorization")
	b.holds(headers + ` === "X-Canary: always\nAuthorization: "`)
	b.picture("withheld")

	b.holds(`document.querySelector("textarea").select(), document.querySelector("textarea").focus(), true`)
	b.press(kb.Backspace)
	b.shows(".verdict", "cart:80 90%")
	b.lists(".withheld")
	b.holds(back)
	b.lists(".verdict", "Goes to cart-canary:80")
}

func TestTheTryButtonExplainsItsOwnRoute(t *testing.T) {
	s, f := empty(t)
	f.Apply(edge + service("web") + service("picked") + httpRoute("a.test", rule("path: {value: /}", "web"),
		rule("path: {type: RegularExpression, value: '/posts/[0-9]+'}, headers: [{name: X-Beta, value: 'yes'}, {name: X-Token, value: hunter2}], queryParams: [{name: v, value: '2'}]", "picked")))
	b := open(t, s.url+"#/routes?q=picked")
	b.shows("aside", "spec.rules[1]")
	b.click(`[data-key="try"]`)
	b.lists(".verdict", "Goes to picked:80")
	b.shows("#try .facts", "http://a.test/posts/1?v=2", "the route's own X-Token")
	b.holds(headers + ` === "X-Beta: yes" && !document.body.innerText.includes("hunter2")`)

	b.press("/b.test/posts" + kb.Enter)
	b.shows("#try .result", "No route has the host b.test", "Without X-Token")
}

func TestBackUndoesPagesFiltersAndSearches(t *testing.T) {
	s, f := empty(t)
	var paths []string
	for i := range 250 {
		paths = append(paths, fmt.Sprintf("/p%03d", i))
	}
	f.Apply(ingress("a", "a.test", paths...))
	b := open(t, s.url)
	b.shows(".pager", "1–100 of 250")
	b.press("]")
	b.shows(".pager", "101–200 of 250")
	b.press("]")
	b.shows(".pager", "201–250 of 250")
	b.press("/p0")
	b.shows(".choices", "All 100")
	b.press("07")
	b.lists("#routes td.c-path", "/p007")
	b.click(`#routes [data-key="Live"]`)
	b.shows("#routes .empty", "Nothing matches")
	b.holds(back)
	b.lists("#routes td.c-path", "/p007")
	for _, page := range []string{"201–250", "101–200", "1–100"} {
		b.holds(back)
		b.shows(".pager", page)
	}
}

func TestSelectionsAndLinksKeepToTheirRoute(t *testing.T) {
	s, f := empty(t)
	beta, gamma := rule("headers: [{name: X-Beta, value: 'yes'}]", "web"), rule("headers: [{name: X-Gamma, value: 'yes'}]", "web")
	f.Apply(edge + service("web") + httpRoute("a.test", beta))
	b := open(t, s.url)
	b.shows("aside", "spec.rules[0]")
	f.Apply(httpRoute("a.test", gamma, beta, rule("path: {value: /z}", "gone")))
	b.shows("aside", "spec.rules[1]")
	b.shows(selected, "X-Beta")

	b.press("3")
	b.click("#findings tbody a")
	b.shows(selected, "/z", "Failing")
}

func TestNoOldAnswerStandsUnderANewQuestion(t *testing.T) {
	s := sample(t)
	b := open(t, s.url+"#/try?url=https://shop.example.com/cart")
	b.shows(".verdict", "cart:80")
	s.down.Store(true)
	s.server.CloseClientConnections()
	b.lists("#connection", "Disconnected")
	b.shows(".verdict", "cart:80")
	b.press("/wiki.example.org" + kb.Enter)
	b.shows("#try .result", "No answer")
	b.press(kb.Escape + "1/cart")
	b.shows("#routes .empty", "No answer")
	s.down.Store(false)
	b.shows(selected, "cart")
	b.press(kb.Escape + "2")
	b.shows(".verdict", "No route matches")
}

func TestThePictureOfALargeHost(t *testing.T) {
	const long = "/a/path/that/is/a/good/deal/longer/than/its/box/is/wide"
	s, f := empty(t)
	objects, rules := edge, []string(nil)
	for i := range 15 {
		objects, rules = objects+service(fmt.Sprint("s", i)), append(rules, rule(fmt.Sprintf("path: {value: /p%02d}", i), fmt.Sprint("s", i)))
	}
	f.Apply(objects + httpRoute("a.test", append(rules,
		"{matches: [{path: {value: /z"+long+"}}], backendRefs: [{name: s0, port: 80, weight: 2}, {name: s14, port: 80, weight: 5}, {name: s0, port: 80, weight: 3}]}")...))
	b := open(t, s.url)
	b.shows(selected, "/p00")
	b.press(kb.End)
	b.lists(".box.lit .share", "50%", "50%")
	b.holds(`{ const pane = document.querySelector(".detail .figure").getBoundingClientRect();
		[...document.querySelectorAll(".box.own")].map((e) => e.getBoundingClientRect()).every((r) => r.top >= pane.top && r.bottom <= pane.bottom + 1) }`)
	b.holds(`[...document.querySelectorAll(".box .title")].every((e) => e.scrollWidth <= e.clientWidth)`)
	b.picture("large")
}

func TestOtherScripts(t *testing.T) {
	s, f := empty(t)
	f.Apply(service("web") + ingress("a", "xn--80aairftm.test", "/%D0%BA%D0%BE%D1%80%D0%B7%D0%B8%D0%BD%D0%B0") + ingress("b", "b.test", "/"))
	b := open(t, s.url+"#/routes?q=корзина")
	b.lists(hosts, "магазин.test")
	b.lists(lit, "no class", "магазин.test", "/корзина", "web:80", "no endpoints")
	b.shows("aside", "xn--80aairftm.test/%D0%BA")
	b.holds(`location.hash = "#/try?url=магазин.test/корзина/1", true`)
	b.lists(".verdict", "Goes to web:80")
}

func TestAFileThatIsNotInUse(t *testing.T) {
	dir := t.TempDir()
	save := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, ".next"), []byte(text), 0o600))
		require.NoError(t, os.Rename(filepath.Join(dir, ".next"), filepath.Join(dir, name)))
	}
	good := ingress("a", "a.test", "/")
	save("a.yaml", good)
	save("b.yaml", service("web")+ingress("b", "b.test", "/"))
	s := newSite(t)
	s.serve(feedtest.Run(t, routefeed.From(manifest.New(manifest.WithPaths(dir), manifest.WithWatch()), routefeed.Named("files")), routefeed.To(s.page)))
	b := open(t, s.url)
	for _, bad := range []string{good + "spec: [", strings.Replace(good, "80", "eighty", 1)} {
		b.lists("#routes td.c-state", "Live", "Live")
		save("a.yaml", bad)
		b.lists("#routes td.c-state", "Stale", "Live")
		b.lists("#connection", "Stale")
		b.lists("#tab-status .count", "1")
		b.picture("stale")
		save("a.yaml", good)
		b.lists("#connection", "Live")
	}
}

type flakyStore struct{ broken atomic.Bool }

func (*flakyStore) Needs() sink.Needs { return sink.Needs{Remote: true} }

func (s *flakyStore) Apply(context.Context, *sink.Batch) error {
	if s.broken.Load() {
		return errors.New("no room")
	}
	return nil
}

func TestOnAnAPIServer(t *testing.T) {
	cluster := testcluster.Start(t, testcluster.WithCRDs(testcluster.NoCRDs))
	cluster.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n"+service("web")+ingress("a", "a.test", "/"))
	relay, store, s := testcluster.NewRelay(t, cluster.Config()), &flakyStore{}, newSite(t)
	s.serve(feedtest.Run(t, routefeed.From(kube.New(relay.Config), routefeed.Named("west")), routefeed.To(store, routefeed.Named("cache")), routefeed.To(s.page)))
	b := open(t, s.url)
	b.shows(selected, "a.test", "Live")

	store.broken.Store(true)
	cluster.Apply(t, ingress("b", "b.test", "/"))
	b.lists(hosts, "a.test", "b.test")
	b.press("4")
	b.shows("#status tr", "west Up", "cache remote Failing")
	store.broken.Store(false)

	relay.Cut()
	b.shows("#status tr", "west Stale")
	b.shows("#status .tiles", "Ready, with faults")
	b.press("1")
	b.lists("#routes td.c-state", "Stale", "Stale")
	cluster.Delete(t, ingress("a", "a.test", "/"))
	relay.Restore()
	b.lists(hosts, "b.test")
	b.lists("#routes td.c-state", "Live")
	b.press("4")
	b.shows("#status tr", "west Up", "cache remote Current")
}

// The keys come in one task, so no event that the browser queues gets between them.
func TestKeysThatComeFasterThanThePage(t *testing.T) {
	const press = `for (const key of %q) document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true})); `
	b := open(t, sample(t).url+"#/status")
	b.shows("#status", "Ready")
	b.holds(fmt.Sprintf(press, "1/") + "true")
	b.holds(`document.activeElement === document.querySelector("#routes input")`)
	b.press(kb.Escape)

	b.shows("aside", "spec.rules[0]")
	b.holds(fmt.Sprintf(press, "jt") + "true")
	b.shows("#try .facts", "/v1/reports")
}
