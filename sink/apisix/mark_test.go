package apisix_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/sink/apisix"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

// frozen returns upstreams as version 1 stores them, by id. Never edit the file.
func frozen(t *testing.T, file string) map[string]string {
	data, err := os.ReadFile("testdata/" + file)
	require.NoError(t, err)
	var raw map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(data, &raw))
	upstreams := map[string]string{}
	for id, text := range raw {
		upstreams[id] = string(text)
	}
	return upstreams
}

func TestMarksOfVersion1StillCount(t *testing.T) {
	r := start(t)
	for id, text := range frozen(t, "v1.json") {
		r.Put(id, text)
	}
	tuner := r.with(apisix.WithPolicyOnly())
	assert.Empty(t, r.sync(backend("cart", 1), backend("a-service-with-a-name-that-is-too-long-for-an-id", 1)).Failed)
	assert.Empty(t, tuner.sync(grpc(backend("cart"))).Failed)
	assert.Empty(t, r.Writes())

	r.sync()
	tuner.sync()
	assert.Equal(t, []string{"tuned"}, r.IDs())
	assert.Equal(t, "{}", r.Get("tuned", "labels"))
}

func TestScopesInMarksOfVersion1StillCount(t *testing.T) {
	r := start(t)
	tuner, scope := r.with(apisix.WithPolicyOnly()), east.With(upstream.LimitClass, "apisix")
	for id, text := range frozen(t, "v1-scope.json") {
		r.Put(id, text)
	}
	sync := func(r *rig, scope source.Scope, backends ...*source.Backend) {
		b := batch(true, backends...)
		b.Whole, b.Scopes = true, map[string]source.Scope{"test": scope}
		for i, backend := range backends {
			b.Changes[i].Origin = &source.Origin{Ref: source.Ref{Source: "test"}, UID: "uid-" + backend.Name}
		}
		assert.Empty(t, r.apply(b).Failed)
	}
	sync(r, scope, backend("cart", 1))
	sync(tuner, scope, withPolicy(backend("till"), reach.Policy{Retries: new(2)}))
	sync(r.with(), source.Scope{Input: "west.test"})
	sync(r.with(apisix.WithPolicyOnly()), east.With(upstream.LimitClass, "apisx"))
	assert.Empty(t, r.Writes())

	sync(r, scope)
	sync(tuner, scope)
	assert.Equal(t, []string{"tuned"}, r.IDs())
	assert.Equal(t, "9", r.Get("tuned", "retries"), "what it had before the policy")
}

func TestIDsDoNotCollide(t *testing.T) {
	long := strings.Repeat("a", 62)
	parts := []string{"a", "a_a", "a a", "a-a", "80", "a_80", "é", long + "x", long + "y"}
	s := start(t).sink
	seen := map[string]source.BackendID{}
	for _, from := range parts {
		for _, namespace := range parts {
			for _, name := range parts {
				for _, subset := range append(parts, "") {
					for _, port := range []int32{0, 80} {
						backend := source.BackendID{Source: from, Namespace: namespace, Name: name, Port: port, Subset: subset}
						id := s.ID(backend)
						if other, taken := seen[id]; taken || !validID.MatchString(id) {
							t.Fatalf("%q is invalid, or the id of both %+v and %+v", id, backend, other)
						}
						seen[id] = backend
					}
				}
			}
		}
	}
}

var validID = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,64}$`)
