package apisix

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

// A tuner is the mode that sets the policy of others' upstreams. It sends
// patches, so that it cannot undo a change of nodes that their owner makes at
// the same moment, nor bring back an upstream that was just deleted.
type tuner struct {
	*Sink
	mu sync.Mutex
	// tried has the backends whose upstreams may bear the mark, with nil until
	// the outcome is known. It lets a change of endpoints pass without a request.
	tried map[source.BackendID]*outcome
}

type outcome struct {
	policy  reach.Policy
	refusal error
}

func (t *tuner) plan(ctx context.Context, api *session, b *sink.Batch) (jobs []job, err error) {
	due := t.due(b)
	if len(due) == 0 && !b.Complete {
		return nil, nil
	}
	stored, err := api.list(ctx)
	if err != nil {
		return nil, err
	}
	t.findSameInputs(b, stored)
	byName, services := map[string][]string{}, map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(stored)) {
		if services[serviceIn(stored[id].Name)] = true; stored[id].Labels[scopeLabel] != wholeScope { // which has its policy from its own sink
			byName[stored[id].Name] = append(byName[stored[id].Name], id)
		}
	}
	wanted := map[string]bool{}
	for _, change := range due {
		backend := subject(change).BackendID
		var ids []string
		for _, name := range namesOf(backend) {
			ids = append(ids, byName[name]...)
		}
		policy, ok := policyIn(change)
		if !ok {
			jobs = append(jobs, job{change, func(ctx context.Context) error { return t.release(ctx, api, backend, ids, stored) }})
			continue
		}
		docs, refusal := t.claim(backend, ids, stored, wanted)
		// Ports and subsets that no route uses have none, and that is no fault.
		if backend.Subset == "" && len(ids) == 0 && !services[backend.Namespace+"_"+backend.Name] {
			refusal = sink.Permanent(fmt.Errorf("APISIX has no upstream for %s/%s, such as %s, so the policy has no effect; "+
				"upstreams inside a route or a service are not changed", backend.Namespace, backend.Name, conventionalName(backend)))
		}
		jobs = append(jobs, job{change, func(ctx context.Context) error { return t.tune(ctx, api, change, policy, docs, refusal) }})
	}
	if !b.Complete {
		return jobs, nil
	}
	for _, id := range t.orphans(b, stored, wanted) {
		jobs = append(jobs, job{nil, func(ctx context.Context) error { return restore(ctx, api, id, stored[id]) }})
	}
	return jobs, nil
}

// claim returns those of the upstreams that the backend may tune, and adds them
// to wanted. Names hold neither owner nor source, so the first mark decides.
func (t *tuner) claim(backend source.BackendID, ids []string, stored map[string]*upstreamDoc, wanted map[string]bool) (docs map[string]*upstreamDoc, refusal error) {
	docs = map[string]*upstreamDoc{}
	for _, id := range ids {
		if doc := stored[id]; !wanted[id] && (doc.Labels[versionLabel] == "" || t.owns(doc) && isFrom(doc, backend.Source)) {
			docs[id], wanted[id] = doc, true
		} else {
			refusal = sink.Permanent(fmt.Errorf("the upstream %s has its policy from another owner or source; see its labels", id))
		}
	}
	return docs, refusal
}

func policyIn(c *sink.Change) (reach.Policy, bool) {
	if c.New == nil {
		return reach.Policy{}, false
	}
	return reach.Attachment.Get(subject(c).Attachments)
}

// due returns the changes that set, alter or end a policy, ordered by key.
func (t *tuner) due(b *sink.Batch) (due []*sink.Change) {
	if b.Complete || t.tried == nil {
		t.tried = map[source.BackendID]*outcome{}
	}
	for change := range sink.Items[*source.Backend](b) {
		backend := subject(change)
		if !t.selects(backend) {
			continue
		}
		policy, hasPolicy := policyIn(change)
		switch last, known := t.tried[backend.BackendID]; {
		case hasPolicy && last != nil && reflect.DeepEqual(last.policy, policy):
			b.Fail(change.Key, last.refusal)
		case hasPolicy || known:
			t.tried[backend.BackendID] = nil
			due = append(due, change)
		}
	}
	slices.SortFunc(due, func(a, b *sink.Change) int { return strings.Compare(a.Key.ID, b.Key.ID) })
	return due
}

func (t *tuner) tune(ctx context.Context, api *session, c *sink.Change, policy reach.Policy, docs map[string]*upstreamDoc, refusal error) error {
	for _, id := range slices.Sorted(maps.Keys(docs)) {
		if t.contested && t.hasOtherInput(docs[id]) {
			refusal = cmp.Or(refusal, sink.Permanent(fmt.Errorf("the upstream %s has its policy from another cluster; see its labels", id)))
			continue
		}
		err := patch(ctx, api, id, docs[id], t.mark(c, docs[id]), named(policy))
		if err != nil && !sink.IsPermanent(err) {
			return err
		}
		refusal = cmp.Or(refusal, err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tried[subject(c).BackendID] = &outcome{policy, refusal}
	return refusal
}

func (t *tuner) release(ctx context.Context, api *session, backend source.BackendID, ids []string, stored map[string]*upstreamDoc) error {
	for _, id := range ids {
		if doc := stored[id]; t.owns(doc) && isFrom(doc, backend.Source) {
			if err := restore(ctx, api, id, doc); err != nil {
				return err
			}
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.tried, backend)
	return nil
}

// restore puts the earlier values back, and takes the mark off.
func restore(ctx context.Context, api *session, id string, doc *upstreamDoc) error {
	err := patch(ctx, api, id, doc, nil, nil)
	if err == nil {
		api.logger.Info("removed a policy that is gone from its upstream", "upstream", id)
	}
	return err
}
