package apisixtest

import (
	"maps"
	"slices"
	"strings"
)

// Get returns an upstream as JSON without its id and times, or "". With a path,
// it returns that member.
func (s *Server) Get(id string, path ...string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.upstreams[id]
	if e == nil {
		return ""
	}
	whole := maps.Clone(e.Value)
	for _, key := range []string{"id", "create_time", "update_time"} {
		delete(whole, key)
	}
	var value any = whole
	for _, key := range path {
		object, _ := value.(Object)
		if value = object[key]; value == nil {
			return ""
		}
	}
	return s.encode(value)
}

// IDs returns the ids of all upstreams, in order.
func (s *Server) IDs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.upstreams))
}

// Remove deletes an upstream, as another client would.
func (s *Server) Remove(id string) { s.locked(func() { delete(s.upstreams, id) }) }

// Wipe empties the server's etcd, which then lacks even the folder of upstreams.
func (s *Server) Wipe() {
	s.locked(func() {
		clear(s.upstreams)
		s.wiped = true
	})
}

// SetInUse says whether a route refers to an upstream.
func (s *Server) SetInUse(id string, inUse bool) { s.locked(func() { s.inUse[id] = inUse }) }

// SetKey changes the admin key.
func (s *Server) SetKey(key string) { s.locked(func() { s.key = key }) }

// SetHook replaces the hook, which may be nil.
func (s *Server) SetHook(hook Hook) { s.locked(func() { s.hook = hook }) }

// Requests returns all requests so far, failed ones too, each as its method and
// the id or the query.
func (s *Server) Requests() (requests []string) {
	s.locked(func() { requests = slices.Clone(s.requests) })
	return requests
}

// Writes returns the requests other than GET.
func (s *Server) Writes() []string {
	return slices.DeleteFunc(s.Requests(), func(r string) bool { return strings.HasPrefix(r, "GET ") })
}

// Lists counts the requests for the list.
func (s *Server) Lists() int {
	return len(slices.DeleteFunc(s.Requests(), func(r string) bool { return !strings.HasPrefix(r, "GET ") }))
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}
