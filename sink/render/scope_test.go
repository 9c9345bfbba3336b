package render_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/resolve/class"
	"github.com/routefeed/routefeed/sink/render"
	"github.com/routefeed/routefeed/source/custom"
	"github.com/routefeed/routefeed/source/kube"
)

const held = "held: Ingress "

func TestASlipInTheSettingsDeletesNothing(t *testing.T) {
	s := newScene(t)
	s.edit(s.milvus(), "metadata: {labels: {team: a}}")
	s.StartWith(kube.WithSelector("team=a"))
	s.Wrote(post)
	s.Stop()
	holds := func(opts ...kube.Option) {
		t.Helper()
		s.StartWith(opts...)
		s.Findings(held)
		s.Wrote()
		s.Stop()
	}

	t.Log("the selector")
	holds(kube.WithSelector("tema=a"))

	t.Log("the classes")
	s.StartFrom(kube.New(s.cluster.Config(), kube.WithNamespaces(s.ns)), routefeed.Resolve(class.New(class.WithClasses("ngnix"))))
	s.Findings(held, "does not serve the ingress class")
	s.Wrote()
	s.Stop()

	t.Log("an adapter's paths")
	var err error
	s.adapter, err = custom.FromPaths(custom.MilvusResource, custom.Paths{Rules: []custom.RulePaths{{Each: "{.spec.hots[*]}", Service: "db", Port: "grpc"}}})
	require.NoError(t, err)
	holds()
	s.adapter = custom.Milvus()

	t.Log("it was meant")
	s.options = []render.Option{render.WithTakeOver()}
	s.StartWith(kube.WithSelector("team=b"))
	s.Wrote(remove)
	s.Stop()

	t.Log("a mark of version 1 is held too, until its object is deleted")
	s.options = nil
	s.cluster.ApplyIn(t, s.ns, s.frozen())
	s.StartWith(kube.WithSelector("tema=a"))
	s.Findings(held)
	s.Wrote()
	s.delete(s.milvus())
	s.Wrote(remove)
}

func TestRenderersThatSelectOneObjectComeToRest(t *testing.T) {
	s := newScene(t)
	for _, c := range []struct {
		selector string
		writes   []string
	}{{"!a", []string{post}}, {"!b", []string{patch}}, {"!a", nil}, {"!b", nil}, {"", nil}} {
		s.StartWith(kube.WithSelector(c.selector))
		s.Wrote(c.writes...)
		s.Stop()
	}
}

func TestARendererThatIsUndoneSaysSo(t *testing.T) {
	s := running(t)
	ing := s.ingress()
	writertest.Eventually(t, func(c *assert.CollectT) {
		if err := s.cluster.Client.Delete(t.Context(), ing); !apierrors.IsNotFound(err) {
			require.NoError(c, err)
		}
		assert.Contains(c, s.Status("render").Error, "another writer keeps undoing this")
	})
}

func TestTheScopeInAMarkOfVersion1StillCounts(t *testing.T) {
	s := newScene(t)
	s.edit(s.milvus(), "metadata: {labels: {team: a}}")
	s.cluster.ApplyIn(t, s.ns, strings.ReplaceAll(writertest.File(t, "testdata/ingress-v1-scope.yaml"), "UID", string(s.milvus().GetUID())))
	start := func() {
		s.StartFrom(kube.New(s.cluster.Config(), kube.WithNamespaces(s.ns), kube.WithSelector("team=a")))
	}
	start()
	s.Wrote()
	s.Stop()

	s.edit(s.milvus(), "metadata: {labels: {team: b}}")
	start()
	s.Wrote(remove)
}
