// Package resolvetest checks a resolver against the contract of
// [resolve.Resolver], in a real feed.
package resolvetest

import (
	"testing"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/resolve"
)

// A Subject is a resolver with samples of what it works on.
type Subject struct {
	// New returns a resolver for one feed. It joins the standard plugins, or
	// takes the place of the one with its name.
	New func() resolve.Resolver
	// Manifests hold objects that the resolver changes and objects that it reads,
	// in YAML. The more of its cases they reach, the more is checked.
	Manifests string
	// Options add the adapters and other resolvers that it needs.
	Options []routefeed.Option
}

// Run checks each rule in a subtest of the rule's name:
//
//   - description: Describe returns the same value on every call, which a feed accepts.
//   - samples: the resolver works on the samples, reading declared inputs alone.
//   - output: findings and items are well formed.
//   - pure: equal objects and reads give an equal outcome.
//   - history: the outcome does not depend on how the objects came and went.
//   - ownership: what the draft shares is replaced, and never edited.
//   - bad-input: a missing, empty or garbled field causes no error and no panic.
func Run(t *testing.T, s Subject) {
	t.Helper()
	contract.Run(t, rules(s))
}
