// Package apisixtest is a strict stand-in for the upstreams of APISIX's Admin
// API. It shares no code with the sink, and refuses what APISIX 3.18 refuses.
package apisixtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
)

// Key is the admin key that a new server takes.
const Key = "stand-in-admin-key"

const (
	collection = "/apisix/admin/upstreams"
	maxBody    = 3 << 19 // 1.5 MiB
)

// An Object is a JSON object.
type Object = map[string]any

// A Hook sees each authorised request first. With a status other than zero it
// answers in the server's place. It must not call the server.
type Hook func(method, id string, body []byte) (status int, message string)

// A Server is a running stand-in.
type Server struct {
	URL string

	t         testing.TB
	mu        sync.Mutex
	key       string
	hook      Hook
	upstreams map[string]*entry
	inUse     map[string]bool
	revision  int
	wiped     bool
	requests  []string
}

type entry struct {
	Key      string `json:"key"`
	Value    Object `json:"value"`
	Created  int    `json:"createdIndex"`
	Modified int    `json:"modifiedIndex"`
}

// Start runs an empty server on loopback until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{t: t, key: Key, upstreams: map[string]*entry{}, inUse: map[string]bool{}}
	mux := http.NewServeMux()
	mux.Handle("GET "+collection, s.handle(s.list))
	mux.Handle("PUT "+collection+"/{id}", s.handle(s.put))
	mux.Handle("PATCH "+collection+"/{id}", s.handle(s.patch))
	mux.Handle("DELETE "+collection+"/{id}", s.handle(s.delete))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) handle(answer func(*http.Request, []byte) (int, any)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, r.Method+" "+cmp.Or(r.PathValue("id"), r.URL.RawQuery))
		var status int
		var message string
		switch {
		case r.Header.Get("X-API-KEY") != s.key:
			status, message = http.StatusUnauthorized, "failed to check token"
		case err != nil:
			status, message = http.StatusBadRequest, "invalid request body"
		case s.hook != nil:
			status, message = s.hook(r.Method, r.PathValue("id"), body)
		}
		content := failure(message)
		if status == 0 {
			status, content = answer(r, body)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(content) // the client may have gone
	}
}

func failure(message string) any { return Object{"error_msg": message} }

func (s *Server) list(r *http.Request, _ []byte) (int, any) {
	all := slices.SortedFunc(maps.Values(s.upstreams), func(a, b *entry) int { return a.Created - b.Created })
	total := len(all)
	if s.wiped && total == 0 {
		return http.StatusNotFound, Object{"message": "Key not found"}
	}
	page, pageErr := strconv.Atoi(r.URL.Query().Get("page"))
	size, sizeErr := strconv.Atoi(r.URL.Query().Get("page_size"))
	if pageErr == nil && sizeErr == nil {
		if size < 10 || size > 500 {
			return http.StatusBadRequest, failure("page_size must be between 10 and 500")
		}
		from := min((max(page, 1)-1)*size, total)
		all = all[from:min(from+size, total)]
	}
	if len(all) == 0 {
		return http.StatusOK, Object{"total": total, "list": Object{}} // as Lua may write it
	}
	return http.StatusOK, Object{"total": total, "list": all}
}

func (s *Server) put(r *http.Request, body []byte) (int, any) {
	var value Object
	if err := json.Unmarshal(body, &value); err != nil || value == nil {
		return http.StatusBadRequest, failure("invalid request body")
	}
	if value["create_time"] != nil || value["update_time"] != nil {
		return http.StatusBadRequest, failure("the property is forbidden: create_time or update_time")
	}
	return s.store(r.PathValue("id"), value)
}

func (s *Server) patch(r *http.Request, body []byte) (int, any) {
	stored := s.upstreams[r.PathValue("id")]
	if stored == nil {
		return http.StatusNotFound, Object{"message": "Key not found"}
	}
	var value, patch Object
	if json.Unmarshal(body, &patch) != nil || hasStrayNull(stored.Value, patch) {
		return http.StatusBadRequest, failure("invalid configuration")
	}
	merged, err := jsonpatch.MergePatch([]byte(s.encode(stored.Value)), body)
	if err != nil || json.Unmarshal(merged, &value) != nil {
		return http.StatusBadRequest, failure("invalid configuration")
	}
	return s.store(r.PathValue("id"), value)
}

// hasStrayNull finds a null within an object that the patch adds. APISIX stores
// such an object as it is, and the null then fails the schema.
func hasStrayNull(stored, patch Object) bool {
	for key, value := range patch {
		inner, _ := value.(Object)
		storedInner, _ := stored[key].(Object)
		if value == nil && stored == nil || hasStrayNull(storedInner, inner) {
			return true
		}
	}
	return false
}

func (s *Server) store(id string, value Object) (int, any) {
	if given, ok := value["id"]; ok && fmt.Sprint(given) != id {
		return http.StatusBadRequest, failure("wrong upstream id")
	}
	value["id"] = id
	if err := checkUpstream(value); err != nil {
		return http.StatusBadRequest, failure("invalid configuration: " + err.Error())
	}
	s.revision++
	status, e := http.StatusOK, s.upstreams[id]
	if e == nil {
		status, e = http.StatusCreated, &entry{Key: "/apisix/upstreams/" + id, Created: s.revision}
	}
	value["create_time"], value["update_time"] = e.Created, s.revision
	e.Value, e.Modified, s.upstreams[id] = value, s.revision, e
	return status, Object{"key": e.Key, "value": value}
}

func (s *Server) delete(r *http.Request, _ []byte) (int, any) {
	id := r.PathValue("id")
	switch e := s.upstreams[id]; {
	case s.inUse[id] && r.URL.Query().Get("force") != "true":
		return http.StatusBadRequest, failure("can not delete this upstream, route [1] is still using it now")
	case e == nil:
		return http.StatusNotFound, Object{"message": "Key not found"}
	default:
		delete(s.upstreams, id)
		return http.StatusOK, Object{"deleted": "1", "key": e.Key}
	}
}

func (s *Server) encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		s.t.Error(err)
	}
	return string(data)
}

// Put stores an upstream, given as JSON, as another client would.
func (s *Server) Put(id, upstream string) {
	s.t.Helper()
	var value Object
	require.NoError(s.t, json.Unmarshal([]byte(upstream), &value))
	s.mu.Lock()
	defer s.mu.Unlock()
	status, answer := s.store(id, value)
	require.Less(s.t, status, http.StatusBadRequest, answer)
}
