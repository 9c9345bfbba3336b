package manifest

import (
	"context"
	"encoding/json"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.Experimental)) }

// defaultable leaves out what a server fills in.
const defaultable = `
--- {apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: YQ==, b: Yg==}, stringData: {b: plain}}
--- {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{name: a, port: 80}, {name: b, port: 81, targetPort: b}]}}
--- {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: a}, addressType: IPv4, ports: [{port: 80}], endpoints: [{addresses: [192.0.2.1]}]}
--- {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: a}, spec: {controller: a.test/a, parameters: {kind: A, name: a}}}
--- {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: bare}, spec: {}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: a}
spec:
  gatewayClassName: a
  addresses: [{value: 192.0.2.1}]
  allowedListeners: {}
  listeners:
  - {name: a, port: 80, protocol: HTTP, allowedRoutes: {kinds: [{kind: HTTPRoute}]}}
  - {name: b, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: a}]}}
  tls:
    backend: {clientCertificateRef: {name: a}}
    frontend: {default: {validation: {caCertificateRefs: [{group: "", kind: ConfigMap, name: a}]}}}
--- {apiVersion: gateway.networking.k8s.io/v1, kind: ListenerSet, metadata: {name: a}, spec: {parentRef: {name: a}, listeners: [{name: a, port: 81, protocol: HTTP}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: a}
spec:
  parentRefs: [{name: a}]
  rules:
  - {matches: [], filters: [{type: RequestRedirect, requestRedirect: {}}]}
  - matches: [{}, {path: {value: /a}, headers: [{name: a, value: b}], queryParams: [{name: a, value: b}]}]
    sessionPersistence: {cookieConfig: {}}
    filters: [{type: CORS, cors: {}}, {type: ExternalAuth, externalAuth: {protocol: HTTP, http: {}, backendRef: {name: a, port: 80}}}]
    backendRefs:
    - name: a
      port: 80
      filters: [{type: RequestMirror, requestMirror: {backendRef: {name: b, port: 80}, fraction: {numerator: 1}}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: a}
spec:
  parentRefs: [{name: a}]
  rules: [{}, {matches: [{method: {service: a}, headers: [{name: a, value: b}]}], backendRefs: [{name: a, port: 80}]}]
`

func TestDefaultsAreThoseOfTheServer(t *testing.T) {
	assert.Equal(t, 9, compareWithServer(t, defaultable))
}

func TestGatewayAPIExamplesLoad(t *testing.T) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api").Output()
	require.NoError(t, err)
	examples, compared := os.DirFS(filepath.Join(strings.TrimSpace(string(module)), "examples")), 0
	require.NoError(t, fs.WalkDir(examples, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !hasManifestExtension(name) {
			return err
		}
		text, err := fs.ReadFile(examples, name)
		t.Run(name, func(t *testing.T) {
			assert.NotRegexp(t, ` (invalid|skipped) `, run(t, WithFS(examples, name)).findings())
			compared += compareWithServer(t, string(text))
		})
		return err
	}))
	if !testing.Short() {
		assert.Greater(t, compared, 90)
	}
}

// compareWithServer checks that the watched objects of a text are as an API server
// would store them, and returns how many there are. Those of built-in kinds must be
// equal. Those of the Gateway API, whose defaults are left to the plugins, must
// give the same feed.
func compareWithServer(t *testing.T, text string) (count int) {
	cluster := testcluster.Shared(t)
	documents, err := yamlfile.Documents("in", []byte(text))
	require.NoError(t, err)
	events := map[int]source.Event{}
	for _, e := range run(t, inText(text)).puts {
		events[e.Line] = e
	}
	var asWritten, asStored []source.Event
	for _, document := range documents {
		e := events[document.Line]
		if e.Object == nil || e.Ref.Kind == "Namespace" {
			continue
		}
		var stored unstructured.Unstructured
		require.Empty(t, yamlfile.Decode(document, &stored.Object))
		if e.Ref.Namespace != "" {
			stored.SetNamespace("default")
		}
		require.NoError(t, cluster.Client.Create(t.Context(), &stored, testcluster.DryRun))
		// The round trip through the Go type spells empty values alike.
		typed := newReader(New(), nil, allWatches).byKind[e.Ref.GroupKind()].New()
		if e.Ref.Group == gatewayv1.GroupName {
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(withSpec(t, e.Object, stored.Object["spec"]), typed))
			asWritten, asStored = append(asWritten, e), append(asStored, e)
			asStored[len(asStored)-1].Object = typed
		} else {
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, typed))
			assert.Equal(t, written(t, typed), written(t, e.Object), e.Ref.String())
		}
		count++
	}
	assert.Equal(t, feedOf(t, asStored), feedOf(t, asWritten))
	return count
}

func withSpec(t *testing.T, object source.Object, spec any) map[string]any {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	require.NoError(t, err)
	fields["spec"] = spec
	return fields
}

// feedOf returns all that the standard plugins make of objects, attached or not.
func feedOf(t *testing.T, objects []source.Event) []string {
	all := &collector{}
	feed, err := routefeed.New(routefeed.From(fixed(objects)), routefeed.To(all), routefeed.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	require.NoError(t, feed.Start(ctx))
	stop()
	require.NoError(t, feed.Wait())
	return slices.Sorted(slices.Values(all.lines))
}

// fixed is a source of objects whose classes and Services are taken as good.
type fixed []source.Event

func (f fixed) Run(ctx context.Context, s *source.Stream) error {
	watched := slices.DeleteFunc(slices.Clone(f), func(e source.Event) bool {
		return !slices.ContainsFunc(s.Watches, func(w source.Watch) bool { return w.Kind == e.Ref.GroupKind() })
	})
	s.Send(append(watched, source.Assume(kinds.GatewayClass.Kind, true), source.Assume(kinds.Service.Kind, true), source.Complete(source.Kind{}))...)
	<-ctx.Done()
	return nil
}

// A collector keeps a line of JSON for each item.
type collector struct{ lines []string }

func (*collector) Needs() sink.Needs {
	return sink.Needs{AllClaims: true, Items: []source.ItemType{source.RouteItem, source.EntryItem, sink.ReportItem}}
}

func (c *collector) Apply(_ context.Context, b *sink.Batch) error {
	for _, change := range b.Changes {
		var value any = change.New
		if report, ok := value.(*sink.Report); ok {
			value = []any{report.Findings, report.Facts}
		}
		line, err := json.Marshal(value)
		if err != nil {
			return err
		}
		c.lines = append(c.lines, string(line))
	}
	return nil
}

// written returns an object without what depends on the cluster that holds it.
func written(t *testing.T, object source.Object) map[string]any {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	require.NoError(t, err)
	for _, path := range strings.Fields("apiVersion kind metadata status spec.clusterIP spec.clusterIPs spec.ipFamilies spec.ipFamilyPolicy spec.internalTrafficPolicy") {
		unstructured.RemoveNestedField(fields, strings.Split(path, ".")...)
	}
	return fields
}
