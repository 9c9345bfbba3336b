package ui

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/btree"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
)

// A model is the feed as the page shows it.
type model struct {
	inspector *inspect.Inspector
	// version counts the batches that may have changed the findings.
	version atomic.Uint64
	checked checked

	// changing keeps batches out. Unlike a long hold on mu, it stalls no reader.
	changing sync.Mutex

	mu     sync.RWMutex
	sorted *btree.BTreeG[*row]
	byKey  map[string]*row
	// byID has each row under its ID and under its anchor.
	byID map[string]*row
	// outdated has the objects and files whose latest version is not in use.
	outdated map[source.Ref]bool
}

func newModel() *model {
	return &model{
		inspector: inspect.New(), byKey: map[string]*row{}, byID: map[string]*row{}, outdated: map[source.Ref]bool{},
		sorted: btree.NewBTreeGOptions(listedBefore, btree.Options{NoLocks: true}),
	}
}

func (m *model) apply(ctx context.Context, b *sink.Batch) error {
	m.changing.Lock()
	defer m.changing.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, change := range b.Changes {
		if change.Key.Type != source.RouteItem && change.Key.Type != source.StreamItem {
			continue
		}
		if old := m.byKey[change.Key.ID]; old != nil {
			m.sorted.Delete(old)
			delete(m.byKey, old.key)
			delete(m.byID, old.anchor)
			if m.byID[old.id] == old { // else an earlier change has brought its successor
				delete(m.byID, old.id)
			}
		}
		if route := source.RouteOf(change.New); route != nil {
			r := newRow(change.Key.ID, route, source.RouteOf(change.Winner))
			m.sorted.Set(r)
			m.byKey[r.key], m.byID[r.id], m.byID[r.anchor] = r, r, r
		}
	}
	for change, report := range sink.Items[*sink.Report](b) {
		if old, ok := change.Old.(*sink.Report); ok {
			delete(m.outdated, old.Origin.Ref)
		}
		if report != nil && slices.ContainsFunc(report.Findings, func(f source.Finding) bool { return f.Reason == source.ReasonOutdated }) {
			m.outdated[report.Origin.Ref] = true
		}
	}
	err := m.inspector.Apply(ctx, b)
	if slices.ContainsFunc(b.Changes, func(c sink.Change) bool {
		return c.Key.Type != source.BackendItem && c.Key.Type != source.UDPBackendItem
	}) {
		m.version.Add(1)
	}
	return err
}

// backend returns the endpoints behind a valid target, or nil.
func (m *model) backend(route *source.IngressValues, t *source.Target) *source.Backend {
	if t.Invalid != nil {
		return nil
	}
	backend, _ := m.inspector.BackendOf(route, t)
	return backend
}

// isUnready reports whether some of the route's requests would find no endpoint.
func (m *model) isUnready(route *source.IngressValues) bool {
	for i := range route.Targets {
		t := &route.Targets[i]
		if b := m.backend(route, t); b != nil && t.Weight > 0 && b.ExternalName == "" && len(b.Usable()) == 0 {
			return true
		}
	}
	return false
}

// A routeState says whether a route gets requests, and whether these succeed.
type routeState string

const (
	live       routeState = "live"
	failing    routeState = "failing"
	lost       routeState = "lost"
	unattached routeState = "unattached"
)

// A row is one claim to a route.
type row struct {
	key, id, anchor string
	route, winner   *source.IngressValues
	state           routeState
	text            string // a haystack
}

func newRow(key string, route, winner *source.IngressValues) *row {
	r := &row{key: key, id: idOf(route), anchor: anchorOf(key, route), route: route, winner: winner}
	r.state, _ = r.standing()
	text := make(haystack, 0, 512)
	text.add(fieldHost, route.Host)
	text.add(fieldPath, route.Path)
	text.add(fieldOther, route.Host+route.Path, describe.Conditions(withoutSecrets(route)), route.Origin.File)
	if host, path := readableHost(route.Host), readablePath(route.Path); host+path != "" {
		host, path = cmp.Or(host, route.Host), cmp.Or(path, route.Path)
		text.add(fieldHost, host)
		text.add(fieldPath, path)
		text.add(fieldOther, host+path)
	}
	if route.Stream != nil {
		text.add(fieldOther, route.String(), describe.Stream(route))
	}
	text.add(fieldState, string(r.state))
	text.add(fieldEntry, route.Entry.String())
	text.addObject(route.Origin.Ref)
	for i := range route.Targets {
		t := &route.Targets[i]
		text.add(fieldTarget, t.Name, describe.Target(t, ""))
		if t.Invalid != nil {
			text.add(fieldCode, string(t.Invalid.Code))
		}
	}
	if redirect := redirectOf(route); redirect != nil {
		text.add(fieldTarget, describe.Redirect(redirect))
	}
	if route.Guarded() {
		text.add(fieldOther, "guarded")
	}
	for name, value := range route.Origin.Labels.All() {
		text.add(fieldLabel, name+"="+value)
	}
	r.text = string(text)
	return r
}

func (h *haystack) addObject(ref source.Ref) {
	h.add(fieldSource, ref.Source)
	h.add(fieldKind, ref.Kind)
	h.add(fieldNamespace, ref.Namespace)
	h.add(fieldName, ref.Name)
	h.add(fieldOther, ref.Namespace+"/"+ref.Name)
}

// idOf is the same in every process. Unlike the feed's key it does not depend on
// the values of predicates, which could be guessed from it.
func idOf(route *source.IngressValues) string {
	sum := sha256.Sum256([]byte(source.JoinID(route.Origin.ID(), route.Entry.ItemID(), route.Host, route.Path, strconv.Itoa(int(route.Order)))))
	return hex.EncodeToString(sum[:10])
}

// anchorKey keeps the values of predicates from being guessed from an anchor.
var anchorKey = rand.Text()

// anchorOf names a claim by its match, so that it outlasts the rules around it. It
// is the same in every process, unless the match may hold a credential.
func anchorOf(key string, route *source.IngressValues) string {
	if slices.ContainsFunc(route.Headers, isSecret) || slices.ContainsFunc(route.Query, isSecret) {
		key = anchorKey + key
	}
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:10])
}

// standing returns the route's state, and the reason unless it is live.
func (r *row) standing() (routeState, string) {
	switch {
	case r.route.Unattached != "":
		return unattached, r.route.Unattached
	case r.winner != nil:
		return lost, r.winner.Origin.String() + " has the same match, and wins"
	}
	for f := range r.route.AllFilters() {
		if f.IsGuard() && !f.IsUnread() && f.Policy.Problem() != nil {
			return failing, f.Extension.String() + ": " + problemText(f.Policy.Problem())
		}
	}
	if redirect := redirectOf(r.route); redirect != nil && redirect.FromScheme == "" {
		return live, ""
	}
	served := false
	for i := range r.route.Targets {
		t := &r.route.Targets[i]
		if t.Weight > 0 && t.Invalid != nil {
			return failing, problemText(t.Invalid)
		}
		served = served || t.Weight > 0
	}
	if !served {
		return failing, "the route has no backend that takes requests"
	}
	return live, ""
}

func redirectOf(route *source.IngressValues) *source.Redirect {
	for _, f := range route.Filters {
		if f.Redirect != nil {
			return f.Redirect
		}
	}
	return nil
}

func listedBefore(a, b *row) bool {
	if order := describe.CompareRoutes(a.route, b.route); order != 0 {
		return order < 0
	}
	return strings.Compare(a.key, b.key) < 0
}
