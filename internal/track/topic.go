package track

// A Subscriber is woken when something that it has read changes.
type Subscriber interface {
	Subscriptions() *Subscriptions
	Wake()
}

// Subscriptions are the topics that one subscriber has read. Both sides know
// their place in the other's list, so leaving a topic costs the same however
// many others read it.
type Subscriptions struct{ list []subscription }

type subscription struct {
	topic *topic
	at    int // in topic.readers
}

type topic struct {
	readers []reader
	// owner is told when the last reader leaves. It may be nil.
	owner interface{ release() }
}

type reader struct {
	subscriber Subscriber
	at         int // in its Subscriptions
}

func (t *topic) subscribe(s Subscriber) {
	// Subscribers run one at a time, so a repeated read finds itself last.
	if n := len(t.readers); n > 0 && t.readers[n-1].subscriber == s {
		return
	}
	subs := s.Subscriptions()
	subs.list = append(subs.list, subscription{t, len(t.readers)})
	t.readers = append(t.readers, reader{s, len(subs.list) - 1})
}

func (t *topic) wake() {
	for _, r := range t.readers {
		r.subscriber.Wake()
	}
}

// Clear ends all subscriptions.
func (s *Subscriptions) Clear() {
	for i := range s.list {
		t, at := s.list[i].topic, s.list[i].at
		last := len(t.readers) - 1
		moved := t.readers[last]
		t.readers[at], t.readers[last] = moved, reader{}
		t.readers = t.readers[:last]
		moved.subscriber.Subscriptions().list[moved.at].at = at
		if last == 0 && t.owner != nil {
			t.owner.release()
		}
	}
	clear(s.list)
	s.list = s.list[:0]
}
