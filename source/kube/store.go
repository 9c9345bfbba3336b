package kube

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/routefeed/routefeed/internal/kube/kubeclient"
	"github.com/routefeed/routefeed/source"
)

// pageSize is how many objects of a list are fetched, and held, at a time.
const pageSize = 500

// A store forwards one watcher's objects to the feed. It remembers only enough
// to tell from a later list what has changed.
type store struct {
	kind     source.Kind
	send     func(...source.Event)
	selector labels.Selector // marks what it does not match as unselected

	version string // the API version that objects arrive in
	repeat  bool   // whether the next list puts unchanged objects too
	synced  bool   // whether a list has ever been committed
	known   map[types.NamespacedName]revision
	list    listing
}

type revision struct {
	uid             types.UID
	resourceVersion string
}

// A listing is a list in progress.
type listing struct {
	seen map[types.NamespacedName]revision
	// early may be sent page by page, because no sink can see it yet or because
	// it changes nothing. held must be one step, or a route that has moved to
	// another object would show a gap.
	early, held []source.Event
}

func newStore(kind source.Kind, send func(...source.Event)) *store {
	return &store{kind: kind, send: send, selector: labels.Everything(), known: map[types.NamespacedName]revision{}}
}

func identify(obj source.Object) (types.NamespacedName, revision) {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}, revision{obj.GetUID(), obj.GetResourceVersion()}
}

func (s *store) put(obj source.Object) {
	key, rev := identify(obj)
	events := s.appendPut(nil, obj)
	s.known[key] = rev
	s.send(events...)
}

func (s *store) delete(obj source.Object) {
	key, _ := identify(obj)
	delete(s.known, key)
	s.send(source.Delete(s.kind, key.Namespace, key.Name))
}

// begin starts a list in an API version, and drops any unfinished one.
func (s *store) begin(version string) {
	if !s.synced {
		for key := range s.list.seen {
			s.known[key] = revision{} // the feed may have it or not
		}
	}
	s.repeat = s.repeat || version != s.version
	s.version = version
	s.list = listing{seen: make(map[types.NamespacedName]revision, len(s.known))}
}

// stage adds an object to the list in progress.
func (s *store) stage(obj source.Object) {
	key, rev := identify(obj)
	s.list.seen[key] = rev
	switch changed := s.known[key] != rev; {
	case changed && s.synced:
		s.list.held = s.appendPut(s.list.held, obj)
	case changed || s.repeat:
		s.list.early = s.appendPut(s.list.early, obj)
	}
	if len(s.list.early) >= pageSize {
		s.send(s.list.early...)
		s.list.early = nil
	}
}

// keepStaged takes all other objects out of the list in progress.
func (s *store) keepStaged(alive map[types.NamespacedName]bool) {
	for key, rev := range s.list.seen {
		if !alive[key] {
			delete(s.list.seen, key)
			s.known[key] = rev // so that commit deletes it
		}
	}
}

// commit ends the list in progress. What it did not hold has been deleted.
func (s *store) commit() {
	events := s.list.early
	events = append(events, s.list.held...)
	for key := range s.known {
		if _, ok := s.list.seen[key]; !ok {
			events = append(events, source.Delete(s.kind, key.Namespace, key.Name))
		}
	}
	s.known, s.list = s.list.seen, listing{}
	s.synced, s.repeat = true, false
	if len(events) > 0 {
		s.send(events...)
	}
}

// empty reports whether the feed has none of the store's objects.
func (s *store) empty() bool { return len(s.known) == 0 && len(s.list.seen) == 0 }

func (s *store) appendPut(events []source.Event, obj source.Object) []source.Event {
	key, rev := identify(obj)
	if old := s.known[key].uid; old != "" && old != rev.uid {
		// A new object under an old name inherits nothing.
		events = append(events, source.Delete(s.kind, key.Namespace, key.Name))
	}
	event := source.Put(s.kind, obj)
	if bad, ok := obj.(*kubeclient.Unreadable); ok {
		event = source.Unreadable(s.kind, key.Namespace, key.Name, source.Finding{
			Code: source.CodeInvalid, Severity: source.Error,
			Message: "the object cannot be read, correct it or update its CRD: " + bad.Err.Error(),
		})
	}
	event.Version = s.version
	event.Unselected = !s.selector.Matches(labels.Set(obj.GetLabels()))
	return append(events, event)
}
