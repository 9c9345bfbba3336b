package kustomize_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/source/manifest/kustomize"
)

func TestNothingIsFetched(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	const step = "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: 'URL/a.yaml'}"
	render := func(kustomization string) ([]byte, error) {
		folder := t.TempDir()
		for name, text := range map[string]string{
			"kustomization.yaml": kustomization, "step.yaml": step,
			"map.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {path: 'URL'}}",
		} {
			require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(strings.ReplaceAll(text, "URL", server.URL)), 0o600))
		}
		return kustomize.Render(folder)
	}
	for _, kustomization := range []string{
		"resources: [URL/a.yaml]",
		"components: ['URL/team/repo//base?ref=v1']",
		"patches: [{path: URL/a.yaml}]",
		"configMapGenerator: [{name: a, files: [key=URL/a]}]",
		"transformers: [step.yaml]",
		`transformers: ["` + step + `"]`,
	} {
		_, err := render(kustomization)
		assert.ErrorContains(t, err, "no network is used", kustomization)
	}
	text, err := render("{namespace: shop, resources: [map.yaml]}")
	require.NoError(t, err)
	assert.Contains(t, string(text), "namespace: shop")
	assert.Zero(t, requests.Load())
}
