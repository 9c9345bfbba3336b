package convert

import (
	"regexp/syntax"
	"strings"

	"github.com/routefeed/routefeed/internal/controller"
)

// A route's pattern is for the whole text. Some controllers search for theirs, and
// some tie it to the start alone, so the output spells both ends out.

// anchor returns a pattern that matches the whole text, even if it is searched for.
func anchor(expr string) (flags, body string) {
	body, folds := strings.CutPrefix(expr, "(?i)")
	if folds {
		flags = "(?i)"
	}
	re, err := syntax.Parse("()"+body, syntax.Perl) // the group keeps alternatives from being merged
	if err != nil || re.Op == syntax.OpAlternate {
		return flags, "(?:" + body + ")$"
	}
	parts := partsOf(re)
	if len(parts) > 1 && parts[1].Op == syntax.OpBeginText {
		body = strings.TrimPrefix(body, "^")
	}
	if last := parts[len(parts)-1]; last.Op != syntax.OpEndText && outline(last) != ".*" {
		body += "$"
	}
	return flags, body
}

// pathPattern spells a pattern for a rule's path.
func (b *body) pathPattern(expr string) string {
	flags, body := anchor(expr)
	// These put a ^ in front themselves, and drop a rule whose pattern starts with no slash.
	needsSlash := b.controller.Anchors == controller.AtStart
	rest, hasSlash := strings.CutPrefix(body, "/")
	switch {
	case needsSlash && hasSlash && strings.IndexAny(rest, "?*+{") != 0:
		return "/" + flags + rest
	// This form suits all. It is hard to read, but a guard that is dropped is a door.
	case needsSlash, b.controller.Product == "" && (b.closed != "" || b.route.Guarded()):
		return "/?^" + flags + body
	}
	return flags + "^" + body
}

// valuePattern spells a pattern for a header or a query parameter.
func (b *body) valuePattern(expr string) string {
	flags, body := anchor(expr)
	if b.controller.Product == "NGINX Gateway Fabric" { // which refuses a $ there
		return flags + "^" + strings.TrimSuffix(body, "$")
	}
	return flags + "^" + body
}
