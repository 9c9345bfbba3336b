package ui

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/routefeed/routefeed/source"
)

var severities = []source.Severity{source.Error, source.Warning, source.Note}

type findingsView struct {
	tally[source.Severity]
	// Stale is true if the feed has changed since these were worked out.
	Stale    bool          `json:"stale"`
	Findings []findingView `json:"findings"`
}

type findingView struct {
	Code      source.Code     `json:"code"`
	Severity  source.Severity `json:"severity"`
	Message   string          `json:"message"`
	Field     string          `json:"field,omitempty"`
	Origin    originView      `json:"origin"`
	HasRoutes bool            `json:"hasRoutes"`
	// Route is the anchor of the route that the finding is about, if there is one.
	Route string `json:"route,omitempty"`

	text string // a haystack
}

func (p *Page) answerFindings(r *http.Request, parameters url.Values) (*findingsView, error) {
	s, err := newSearch(parameters, "severity", severities...)
	if err != nil {
		return nil, err
	}
	m, err := p.look(r.Context())
	if err != nil {
		return nil, err
	}
	all, stale, err := m.findings(r.Context())
	if err != nil {
		return nil, err
	}
	views := []findingView{}
	for i := range all {
		if s.offer(all[i].text, all[i].Severity, func(*term) bool { return false }) {
			views = append(views, all[i])
		}
	}
	return &findingsView{s.tally(), stale, views}, nil
}

// checked is the outcome of the last check, which all readers share.
type checked struct {
	mu       sync.Mutex
	findings []findingView
	version  uint64
	// restUntil is zero before the first check.
	restUntil time.Time
}

// restFactor holds the checks of a busy feed to a tenth of one core. Each looks
// at all routes.
const restFactor = 9

func (m *model) findings(ctx context.Context) (findings []findingView, stale bool, err error) {
	c := &m.checked
	c.mu.Lock()
	defer c.mu.Unlock()
	start, version := time.Now(), m.version.Load()
	if c.restUntil.IsZero() || c.version != version && !start.Before(c.restUntil) {
		// It runs to its end, or an impatient reader would never get an answer.
		found, routes, err := m.check(context.WithoutCancel(ctx))
		if err != nil {
			return nil, false, err
		}
		c.findings, c.version = viewFindings(found, routes), version
		c.restUntil = time.Now().Add(restFactor * time.Since(start))
	}
	return c.findings, c.version != version, nil
}

// check returns the findings with the routes that they are about. Changes wait
// meanwhile: to clean a finding takes the very route that it quotes.
func (m *model) check(ctx context.Context) ([]source.Finding, []*row, error) {
	m.changing.Lock()
	defer m.changing.Unlock()
	routes := m.sorted.Items()
	found, err := m.inspector.Check(ctx)
	return found, routes, err
}

// viewFindings puts the gravest first.
func viewFindings(found []source.Finding, rows []*row) []findingView {
	hasRoutes := map[source.Ref]bool{}
	for _, f := range found {
		hasRoutes[f.Origin] = false
	}
	var secrets secretValues // a finding may quote the routes of other objects too
	places := places{}
	for _, r := range rows {
		secrets.add(r.route)
		if _, ok := hasRoutes[r.route.Origin.Ref]; ok {
			hasRoutes[r.route.Origin.Ref] = true
			places.add(r)
		}
	}

	slices.SortStableFunc(found, func(a, b source.Finding) int {
		return cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity))
	})
	views := make([]findingView, len(found))
	var text haystack
	for i, f := range found {
		message := secrets.hide(findingText(f))
		text = text[:0]
		text.addObject(f.Origin)
		text.add(fieldCode, string(f.Code))
		text.add(fieldState, string(f.Severity))
		text.add(fieldOther, message, f.Field, f.File)
		views[i] = findingView{f.Code, f.Severity, message, f.Field, viewOrigin(f.Origin, f.File, f.Line), hasRoutes[f.Origin], places.anchorFor(f), string(text)}
	}
	return views
}

// places has a row for each part of an object that gives routes.
type places map[place]*row

type place struct {
	object source.Ref
	field  string
}

// add files a row under its match and its rule. Of several, one that is not live stays.
func (p places) add(r *row) {
	rule, _, _ := strings.Cut(r.route.Field, ".matches[")
	for _, field := range [...]string{r.route.Field, rule} {
		if at := (place{r.route.Origin.Ref, field}); p[at] == nil || p[at].state == live && r.state != live {
			p[at] = r
		}
	}
}

func (p places) anchorFor(f source.Finding) string {
	for field := f.Field; field != ""; field = field[:max(strings.LastIndexAny(field, ".["), 0)] {
		if r := p[place{f.Origin, field}]; r != nil {
			return r.anchor
		}
	}
	return ""
}
