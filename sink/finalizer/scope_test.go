package finalizer_test

import (
	"strings"
	"testing"

	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/sink/finalizer"
	"github.com/routefeed/routefeed/source/kube"
)

func TestASlipInTheSelectorReleasesNothing(t *testing.T) {
	r := newRig(t)
	r.apply(ingress("a", "") + ingress("b", ""))
	r.start()
	r.Wrote("PATCH", "PATCH")
	r.Stop()

	r.StartWith(kube.WithSelector("skip"))
	r.Findings("held: Ingress "+r.namespace+"/a", "held: Ingress "+r.namespace+"/b")
	r.Wrote()
	r.delete("a")
	r.has("a", gone)
	r.has("b", ours)
	r.Stop()

	r.options = []finalizer.Option{finalizer.WithTakeOver()}
	r.StartWith(kube.WithSelector("skip"))
	r.has("b")
}

func TestTheScopeOfVersion1StillCounts(t *testing.T) {
	r := newRig(t)
	// Without its scope, an object that has left the selector would be held.
	r.apply(strings.Replace(writertest.File(t, "testdata/v1-scope.yaml"), "metadata:", "metadata:\n  labels: {skip: now}", 1))
	r.has("frozen", ours)
	r.start()
	r.has("frozen")
}
