// Package sourcetest checks a source or an adapter against its contract in
// package source.
package sourcetest

import (
	"testing"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/source"
)

// A Subject is a new source on an empty store of its own.
//
// The kit fills the store with Ingresses of one rule each, in the namespace
// "default". It expects each back under its name and with its host, as an object
// or as relayed routes. The store may put them into another namespace.
type Subject struct {
	// Source is the source under test. The kit may run it more than once.
	Source source.Source
	// Put adds an Ingress to the store, or replaces the one of that name. It may
	// keep or change its argument, and returns once the store has it.
	Put func(*networkingv1.Ingress) error
	// Delete removes an Ingress from the store, and returns once it is gone.
	Delete func(*networkingv1.Ingress) error

	// Static says that a run reads the store once, and does not follow it.
	Static bool
	// SetDown, if set, makes the store unreachable, or reachable again. That
	// includes the connections that are open.
	SetDown func(down bool)
}

// Run checks each rule that applies to the source in a subtest of the rule's name:
//
//   - complete: every object is sent, and then Complete for every watched kind.
//   - empty: an empty store is complete too.
//   - events: each event is well formed, and its object is not changed later.
//   - changes: puts and deletes follow the store.
//   - rerun: another run sends every object again.
//   - outage: a store that is down is reported, and never taken for an empty one.
//   - cancellation: Run returns once its context has ended, and leaves no goroutine.
//
// It calls open several times, and each subject may clean up with that t.
func Run(t *testing.T, open func(t *testing.T) Subject) {
	t.Helper()
	contract.Run(t, sourceRules(t, open, feedtest.Patience))
}

// An AdapterSubject is an adapter with samples of what it reads.
type AdapterSubject struct {
	Adapter source.Adapter
	// Manifests hold objects of the adapter's kind, in YAML, and may hold others.
	// The more fields they set, the more is checked.
	Manifests string
}

// RunAdapter checks each rule in a subtest of the rule's name:
//
//   - resource: Resource returns the same value on every call, which a feed accepts.
//   - samples: the samples give routes that can be matched, or other items.
//   - output: findings and items are well formed.
//   - pure: the draft depends on the object alone, also in concurrent calls.
//   - ownership: Adapt changes neither the object nor the draft's origin.
//   - forms: an unstructured object gives the same draft as a typed one.
//   - bad-input: a missing, empty or garbled field causes no error and no panic.
func RunAdapter(t *testing.T, s AdapterSubject) {
	t.Helper()
	contract.Run(t, adapterRules(s))
}
