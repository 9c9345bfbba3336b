package extending

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/sourcetest"
)

// A poller reads Ingresses from somewhere that cannot be watched, such as a database.
type poller struct {
	list  func(context.Context) ([]*networkingv1.Ingress, error)
	every time.Duration
}

func (p *poller) Run(ctx context.Context, s *source.Stream) error {
	var known map[types.NamespacedName]bool
	for {
		all, err := p.list(ctx)
		if err != nil {
			return err // the feed keeps what it has, and calls Run again
		}
		var events []source.Event
		seen := map[types.NamespacedName]bool{}
		for _, ing := range all {
			seen[types.NamespacedName{Namespace: ing.Namespace, Name: ing.Name}] = true
			events = append(events, source.Put(kinds.Ingress.Kind, ing))
		}
		for id := range known {
			if !seen[id] {
				events = append(events, source.Delete(kinds.Ingress.Kind, id.Namespace, id.Name))
			}
		}
		known = seen
		s.Send(append(events, source.Complete(source.Kind{}))...) // all other kinds are empty
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(p.every):
		}
	}
}

func TestPoller(t *testing.T) {
	sourcetest.Run(t, func(*testing.T) sourcetest.Subject {
		db := newDatabase()
		return sourcetest.Subject{
			Source: &poller{list: db.list, every: 10 * time.Millisecond},
			Put:    db.put, Delete: db.delete, SetDown: db.down.Store,
		}
	})
}

type database struct {
	mu   sync.Mutex
	rows map[string]*networkingv1.Ingress
	down atomic.Bool
}

func newDatabase() *database { return &database{rows: map[string]*networkingv1.Ingress{}} }

func (db *database) list(context.Context) ([]*networkingv1.Ingress, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.down.Load() {
		return nil, errors.New("the database is down")
	}
	return slices.Collect(maps.Values(db.rows)), nil
}

func (db *database) put(ing *networkingv1.Ingress) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.rows[ing.Name] = ing
	return nil
}

func (db *database) delete(ing *networkingv1.Ingress) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	delete(db.rows, ing.Name)
	return nil
}
