// Package ui_test drives the web page in headless Chromium.
package ui_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience = time.Minute

var (
	pictures = flag.String("pictures", "", "save a screenshot of each view in this `folder`")
	readme   = flag.String("readme", "", "save the README's screenshot as this `file`")
)

// browser is shared by all tests, each of which opens a tab.
var browser context.Context

func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		return
	}
	if err := runWithBrowser(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithBrowser(m *testing.M) error {
	program, err := findChromium()
	if err != nil {
		return err
	}
	profile, err := os.MkdirTemp("", "routefeed-chromium")
	if err != nil {
		return err
	}
	defer os.RemoveAll(profile)
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(program), chromedp.UserDataDir(profile), chromedp.StartTimeout(2 * patience)}
	for name := range strings.FieldsSeq("headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync") {
		options = append(options, chromedp.Flag(name, true))
	}
	options = append(options, chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // root has no sandbox
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	defer stop()
	browser, stop = chromedp.NewContext(allocator)
	defer stop()
	if err := chromedp.Do(browser); err != nil {
		return fmt.Errorf("start %s: %w", program, err)
	}
	m.Run()
	return chromedp.Cancel(browser)
}

func findChromium() (string, error) {
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	for _, name := range names {
		if program, err := exec.LookPath(name); err == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("these tests need one of %v on PATH", names)
}

type tab struct {
	*testing.T
	ctx context.Context
}

// open fails the test if the page throws, or breaks its security policy.
func open(t *testing.T, url string) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	b := &tab{t, ctx}
	b.do()
	var reading sync.WaitGroup
	messages := chromedp.Console(ctx)
	reading.Go(func() {
		for message, err := range messages {
			// The tests provoke refusals and outages.
			if err == nil && !strings.Contains(message.Text, "Failed to load resource") {
				t.Errorf("console: %s", message.Text)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		reading.Wait()
	})
	b.prefer("light")
	b.do(chromedp.EmulateViewport(1360, 800), chromedp.Navigate(url))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	require.NoError(b, chromedp.Do(b.ctx, steps...))
}

func (b *tab) prefer(scheme string) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(b, err)
}

// press sends each key's text with its keydown event, as a keyboard does, so
// that a shortcut can keep it from being typed.
func (b *tab) press(keys string) {
	b.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *event)
			require.NoError(b, err)
		}
	}
}

// click waits until an element can be hit, and clicks it in the same task, so that
// no redrawing moves it away in between. The focus goes where a mouse would put it.
func (b *tab) click(selector string) {
	b.Helper()
	b.holds(fmt.Sprintf(`(() => {
		const element = document.querySelector(%q);
		if (!element?.checkVisibility()) return false;
		element.scrollIntoView({ block: "nearest" });
		const [{ x, y, width, height }] = element.getClientRects();
		if (!element.contains(document.elementFromPoint(x + width / 2, y + height / 2))) return false;
		element.closest("a, button, [tabindex]").focus();
		element.click();
		return true;
	})()`, selector))
}

func await[T any](b *tab, expression string, check func(*assert.CollectT, T)) {
	b.Helper()
	require.EventuallyWithT(b, func(c *assert.CollectT) {
		value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
		require.NoError(c, err)
		check(c, value)
	}, patience, 50*time.Millisecond, expression)
}

// holds waits until a JavaScript expression is true.
func (b *tab) holds(expression string) {
	b.Helper()
	await(b, expression, func(c *assert.CollectT, ok bool) { assert.True(c, ok) })
}

// visibleTexts is an expression for the text of each match that is in sight.
func visibleTexts(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => e.innerText.replace(/\s+/g, " ").trim())`, selector)
}

// lists waits until the elements in sight have exactly these texts.
func (b *tab) lists(selector string, want ...string) {
	b.Helper()
	await(b, visibleTexts(selector), func(c *assert.CollectT, got []string) { assert.Equal(c, append([]string{}, want...), got) })
}

// shows waits until the elements in sight have these texts among theirs.
func (b *tab) shows(selector string, want ...string) {
	b.Helper()
	await(b, visibleTexts(selector), func(c *assert.CollectT, got []string) {
		for _, text := range want {
			assert.Contains(c, strings.Join(got, "\n"), text)
		}
	})
}

// picture saves a screenshot for people to look at, if they have asked for that.
func (b *tab) picture(name string) {
	b.Helper()
	if *pictures != "" {
		b.save(filepath.Join(*pictures, name+".png"))
	}
}

func (b *tab) save(file string) {
	b.Helper()
	image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	require.NoError(b, err)
	require.NoError(b, os.MkdirAll(filepath.Dir(file), 0o750))
	require.NoError(b, os.WriteFile(file, image, 0o600))
}
