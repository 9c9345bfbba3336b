package memory_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/fixture"
	"github.com/routefeed/routefeed/internal/testing/oracle"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// firstMatch reads the view as a config-file sink would: of each entry that is open
// at the request's door the first rule that matches, and of those the best.
func firstMatch(order *memory.Order, name string, scope memory.Scope, r *http.Request) (best *source.IngressValues) {
	seen := map[string]bool{}
	for _, g := range order.Groups() {
		l := g.Routes[0].Listener()
		if seen[g.EntryID] || l != nil && l.Door() != (source.Door{Secure: scope.Scheme == "https", Port: scope.Port}) {
			continue
		}
		seen[g.EntryID] = true
		rules := order.Rules(g.Entry, name)
		i := slices.IndexFunc(rules, func(route *source.IngressValues) bool {
			anywhere := *route
			anywhere.Host, anywhere.Entry = "", nil
			return oracle.Match([]*source.IngressValues{&anywhere}, nil, memory.Scope{}, r) != nil
		})
		if i < 0 {
			continue
		}
		if best == nil {
			best = rules[i]
		} else if c, _ := source.Compare(rules[i], best); c < 0 {
			best = rules[i]
		}
	}
	return best
}

// randomTable has a few entries, each with many routes.
func randomTable(t *testing.T, r fixture.Random) *memory.Table {
	items := map[source.Key]source.Item{}
	entries := make([]*source.Entry, 1+r.IntN(5))
	for i := range entries {
		if entries[i] = randomEntry(r); entries[i] != nil && entries[i].Listener != nil {
			entries[i].Listener.Name = fmt.Sprint(i)
			items[source.KeyOf(entries[i])] = entries[i]
		}
	}
	for i := range 30 {
		route := randomRoute(t, r, i)
		route.Entry = fixture.Pick(r, entries...)
		items[source.KeyOf(route)] = route
	}
	table, b := memory.New(), &sink.Batch{Complete: true}
	for key, item := range items {
		b.Changes = append(b.Changes, sink.Change{Key: key, New: item})
	}
	apply(t, table, b)
	return table
}

func TestFirstMatchInTheOrderIsTheTablesAnswer(t *testing.T) {
	var requests, matched int
	for seed := range uint64(25) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := fixture.NewRandom(seed)
			for range 30 {
				table := randomTable(t, r)
				order := table.Order()
				for range 8 {
					req := r.Request()
					scope := memory.Scope{Scheme: req.URL.Scheme, Port: fixture.Pick[int32](r, 80, 443, 8080)}
					want, ok := table.LookupIn(scope, req)
					name := strings.TrimSuffix(strings.ToLower(req.URL.Hostname()), ".")
					require.Same(t, want.Route, firstMatch(order, name, scope, req), "%s %s in %+v", req.Method, req.URL, scope)
					for pattern, deep := range memory.PatternsOver(name) {
						if slices.Contains(order.Hosts(), pattern) {
							require.Same(t, want.Route, firstMatch(order, memory.StandIn(pattern, deep), scope, req), "%s as %q", req.URL, pattern)
							break
						}
					}
					if requests++; ok {
						matched++
					}
				}
			}
		})
	}
	require.Greater(t, matched, requests/4, "the requests must meet the routes")
}

func ExampleOrder_Rules() {
	origin := &source.Origin{}
	order := memory.NewOrder([]*source.IngressValues{
		{Host: "*.example.com", Path: "/", Origin: origin},
		{Host: "shop.example.com", Path: "/cart", Origin: origin},
		{Host: "shop.example.com", Path: "/cart/items", Origin: origin},
	}, nil)
	for _, rule := range order.Rules(nil, "shop.example.com") {
		fmt.Println(rule)
	}
	// Output:
	// shop.example.com/cart/items
	// shop.example.com/cart
	// *.example.com/
}
