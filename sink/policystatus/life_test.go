package policystatus_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/apisixtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/apisix"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
)

func refuseEWMA(_, _ string, body []byte) (int, string) {
	if bytes.Contains(body, []byte("ewma")) {
		return http.StatusBadRequest, "no ewma here"
	}
	return 0, ""
}

func (r *rig) id(subset string) string {
	s, err := apisix.New(r.apisix.URL, apisix.KeyFromEnv("UNUSED"))
	require.NoError(r, err)
	return s.ID(source.BackendID{Source: "kube", Namespace: r.namespace, Name: "cart", Port: 80, Subset: subset})
}

func nodes(address string) string { return `[{"host":"` + address + `","port":8080,"weight":100}]` }

func TestLifeOfAPolicyAndItsUpstream(t *testing.T) {
	r := newRig(t)
	r.apisix.SetHook(refuseEWMA)
	id := r.id("")
	r.apply(policy(`{retries: 1}`))
	r.Start()

	t.Log("create")
	r.awaitCondition(false, "Service "+r.namespace+"/cart does not exist")
	r.apply(slice("10.0.0.1"))
	r.apply(service)
	r.awaitCondition(true, "in effect")
	assert.Equal(t, "1", r.apisix.Get(id, "retries"), "the condition follows the write")
	assert.ElementsMatch(t, []string{"Warning ResourceSyncAborted ApisixUpstream/cart x1", "Normal ResourcesSynced ApisixUpstream/cart x1"}, r.events(t))
	r.awaitUpstream(nodes("10.0.0.1"), id, "nodes")

	t.Log("change")
	toCluster, toAPISIX := r.writesOf(func() {
		r.apply(slice("10.0.0.2"))
		r.awaitUpstream(nodes("10.0.0.2"), id, "nodes")
	})
	assert.Empty(t, toCluster)
	assert.Equal(t, []string{"PUT " + id}, toAPISIX)
	r.apply(policy(`{retries: 2, subsets: [{name: v1, labels: {version: v1}}]}`))
	r.awaitCondition(true, "in effect")
	assert.Equal(t, "2", r.apisix.Get(id, "retries"))
	assert.Equal(t, "[]", r.apisix.Get(r.id("v1"), "nodes"))
	r.apply(`{apiVersion: v1, kind: Pod, metadata: {name: one, labels: {version: v1}}, spec: {containers: [{name: a, image: a}]}}`)
	r.awaitUpstream(nodes("10.0.0.2"), r.id("v1"), "nodes")

	t.Log("break the spec")
	r.apply(policy(`{retries: many, scheme: https, sheme: x}`))
	r.awaitCondition(false, "spec.retries: ")
	r.awaitCondition(false, "warning: spec.sheme: ")
	r.awaitUpstream(`"https"`, id, "scheme")

	t.Log("have APISIX refuse")
	r.apply(policy(`{loadbalancer: {type: ewma}}`))
	r.awaitCondition(false, "sink apisix: write the upstream "+id+": APISIX answered 400 Bad Request: no ewma here")
	toCluster, _ = r.writesOf(func() {
		r.apply(slice("10.0.0.3"))
		r.awaitUpstream(nodes("10.0.0.3"), id, "nodes")
		r.restart()
	})
	assert.Empty(t, toCluster)

	t.Log("mend")
	r.apisix.SetHook(nil)
	r.awaitCondition(true, "in effect")
	assert.Equal(t, `"ewma"`, r.apisix.Get(id, "type"))

	t.Log("lose APISIX")
	r.apisix.SetKey("rotated")
	r.awaitCondition(false, "401")
	toCluster, _ = r.writesOf(func() {})
	assert.Empty(t, toCluster)
	r.apisix.SetKey(apisixtest.Key)
	r.awaitCondition(true, "in effect")

	t.Log("restart")
	toCluster, toAPISIX = r.writesOf(r.restart)
	assert.Empty(t, toCluster)
	assert.Empty(t, toAPISIX)

	t.Log("delete")
	r.delete(policy(`{}`))
	r.awaitUpstream(`"roundrobin"`, id, "type")
	assert.Equal(t, nodes("10.0.0.3"), r.apisix.Get(id, "nodes"))
	r.Stop()
	r.delete(service)
	r.apisix.SetInUse(id, true)
	r.Start()
	r.awaitUpstream("[]", id, "nodes")
	r.apisix.SetInUse(id, false)
	writertest.Eventually(t, func(t *assert.CollectT) { assert.Empty(t, r.apisix.IDs()) })
}

