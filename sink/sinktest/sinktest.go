// Package sinktest checks a sink against the contract of [sink.Sink].
//
// The kit needs to know nothing of what a sink stores. It leads the sink through
// histories of batches, and compares the outcome with that of a new sink which
// got the final state at once. The batches hold what a real feed makes of a few
// Ingresses, HTTPRoutes, TLSRoutes, Gateways and Services in two sources. Their hosts end
// in ".test", and their addresses are on loopback.
package sinktest

import (
	"testing"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A Subject is a new sink on an empty store of its own.
type Subject struct {
	// Sink is the sink under test. The kit also calls it as a [sink.Runner] and
	// as a resolver, if it is one.
	Sink sink.Sink
	// State describes what the sink has stored or serves, in lines of any form
	// and order. It is called once Apply has returned. The more it tells, the
	// more faults show, but it must leave out what differs between two stores
	// with the same content, such as times and key prefixes.
	State func() ([]string, error)

	// Restart returns another sink on the same store, as a new process would
	// have. A remote sink needs it, unless Source is set.
	Restart func() (sink.Sink, error)
	// SetDown, if set, makes the store fail every request, or work again.
	SetDown func(down bool)

	// Options add the adapters and resolvers whose items the sink needs.
	Options []routefeed.Option
	// Manifests add objects, in YAML, to the earlier and the later of the two
	// states that the kit moves between. The later should lack some and change some.
	Manifests [2]string
	// Source replaces the kit's objects, for a sink that writes to the cluster
	// which its objects come from. They must give the sink something to do. Since
	// the kit cannot change them, it leaves out the rules on changes and pruning.
	Source source.Source
}

// Run checks each rule that applies to the sink in a subtest of the rule's name:
//
//   - needs: Needs returns the same value on every call.
//   - complete: a complete batch is taken and stored.
//   - changes: puts and deletes lead to the same state as a complete batch.
//   - repeats: changes that were applied before, in part or in full, do no harm.
//   - pruning: a complete batch drops what it does not hold.
//   - restart: a remote sink also drops what an earlier process has stored.
//   - coverage: a remote sink keeps what a complete batch does not cover.
//   - ownership: the sink changes no item and keeps no batch.
//   - retries: what could not be stored is reported, so that it is sent again.
//   - cancellation: Apply and Run return once their context has ended.
//
// It calls open several times, and each subject may clean up with that t.
func Run(t *testing.T, open func(t *testing.T) Subject) {
	t.Helper()
	contract.Run(t, newKit(open, feedtest.Patience).rules(t))
}
