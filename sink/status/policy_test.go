package status_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/resolve/policies"
	"github.com/routefeed/routefeed/sink/status"
	"github.com/routefeed/routefeed/source"
)

type lock struct {
	Key string `json:"key"`
}

func (lock) String() string { return "a lock" }

const lockCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: locks.example.com},
 spec: {group: example.com, scope: Namespaced, names: {kind: Lock, plural: locks}, versions: [{name: v1, served: true, storage: true,
  subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func TestAnExtensionRefResolvesOnceAPluginReadsIt(t *testing.T) {
	file := filepath.Join(t.TempDir(), "crd.yaml")
	require.NoError(t, os.WriteFile(file, []byte(lockCRD), 0o600))
	writertest.WithCRDs(t, file)
	w := newWorld(t)
	locks := source.Resource{Kind: source.Kind{Group: "example.com", Kind: "Lock"}, Plural: "locks", Versions: []string{"v1"}}
	awaitLock := func(reason string) {
		w.eventually(func(c *assert.CollectT) {
			obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Lock"}}
			require.NoError(c, w.cluster.Client.Get(t.Context(), w.ns, "staff", obj))
			assert.Regexp(c, "ancestorRef.*name:edge.*reason:"+reason, obj.Object["status"])
		})
	}
	w.apply(gateway("edge", "$NS"), object("example.com/v1", "Lock", "staff", "key: a"), gatewayAPI("HTTPRoute", "shop",
		"parentRefs: [{name: edge}], rules: [{filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Lock, name: staff}}]}]"))

	unaware := w.start(setup{})
	w.awaitParents("shop", "edge: Accepted=True ResolvedRefs=False/InvalidKind")
	unaware.stop()

	w.start(setup{status: []status.Option{status.WithPolicies(locks)},
		feed: []routefeed.Option{routefeed.Resolve(policies.Of("lock", locks, source.NewGuard[lock]("example.com/lock", source.PhaseLogin)))}})
	w.awaitParents("shop", "edge: "+fine)
	awaitLock("Accepted")

	w.apply(object("example.com/v1", "Lock", "staff", "kye: a"))
	w.awaitParents("shop", "edge: Accepted=True ResolvedRefs=False/InvalidKind")
	awaitLock("Invalid")
}
