package labeler_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/sink/labeler"
	"github.com/routefeed/routefeed/source/kube"
)

func TestASlipInTheRuleRemovesNoLabel(t *testing.T) {
	s := newScene(t)
	s.apply(environment("partners", "partner-access"), mapping("partners"))
	s.edit(frozen(t))
	start := func(slip func(*labeler.Rule)) {
		s.rule = labeler.Kyma()
		slip(&s.rule)
		s.StartFrom(kube.New(s.cluster.Config(), kube.WithReferenceNamespaces(s.ns)))
	}

	for message, slip := range map[string]func(*labeler.Rule){
		"does not serve environmentmapings":  func(r *labeler.Rule) { r.Mapping.Plural = "environmentmapings" },
		"in v1alpha9; check":                 func(r *labeler.Rule) { r.Resource.Versions = []string{"v1alpha9"} },
		"the preset kyma-applications":       func(r *labeler.Rule) { r.Mapping.Versions = []string{"v2"} },
		"does not serve applicationmappings": func(r *labeler.Rule) { *r = labeler.KymaApplications() },
	} {
		start(slip)
		writertest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, s.Status("labeler").Error, message) })
		s.Stop()
	}
	require.Empty(t, s.Writes())

	for _, c := range []struct {
		slip     func(*labeler.Rule)
		findings []string
	}{
		{func(r *labeler.Rule) { r.Value = "{.spec.acessLabel}" }, []string{"held: ", "has no value"}},
		{func(r *labeler.Rule) { r.Value = "{.metadata.name}" }, []string{"held: "}},
		{func(r *labeler.Rule) { r.Reference = "{.metadata.namespace}" }, []string{"held: ", "does not exist"}},
		{func(r *labeler.Rule) { r.Label = "acessLabel" }, []string{"held: "}},
	} {
		start(c.slip)
		s.Findings(c.findings...)
		s.Wrote()
		s.Stop()
	}

	t.Log("a rule that agrees adopts the label, and then follows its resource")
	start(func(r *labeler.Rule) { r.Value = "{.spec.accessLabel} ?? {.spec.other}" })
	s.wroteLabel("partner-access")
	s.Stop()
	s.apply(environment("partners", ""))
	s.Start()
	s.wroteLabel("")
}

func TestTheRuleInAMarkOfVersion1StillCounts(t *testing.T) {
	s := newScene(t)
	s.rule.Value = "{.spec.accessLabel} ?? {.spec.other}"
	s.apply(environment("partners", "partner-access"), mapping("partners"))
	s.edit(writertest.File(t, "testdata/namespace-v1-scope.yaml"))
	s.Start()
	s.Wrote()
	s.Stop()

	s.apply(environment("partners", "new"))
	s.Start()
	s.wroteLabel("new")
}
