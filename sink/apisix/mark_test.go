package apisix_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink/apisix"
	"github.com/routefeed/routefeed/source"
)

// frozen returns upstreams as version 1 stores them, by id. Never edit the file.
func frozen(t *testing.T) map[string]string {
	data, err := os.ReadFile("testdata/v1.json")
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
	for id, text := range frozen(t) {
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
