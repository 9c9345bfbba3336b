package apisix

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"sync"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

var errExternal = errors.New("the upstream has no nodes, since hosts outside the cluster are off; turn on externalNames in the sink")

// A keeper is the mode that keeps one upstream for each backend.
type keeper struct {
	*Sink
	mu sync.Mutex
	// stored is what APISIX had at the last list, with the writes since. It lacks
	// an upstream whose last write may or may not have arrived.
	stored map[string]*upstreamDoc
}

func (k *keeper) plan(ctx context.Context, api *session, b *sink.Batch) (jobs []job, err error) {
	if b.Complete || k.stored == nil {
		written := k.stored
		if k.stored, err = api.list(ctx); err != nil {
			return nil, err
		}
		k.findSameInputs(b, k.stored)
		k.logUndone(api, written)
	}
	wanted := map[string]bool{}
	for change, backend := range sink.Items[*source.Backend](b) {
		if !k.selects(subject(change)) {
			continue
		}
		id := k.ID(subject(change).BackendID)
		stored := k.stored[id]
		wanted[id] = true
		switch {
		case backend != nil:
			jobs = append(jobs, job{change, func(ctx context.Context) error { return k.put(ctx, api, id, stored, change) }})
		case stored == nil || k.owns(stored) && !k.hasOtherInput(stored):
			jobs = append(jobs, job{change, func(ctx context.Context) error { return k.prune(ctx, api, id, stored) }})
		}
	}
	if !b.Complete {
		return jobs, nil
	}
	for _, id := range k.orphans(b, k.stored, wanted) {
		stored := k.stored[id]
		jobs = append(jobs, job{nil, func(ctx context.Context) error { return k.prune(ctx, api, id, stored) }})
	}
	return jobs, nil
}

// logUndone tells of another writer. Only a resync repairs its work, so the two
// cannot wear APISIX out.
func (k *keeper) logUndone(api *session, written map[string]*upstreamDoc) {
	var ids []string
	for id, doc := range written {
		if k.owns(doc) && k.sees(doc) && !reflect.DeepEqual(doc, k.stored[id]) {
			ids = append(ids, id)
		}
	}
	if len(ids) > 0 {
		api.logger.Warn("another writer has changed or deleted upstreams; if this repeats, give each sink its own owner", "upstreams", len(ids), "first", slices.Min(ids))
	}
}

func (k *keeper) put(ctx context.Context, api *session, id string, stored *upstreamDoc, c *sink.Change) error {
	b := subject(c)
	if stored != nil && !k.owns(stored) {
		return sink.Permanent(fmt.Errorf("the upstream %s exists without this sink's mark; delete it, or give the sink another owner", id))
	}
	if stored != nil && k.contested && k.hasOtherInput(stored) {
		return sink.Permanent(fmt.Errorf("the upstream %s is from another cluster whose source has the same name; rename one, or set takeOver", id))
	}
	policy := reach.Of(b)
	policy.Scheme = schemeOf(b, policy.Scheme)
	doc := &upstreamDoc{Name: conventionalName(b.BackendID), Labels: k.mark(c, stored), Nodes: endpointNodes(b), settings: settingsOf(policy)}
	if k.externalNames {
		doc.Nodes = append(doc.Nodes, externalNodes(b, policy)...)
	}
	var err error
	_, hasPolicy := reach.Attachment.Get(b.Attachments)
	if stored != nil && !hasPolicy && k.mayHidePolicy(stored) && !reflect.DeepEqual(stored.settings, doc.settings) {
		err = sink.Permanent(fmt.Errorf("the upstream %s keeps a policy that was written for another class; correct the class, or set takeOver", id))
	} else if !reflect.DeepEqual(stored, doc) {
		err = k.write(ctx, api, id, doc)
	}
	if sink.IsPermanent(err) && stored != nil {
		// Pods come and go while a policy is refused: they join the last one taken.
		if err := k.setNodes(ctx, api, id, stored, doc.Nodes); err != nil && !sink.IsPermanent(err) {
			return err
		}
	}
	if err == nil && hasPolicy && !k.externalNames && len(externalNodes(b, policy)) > 0 {
		return sink.Permanent(errExternal)
	}
	return err
}

// prune deletes an upstream. One that a route still uses loses its nodes
// meanwhile, since other pods will get their addresses.
func (k *keeper) prune(ctx context.Context, api *session, id string, stored *upstreamDoc) error {
	err := api.delete(ctx, id)
	if !errors.Is(err, errInUse) {
		k.remember(id, nil)
	} else if stored != nil {
		if err := k.setNodes(ctx, api, id, stored, nil); err != nil {
			return err
		}
	}
	return err
}

func (k *keeper) setNodes(ctx context.Context, api *session, id string, stored *upstreamDoc, nodes nodeList) error {
	if slices.Equal(stored.Nodes, nodes) {
		return nil
	}
	doc := *stored
	doc.Nodes = nodes
	return k.write(ctx, api, id, &doc)
}

func (k *keeper) write(ctx context.Context, api *session, id string, doc *upstreamDoc) error {
	err := api.write(ctx, http.MethodPut, id, doc)
	if err == nil {
		k.remember(id, doc)
	} else if !sink.IsPermanent(err) {
		k.remember(id, nil)
	}
	return err
}

func (k *keeper) remember(id string, doc *upstreamDoc) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if doc == nil {
		delete(k.stored, id)
	} else {
		k.stored[id] = doc
	}
}
