package labeler_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/sink/labeler"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func frozen(t *testing.T) string { return writertest.File(t, "testdata/namespace-v1.yaml") }

func TestLife(t *testing.T) {
	s := newScene(t)
	s.Start()

	t.Log("the mapping comes before its resource")
	s.apply(mapping("partners"))
	s.Findings("RemoteEnvironment partners does not exist")
	s.Wrote()
	s.apply(environment("partners", "partner-access"))
	s.patchedTo("partner-access")
	s.Findings()
	s.Claims()
	var want corev1.Namespace
	require.NoError(t, yaml.UnmarshalStrict([]byte(frozen(t)), &want))
	assert.Equal(t, want.Labels, s.namespace().Labels)
	assert.Equal(t, want.Annotations, s.namespace().Annotations)

	t.Log("rest")
	s.edit("metadata: {labels: {theirs: a}, annotations: {seen: theirs}}")
	s.Saw("theirs")
	s.Wrote()

	t.Log("change and drift")
	s.apply(environment("partners", "new"))
	s.patchedTo("new")
	s.edit("metadata: {labels: {accessLabel: other}}")
	s.patchedTo("new")
	s.edit("metadata: {labels: {accessLabel: null}}")
	s.patchedTo("new")

	t.Log("break and mend")
	for value, finding := range map[string]string{"not valid": `spec.accessLabel: "not valid" is no label value`, "": "has no value"} {
		s.apply(environment("partners", value))
		s.patchedTo("")
		s.Findings(finding)
		s.apply(environment("partners", "mended"))
		s.patchedTo("mended")
		s.Findings()
	}

	t.Log("restart")
	s.Stop()
	s.Start()
	s.Wrote()

	t.Log("rivals: the label goes only with the last")
	s.apply(environment("rival", "second"), mapping("rival"))
	s.Findings(`EnvironmentMapping partners comes first by age and name, and sets the label accessLabel to "mended"`)
	s.delete(mapping("rival"))
	s.Findings()
	s.apply(mapping("rival"))
	s.Findings("comes first")
	s.Wrote()
	s.delete(mapping("partners"))
	s.patchedTo("second")
	s.delete(mapping("rival"))
	s.patchedTo("")
	assert.Equal(t, map[string]string{"theirs": "a"}, s.namespace().Labels)
	assert.Equal(t, map[string]string{"seen": "theirs"}, s.namespace().Annotations)
}

func TestCatchesUpAfterARestart(t *testing.T) {
	s := newScene(t)
	for _, c := range []struct {
		name     string
		whileOff func()
		want     string
	}{
		{"mapping deleted", func() { s.delete(mapping("partners")) }, ""},
		{"resource deleted", func() { s.delete(environment("partners", "")) }, ""},
		{"resource changed", func() { s.apply(environment("partners", "new")) }, "new"},
		{"another key", func() { s.rule.Label, s.options = "example.com/access", []labeler.Option{labeler.WithTakeOver()} }, "partner-access"},
	} {
		t.Log(c.name)
		s.apply(environment("partners", "partner-access"), mapping("partners"))
		s.edit(frozen(t))
		c.whileOff()
		s.Start()
		s.patchedTo(c.want)
		s.Stop()
	}
	assert.NotContains(t, s.namespace().Labels, "accessLabel")
}

func TestLeavesOthersLabelsAlone(t *testing.T) {
	s := newScene(t)
	s.apply(environment("partners", "ours"))
	for _, key := range []string{"example.com/note", "routefeed/labeler-v2.default", "routefeed/labeler-v1.other"} {
		s.edit(strings.ReplaceAll(frozen(t), markKey, key))
		s.Start()
		s.apply(mapping("partners"))
		s.Findings("is somebody else's")
		s.delete(mapping("partners"))
		s.Findings()
		s.Wrote()
		s.Stop()
	}

	t.Log("another labeler's mark holds the key even without the label")
	s.apply(mapping("partners"))
	s.edit("metadata: {labels: null}")
	s.Start()
	s.Findings("is somebody else's")
	s.Wrote()
	s.edit("metadata: {annotations: null}")
	s.patchedTo("ours")
}

func TestNeverActsOnTheFeedsWordAlone(t *testing.T) {
	s := newScene(t)
	s.apply(environment("partners", "partner-access"), mapping("partners"))
	s.edit(frozen(t))
	s.StartFrom(feedtest.NewSource(source.Put(kinds.Namespace.Kind, s.namespace())))
	writertest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, s.Status("labeler").Error, "has yet to see") })
	assert.Empty(t, s.Writes())

	s.delete(mapping("partners"))
	s.wroteLabel("")
}

func TestWritesOnlyAsTheLeader(t *testing.T) {
	s, follower := newScene(t), make(writertest.Follower)
	s.edit(frozen(t))
	s.StartFrom(feedtest.NewSource(source.Put(kinds.Namespace.Kind, s.namespace())), routefeed.WithElector(follower))
	assert.False(t, s.Status("labeler").Active)
	assert.Empty(t, s.Writes())
	close(follower)
	s.wroteLabel("")
}

func TestTheExampleLabelAdmitsRoutesToAGateway(t *testing.T) {
	cluster := writertest.WithCRDs(t, crds)
	cluster.InstallCRDs(t, testcluster.Standard, "gatewayclasses", "gateways", "httproutes")
	p := writertest.New(t, cluster, func(config *rest.Config) []routefeed.Option {
		l, err := labeler.New(config, labeler.Kyma(), labeler.WithOwner("example"))
		require.NoError(t, err)
		return []routefeed.Option{routefeed.To(l)}
	})
	served := func(want bool) {
		t.Helper()
		writertest.Eventually(t, func(c *assert.CollectT) {
			routes := p.Routes()
			require.Len(c, routes, 1)
			assert.Equal(c, want, routes[0].Unattached == "", routes[0].Unattached)
		})
	}
	example := func(file string) string { return writertest.File(t, "../../examples/labeler/"+file) }
	cluster.Apply(t, example("1-platform.yaml"))
	t.Cleanup(func() { cluster.Delete(t, environment("partners", "")) })
	cluster.Apply(t, example("2-team.yaml"))
	p.Start()
	served(false)
	cluster.Apply(t, example("3-mapping.yaml"))
	served(true)
	cluster.Delete(t, example("3-mapping.yaml"))
	served(false)
	p.Wrote(patch, patch)
}