func TestLifeWithPolicyOnly(t *testing.T) {
	r := newRig(t, apisix.WithPolicyOnly())
	r.apisix.SetHook(refuseEWMA)
	theirs := `{"hash_on":"vars","labels":{"by":"them"},"name":"` + r.namespace + `_cart_80","nodes":{"10.9.9.9:80":1},"pass_host":"pass","scheme":"http","type":"roundrobin"}`
	r.apisix.Put("1", theirs)
	r.apply(service)
	r.apply(policy(`{scheme: grpc}`))
	r.Start()
	r.awaitCondition(true, "in effect")
	assert.Equal(t, `"grpc"`, r.apisix.Get("1", "scheme"))

	r.apply(policy(`{loadbalancer: {type: ewma}}`))
	r.awaitCondition(false, "no ewma here")
	r.apply(policy(`{retries: 4}`))
	r.awaitCondition(true, "in effect")
	r.apisix.Put("1", theirs)
	r.awaitUpstream("4", "1", "retries")

	toCluster, toAPISIX := r.writesOf(func() {
		r.apply(slice("10.0.0.1"))
		r.restart()
	})
	assert.Empty(t, toCluster)
	assert.Empty(t, toAPISIX)

	r.Stop()
	r.delete(policy(`{}`))
	r.Start()
	r.awaitUpstream(theirs, "1")
	assert.Equal(t, []string{"1"}, r.apisix.IDs())
}

func TestOthersConditionsStayAndOursIsRepaired(t *testing.T) {
	r := newRig(t)
	r.apply(service)
	r.apply(policy(`{}`))
	r.Start()
	r.awaitCondition(true, "in effect")
	obj, _ := r.policy(t)
	require.NoError(t, r.cluster.Client.Patch(t.Context(), obj,
		`{"status": {"conditions": [{"type": "Theirs", "status": "True"}]}}`, testcluster.Status))
	r.awaitCondition(true, "in effect")
	_, conditions := r.policy(t)
	assert.Equal(t, "Theirs", conditions[0].Type)
	assert.Equal(t, []string{"Normal ResourcesSynced ApisixUpstream/cart x1"}, r.events(t))
}

func TestARefusalOfExternalNodesShows(t *testing.T) {
	r := newRig(t)
	r.apply(policy(`{externalNodes: [{type: Domain, name: a.example}]}`))
	r.Start()
	r.awaitCondition(false, "turn on externalNames")
	r.options = []apisix.Option{apisix.WithExternalNames()}
	r.restart()
	r.awaitCondition(true, "in effect")
}

// A failingSink is remote, takes no backends, and never syncs.
type failingSink struct{}

func (failingSink) Needs() sink.Needs                        { return sink.Needs{Remote: true} }
func (failingSink) Apply(context.Context, *sink.Batch) error { return errors.New("down") }

func TestOtherSinksAndFilesDoNotCount(t *testing.T) {
	r := newRig(t)
	file := strings.Replace(policy(`{retries: -1}`), "name: cart", "name: cart, generation: 1, namespace: "+r.namespace, 1)
	r.extra = []routefeed.Option{routefeed.To(failingSink{}, routefeed.Named("down")), routefeed.From(manifest.New(manifest.WithReader("a.yaml", strings.NewReader(file))))}
	r.apply(service)
	r.apply(policy(`{}`))
	r.Start()
	r.awaitCondition(true, "in effect")
	r.rest()
	assert.Equal(t, []string{"Normal ResourcesSynced ApisixUpstream/cart x1"}, r.events(t))
}

func TestAnEventThatFailsIsSentLater(t *testing.T) {
	r := newRig(t)
	grant := r.Withhold("create")
	r.apply(service)
	r.apply(policy(`{}`))
	r.Start()
	r.awaitCondition(true, "in effect")
	assert.Empty(t, r.events(t))
	grant()
	writertest.Eventually(t, func(t *assert.CollectT) { assert.Len(t, r.events(t), 1) })
}
