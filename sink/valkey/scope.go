package valkey

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/routefeed/routefeed/internal/valkeystore"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// scopes say how much a publisher sees of each of its sources, by name.
type scopes map[string]source.Scope

// scopesOf returns those of a head. The first release stored only the names, and
// counts as having seen everything.
func scopesOf(h *valkeystore.Head) scopes {
	all := scopes{}
	if h != nil {
		for _, name := range slices.Concat(h.Sources, h.Down) {
			all[name] = source.Scope{}
		}
		maps.Copy(all, h.Scopes)
	}
	return all
}

// successor returns the scope of the source that reads what an earlier one did:
// the same input, under that name or another.
func (s scopes) successor(name string, earlier source.Scope) (source.Scope, bool) {
	if own, ok := s[name]; ok && (earlier.Input == "" || earlier.Input == own.Input) {
		return own, true
	}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if earlier.Input != "" && earlier.Input == s[name].Input {
			return s[name], true
		}
	}
	return source.Scope{}, false
}

// include reports whether s see all that the earlier scopes did.
func (s scopes) include(earlier scopes) bool {
	for name, scope := range earlier {
		if own, ok := s.successor(name, scope); !ok || !own.Includes(scope) {
			return false
		}
	}
	return true
}

// meet reports whether s have any source of the earlier scopes, or with byName
// one that may be it under another address.
func (s scopes) meet(earlier scopes, byName bool) bool {
	for name, scope := range earlier {
		_, named := s[name]
		if _, ok := s.successor(name, scope); ok || byName && named {
			return true
		}
	}
	return len(earlier) == 0
}

func (s scopes) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		parts = append(parts, fmt.Sprintf("%s (%s)", name, s[name]))
	}
	return strings.Join(parts, ", ")
}

// sees reports whether a feed would have an object that was stored under an
// earlier scope, if that still had anything to publish.
func sees(own, earlier source.Scope, o *source.Origin) bool {
	if o.GroupKind() == kinds.Service.Kind {
		own = own.Without(source.LimitSelector, source.LimitNamespaces, source.LimitClasses, source.LimitGatewayClasses)
		if own.Admits(source.LimitReferences, o.Namespace) {
			own = own.Without(source.LimitReferences)
		}
	}
	if own.Admits(source.LimitNamespaces, o.Namespace) {
		own = own.Without(source.LimitNamespaces)
	}
	if selector, err := labels.Parse(strings.Join(own.Limits[source.LimitSelector], ",")); err == nil && selector.Matches(o.Labels) {
		own = own.Without(source.LimitSelector)
	}
	return own.Includes(earlier)
}

const scopeAdvice = "correct the settings, give each publisher a feed of its own, or set takeOver to delete what these leave out"

func errOtherScope(own, earlier scopes) error {
	return fmt.Errorf("nothing is published, since it holds the records of %s, and this publisher has %s; %s", earlier, own, scopeAdvice)
}

// followMoves gives an earlier scope the present address of its cluster, which an
// object's UID proves to be the same.
func (c *contents) followMoves(earlier scopes, stored map[string][]byte) {
	for field, o := range c.objects {
		name := o.origin.Source
		before, known := earlier[name]
		if !known || before.Input == c.scopes[name].Input || o.origin.UID == "" {
			continue
		}
		if old, err := valkeystore.Types(nil).Decode(field, stored[field]); err == nil && old.Origin.UID == o.origin.UID {
			before.Input = c.scopes[name].Input
			earlier[name] = before
		}
	}
}

// intrudes reports whether the contents would do more to another scope's records
// than keep a part of them current.
func (c *contents) intrudes(earlier scopes, stored map[string][]byte) bool {
	for name, own := range c.scopes {
		// With other references, routes that stay would lose their Services.
		if before, ok := earlier[name]; ok && (before.Input != "" && before.Input != own.Input || narrowsReferences(own, before)) {
			return true
		}
	}
	for field, o := range c.objects {
		before, known := earlier[o.origin.Source]
		if _, exists := stored[field]; !exists && (!known || o.routes > 0 && !before.Includes(source.Scope{Limits: c.scopes[o.origin.Source].Limits})) {
			return true
		}
	}
	return false
}

func narrowsReferences(own, earlier source.Scope) bool {
	return !source.Scope{}.With(source.LimitReferences, own.Limits[source.LimitReferences]...).Includes(source.Scope{Limits: earlier.Limits})
}

// logLeftovers tells of the records that stay for other reasons than an outage.
func (c *contents) logLeftovers(logger *slog.Logger) {
	if len(c.held) > 0 {
		logger.Error("records that other settings have published are kept, and no longer updated; "+scopeAdvice,
			"records", len(c.held), "first", slices.Min(slices.Collect(maps.Keys(c.held))), "then", c.stored.String(), "now", c.scopes.String())
	}
	for _, kind := range c.unread {
		logger.Error("the records of a kind that is not read, or not served, are kept; "+scopeAdvice, "kind", kind.String())
	}
}
