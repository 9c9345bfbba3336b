package memory

// Routes that differ only in their conditions share a list, and so do the
// regular expressions of a host. To walk it for each change would make a batch
// that changes them all quadratic.
const (
	crowdLength  = 16 // the length from which a list is a crowd
	crowdChanges = 8  // the changes that an epoch has before that pays
)

// A crowd stands in for a long list until the epoch ends.
type crowd struct {
	byID  map[string]*node
	added []*node // not in the list yet
	swept bool
}

// crowdAt returns the crowd of a tag, or nil if its list is cheap to walk.
func (w *writer) crowdAt(tag uint32) *crowd {
	if w.epoch == 0 || w.changes < crowdChanges {
		return nil
	}
	if c := w.crowds[tag]; c != nil {
		return c
	}
	n := w.index.list(tag)
	for range crowdLength {
		if n == nil {
			return nil
		}
		n = n.next.Load()
	}
	c := &crowd{byID: map[string]*node{}}
	for n := w.index.list(tag); n != nil; n = n.next.Load() {
		if !n.kind.isFence() && n.visibleIn(w.epoch) {
			c.byID[n.route.ItemID()] = n
		}
	}
	if w.crowds == nil {
		w.crowds = map[uint32]*crowd{}
	}
	w.crowds[tag] = c
	return c
}
