package track

// First returns the least value under key, and subscribes to that alone.
func (r *Reader) First(spec *IndexSpec, key string) (any, bool) {
	b := r.bucket(spec, key)
	b.lead.subscribe(r.Subscriber)
	if b.first == nil {
		var first *cell
		for c := range b.members {
			if first == nil || spec.Compare(c.value, first.value) < 0 {
				first = c
			}
		}
		if b.first = first; first == nil {
			return nil, false
		}
	}
	return b.first.value, true
}

// rank is told of a member that is about to get a new value, or to leave.
func (b *bucket) rank(c *cell, next any, stays bool) {
	switch {
	case b.first == nil, b.first == c:
		b.first = nil
	case stays && b.index.spec.Compare(next, b.first.value) < 0:
		b.first = c
	default:
		return
	}
	b.lead.wake()
}
