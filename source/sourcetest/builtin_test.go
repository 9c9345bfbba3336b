package sourcetest_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
	"github.com/routefeed/routefeed/source/grpcroute"
	"github.com/routefeed/routefeed/source/httproute"
	"github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/manifest"
	"github.com/routefeed/routefeed/source/sourcetest"
)

func TestManifestSource(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for name, opts := range map[string][]manifest.Option{"once": nil, "watch": {manifest.WithWatch()}} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Run(t, func(t *testing.T) sourcetest.Subject {
				dir := t.TempDir()
				file := func(ing *networkingv1.Ingress) string { return filepath.Join(dir, ing.Name+".json") }
				return sourcetest.Subject{
					Source: manifest.New(append(opts, manifest.WithPaths(dir))...),
					Static: opts == nil,
					Put: func(ing *networkingv1.Ingress) error {
						data, err := json.Marshal(ing)
						return errors.Join(err, os.WriteFile(file(ing), data, 0o600))
					},
					Delete: func(ing *networkingv1.Ingress) error { return os.Remove(file(ing)) },
				}
			})
		})
	}
}

func TestBuiltInAdapters(t *testing.T) {
	sites, err := custom.FromPaths(
		source.Resource{Kind: source.Kind{Group: "example.com", Kind: "Site"}, Plural: "sites", Versions: []string{"v1"}},
		custom.Paths{
			When:  "{.spec.public}",
			Rules: []custom.RulePaths{{Each: "{.spec.apps}", Hosts: "{$.spec.domains}", Path: "{.mount}", Service: "{.name}", Port: "{.port} ?? 80"}},
			TLS:   []custom.TLSPaths{{Secret: "{.spec.certificate}", Hosts: "{.spec.domains}"}},
		})
	require.NoError(t, err)
	for file, adapter := range map[string]source.Adapter{
		"testdata/ingress.yaml":                       ingress.New(),
		"testdata/httproute.yaml":                     httproute.New(),
		"testdata/grpcroute.yaml":                     grpcroute.New(),
		"../../examples/custom-resources/milvus.yaml": custom.Milvus(),
		"../../examples/custom-resources/site.yaml":   sites,
	} {
		t.Run(adapter.Resource().Kind.Kind, func(t *testing.T) {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			sourcetest.RunAdapter(t, sourcetest.AdapterSubject{Adapter: adapter, Manifests: string(text)})
		})
	}
}
