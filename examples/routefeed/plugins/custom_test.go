package plugins_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

func TestTheCustomExampleHasRoutes(t *testing.T) {
	options, err := plugins.Registry().Load("../../configs/custom.yaml", routefeed.Env{})
	require.NoError(t, err)
	table := memory.New()
	feedtest.Run(t, append(options, routefeed.To(table))...)
	for path, want := range map[string]string{"/": "blog-pages", "/comments/1": "blog-comments"} {
		targets, err := table.Get("news.example.com", path)
		require.NoError(t, err)
		assert.Equal(t, []string{want}, targets)
	}
}

func TestMistakesAboutCustomKindsHaveLines(t *testing.T) {
	_, err := plugins.Registry().Parse("c.yaml", []byte(`version: 1
sources: [{type: kube}]
adapters:
  - type: custom
    config:
      resource: {apiVersion: a/b/c, plural: Sites}
      rules: [{hosts: .spec.hosts, service: web}]
  - {type: milvus, config: {defaultClass: No}}
sinks:
  - {type: render}
  - {type: render, name: b, config: {preset: other}}
  - {type: labeler, config: {preset: kyma, label: no label}}
  - {type: labeler, name: c, config: {label: a}}
`), routefeed.Env{DryRun: true})
	require.Error(t, err)
	for _, want := range []string{
		`:6: .*resource.apiVersion: `, `:6: .*resource.kind: `, `:6: .*resource.plural: `,
		`:7: .*rules\[0\].hosts: .*put it in braces`, `:7: .*rules\[0\].port: `, `:8: .*defaultClass: `,
		`:10: .*resources: `, `:11: .*preset: `, `:12: .*label: `, `:13: .*mapping.kind: `,
	} {
		assert.Regexp(t, want, err.Error())
	}
}

func TestLabelerKeysOverrideThePreset(t *testing.T) {
	options, err := plugins.Registry().Parse("c.yaml", []byte(`version: 1
sources: [{type: kube, config: {referenceNamespaces: [shop]}}]
sinks:
  - type: labeler
    config: {preset: kyma, mapping: {apiVersion: remoteenvironment.kyma.cx/v1alpha1}}
`), routefeed.Env{DryRun: true})
	require.NoError(t, err)
	feed, err := routefeed.New(options...)
	require.NoError(t, err)
	assert.ElementsMatch(t, []source.Permission{
		{Group: "applicationconnector.kyma-project.io", Resource: "remoteenvironments", Verbs: []string{"get"}},
		{Group: "remoteenvironment.kyma.cx", Resource: "environmentmappings", Verbs: []string{"get"}, Namespace: "shop"},
		{Resource: "namespaces", Verbs: []string{"patch"}, Name: "shop"},
	}, feed.Permissions())
}
