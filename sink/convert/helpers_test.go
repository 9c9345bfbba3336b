package convert_test

import (
	"context"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/resolve/routepolicy"
	"github.com/routefeed/routefeed/sink/convert"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/manifest"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.Standard)) }

// plainPath matches a target without escapes, dot segments or double slashes.
var plainPath = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*/?(\?.*)?$`)

// edge gives up HTTPS for hosts without TLS, so that no doubt about those hides a silent difference.
var edge = convert.Options{GatewayClass: "edge", DefaultCertificate: convert.NoCertificate}

// edgeWith returns edge with an edit.
func edgeWith(edit func(*convert.Options)) convert.Options {
	options := edge
	edit(&options)
	return options
}

func waiving(names ...string) convert.Options {
	return edgeWith(func(o *convert.Options) { o.Waive = names })
}

func asNginx() routefeed.Option { return routefeed.Resolve(nginx.New()) }

// load runs a feed of the manifests until it is complete.
func load(t testing.TB, text string, opts ...routefeed.Option) {
	t.Helper()
	feed, err := routefeed.New(append(opts, routefeed.WithLogger(slog.New(slog.DiscardHandler)),
		routefeed.From(manifest.New(manifest.WithReader("in.yaml", strings.NewReader(text)), manifest.WithPartial(), manifest.WithUnread())))...)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	require.NoError(t, feed.Start(ctx))
	stop()
	require.NoError(t, feed.Wait())
}

func tryConvert(t testing.TB, text string, options convert.Options, opts ...routefeed.Option) (*convert.Result, error) {
	t.Helper()
	converter, err := convert.New(options)
	require.NoError(t, err)
	load(t, text, append(opts, routefeed.To(converter))...)
	return converter.Convert(t.Context())
}

func converted(t testing.TB, text string, options convert.Options, opts ...routefeed.Option) *convert.Result {
	t.Helper()
	result, err := tryConvert(t, text, options, opts...)
	require.NoError(t, err)
	return result
}

// tableOf reads the output alone, with no dialect.
func tableOf(t testing.TB, result *convert.Result) *memory.Table {
	table := memory.New()
	load(t, string(result.YAML()), routefeed.To(table), routefeed.Resolve(routepolicy.New()))
	return table
}

// outcome says what becomes of a GET with some headers, each a name and then a value.
func outcome(t testing.TB, table *memory.Table, url string, headers ...string) string {
	r, err := http.NewRequest(http.MethodGet, url, nil)
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	return inspect.Follow(table, memory.Scope{}, r).String()
}

// ingress returns one with nginx annotations, more of a spec, and paths of the form
// "HOST PATH TYPE SERVICE". Its name is NAMESPACE/NAME.
func ingress(name string, annotations map[string]string, more string, paths ...string) string {
	namespace, name, _ := strings.Cut(name, "/")
	text := "\n---\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata:\n  name: " + name + "\n  namespace: " + namespace + "\n  annotations:\n"
	for key, value := range annotations {
		if !strings.Contains(key, "/") {
			key = "nginx.ingress.kubernetes.io/" + key
		}
		text += "    " + key + ": '" + value + "'\n"
	}
	text += "spec:\n  " + more + "\n  rules:\n"
	for _, path := range paths {
		f := strings.Fields(path)
		text += "  - {host: '" + strings.TrimPrefix(f[0], "-") + "', http: {paths: [{path: '" + f[1] + "', pathType: " + strings.Replace(f[2], "Specific", "ImplementationSpecific", 1) +
			", backend: {service: {name: " + f[3] + ", port: {number: 80}}}}]}}\n"
	}
	return text
}

func kindsOf(result *convert.Result) map[string]int {
	kinds := map[string]int{}
	for _, o := range result.Objects {
		kinds[o.Kind]++
	}
	return kinds
}
