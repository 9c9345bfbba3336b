package labeler_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/sink/labeler"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kube"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.NoCRDs)) }

const (
	patch   = "PATCH"
	markKey = "routefeed/labeler-v1.default"
	header  = "apiVersion: applicationconnector.kyma-project.io/v1alpha1"
)

const crds = "../../examples/crds/kyma.yaml"

// A scene is a namespace, and a stopped labeler for it.
type scene struct {
	*writertest.Process
	t       *testing.T
	cluster *testcluster.Cluster
	ns      string
	rule    labeler.Rule
	options []labeler.Option
}

func newScene(t *testing.T) *scene {
	cluster := writertest.WithCRDs(t, crds)
	s := &scene{t: t, cluster: cluster, ns: cluster.Namespace(t), rule: labeler.Kyma()}
	s.Process = writertest.New(t, cluster, func(config *rest.Config) []routefeed.Option {
		l, err := labeler.New(config, s.rule, append(s.options, labeler.WithNamespaces(s.ns))...)
		require.NoError(t, err)
		return []routefeed.Option{routefeed.Bare(), routefeed.To(l)}
	}, kube.WithReferenceNamespaces(s.ns))
	return s
}

func mapping(name string) string {
	return fmt.Sprintf("%s\nkind: EnvironmentMapping\nmetadata: {name: %s}", header, name)
}

func environment(name, label string) string {
	return fmt.Sprintf("%s\nkind: RemoteEnvironment\nmetadata: {name: %s}\nspec: {accessLabel: %q}", header, name, label)
}

func (s *scene) apply(manifests ...string) {
	s.t.Helper()
	for _, manifest := range manifests {
		s.cluster.ApplyIn(s.t, s.ns, manifest)
		s.t.Cleanup(func() { s.delete(manifest) })
	}
}

func (s *scene) delete(manifest string) { s.cluster.DeleteIn(s.t, s.ns, manifest) }

func (s *scene) namespace() *corev1.Namespace {
	ns := testcluster.Get[corev1.Namespace](s.t, s.cluster, "", s.ns)
	delete(ns.Labels, corev1.LabelMetadataName)
	return ns
}

func (s *scene) edit(patch string) { writertest.Edit(s.t, s.cluster, s.namespace(), patch) }

// patchedTo is wroteLabel, and waits for the feed to see the outcome. Its next
// write would otherwise conflict, and be repeated.
func (s *scene) patchedTo(value string) {
	s.t.Helper()
	s.wroteLabel(value)
	s.SawOrigin(func(o *source.Origin) bool { return o.Name == s.ns && o.Labels.Get(s.rule.Label) == value })
}

// wroteLabel waits for one write, after which the label has that value. For ""
// neither it nor the mark may be left.
func (s *scene) wroteLabel(value string) {
	s.t.Helper()
	s.Wrote(patch)
	ns := s.namespace()
	got, labeled := ns.Labels[s.rule.Label]
	_, marked := ns.Annotations[markKey]
	require.Equal(s.t, value, got)
	require.Equal(s.t, value != "", labeled, "labeled")
	require.Equal(s.t, value != "", marked, "marked")
}
