package manifest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/source"
)

func hostOf(e source.Event) string { return e.Object.(*networkingv1.Ingress).Spec.Rules[0].Host }

func TestEventsKnowTheirLines(t *testing.T) {
	e := run(t, inText(ingress("a", "a.test")+ingress("b", "b.test"))).puts["Ingress default/b"]
	assert.Equal(t, "in", e.File)
	assert.Equal(t, 18, e.Line)
	assert.Equal(t, []source.FieldLine{{Field: "spec.rules[0]", Line: 24}, {Field: "spec.rules[0].http.paths[0]", Line: 27}}, e.Lines)
}

func TestLists(t *testing.T) {
	r := run(t, inText(`
apiVersion: v1
kind: List
items:
- apiVersion: networking.k8s.io/v1
  kind: IngressList
  items: [{metadata: {name: typed}}]
- {apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Namespace, metadata: {name: nested, namespace: x}}]}
- {apiVersion: v1, kind: List, items: null}
- {apiVersion: example.com/v1, kind: AllowList, items: [a, b]}
---
[{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "array"}}]
`))
	assert.Equal(t, []string{"Ingress default/typed", "Namespace nested", "Service default/array"}, r.objects())
	assert.Empty(t, r.findings())
}

func TestLargeInputIsSentInBatches(t *testing.T) {
	const count = 600
	list := asList(manyIngresses(count))
	compact, err := yaml.YAMLToJSON([]byte(list))
	require.NoError(t, err)
	indented, err := json.MarshalIndent(json.RawMessage(compact), "", "\t")
	require.NoError(t, err)
	typed := strings.NewReplacer("apiVersion: networking.k8s.io/v1\n  kind: Ingress\n  ", "", "apiVersion: v1", "apiVersion: networking.k8s.io/v1", "List", "IngressList").Replace(list)
	array := string(indented[bytes.IndexByte(indented, '[') : bytes.LastIndexByte(indented, ']')+1])
	for name, text := range map[string]string{"array": array, "documents": manyIngresses(count), "List": list, "typed": typed, "JSON": string(indented)} {
		t.Run(name, func(t *testing.T) {
			var last Progress
			r := run(t, inText(text), WithProgress(func(l Progress) {
				assert.GreaterOrEqual(t, l.Done, last.Done)
				last = l
			}))
			assert.Len(t, r.objects(), count)
			assert.Empty(t, r.findings())
			assert.Less(t, r.largest, count/2)
			assert.Equal(t, Progress{count, int64(len(text)), int64(len(text))}, last)
			e := r.puts["Ingress default/app599"]
			assert.Contains(t, strings.Join(strings.Split(text, "\n")[e.Lines[len(e.Lines)-2].Line-1:][:2], ""), "app599.example.com")
		})
	}
}

func TestFaultsHarmNoOtherObject(t *testing.T) {
	edit := func(old, with string) string { return strings.Replace(ingress("bad", "b.test"), old, with, 1) }
	for name, c := range map[string]struct {
		text, want string
		served     bool
	}{
		"unknown field":      {edit("pathType", "pathtype"), `in:12 invalid warning spec.rules[0].http.paths[0].pathtype: unknown field; did you mean "pathType"?`, true},
		"retired field":      {edit("service:", "serviceName:"), "it belongs to v1beta1", true},
		"wrong type":         {edit("80", "http"), `in:16 invalid error spec.rules[0].http.paths[0].backend.service.port.number: must be a whole number, not "http"`, false},
		"repeated key":       {edit("    http:", "    host: c.test\n    http:"), "in:9 invalid error spec.rules[0].host: is also set on line 8", false},
		"unknown version":    {edit("/v1", "/v2"), `in:2 invalid error apiVersion: "networking.k8s.io/v2" is no known version of Ingress; use networking.k8s.io/v1`, false},
		"misspelt kind":      {edit("Ingress", "Ingres"), "did you mean kind: Ingress with apiVersion: networking.k8s.io/v1?", false},
		"lower-case kind":    {edit("Ingress", "ingress"), "did you mean kind: Ingress", false},
		"full-width kind":    {edit("Ingress", "Ｉｎｇｒｅｓｓ"), "did you mean kind: Ingress", false},
		"misspelt group":     {edit("networking", "networkin"), "did you mean kind: Ingress", false},
		"no group":           {edit("networking.k8s.io/", ""), "did you mean kind: Ingress", false},
		"no version":         {edit("/v1", ""), "did you mean kind: Ingress", false},
		"neighbour group":    {edit("Ingress", "HTTPRoute"), "did you mean kind: HTTPRoute with apiVersion: gateway.networking.k8s.io/v1?", false},
		"no apiVersion":      {edit("apiVersion", "apiversion"), "in:2 invalid error : this Ingress lacks apiVersion", false},
		"no kind":            {edit("kind", "Kind"), "in:2 invalid error : this object lacks kind", false},
		"no name":            {edit("name: bad", "labels: {}"), "in:2 invalid error : this Ingress lacks metadata.name", false},
		"unseen in the kind": {edit("Ingress", "Ingress\u200b"), `there is no kind "Ingress\u200b"`, false},
		"date without time":  {edit("name: bad", "name: bad\n  creationTimestamp: 2024-01-02"), `must be a time such as 2006-01-02T15:04:05Z, not "2024-01-02"`, false},
		"OpenShift Template": {"apiVersion: template.openshift.io/v1\nkind: Template\nobjects: []\n", "`oc process", false},
		"List of nothing":    {"apiVersion: v1\nkind: List\nitem: []\n", "in:1 invalid error : the List has no list under items", false},
		"misspelt List":      {"apiVersion: v1\nkind: list\nitems: []\n", "did you mean kind: List?", false},
		"not an object":      {"just text\n", "in:1 skipped warning : this is no Kubernetes object", false},
		"unstructured one":   {"{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, labels: [a]}}\n", "metadata.labels: must be a mapping", false},
	} {
		t.Run(name, func(t *testing.T) {
			r := run(t, inText(c.text+ingress("good", "g.test")))
			assert.Contains(t, r.findings(), c.want)
			assert.NotContains(t, r.findings(), "\n")
			want := []string{"Ingress default/good"}
			if c.served {
				want = []string{"Ingress default/bad", "Ingress default/good"}
			}
			assert.Equal(t, want, r.objects())
		})
	}
}

func TestOtherKindsAndStatusGiveNoWarning(t *testing.T) {
	text := ingress("a", "a.test") + "status: {newer: 1}\n"
	for _, other := range []string{"networking.istio.io/v1 Gateway", "serving.knative.dev/v1 Service", "gateway.networking.k8s.io/v1 TCPRoute", "apps/v1 Deployment", "v1 Node"} {
		version, kind, _ := strings.Cut(other, " ")
		text += fmt.Sprintf("--- {apiVersion: %s, kind: %s, metadata: {name: x}}\n", version, kind)
	}
	r := run(t, inText(text))
	assert.Regexp(t, `^in:0 unseen note : .* cannot be seen here: Service \(1\).*$`, r.findings())
	assert.Equal(t, []string{"Ingress default/a"}, r.objects())
}

func TestSyntaxErrorsFailTheLoadAllAtOnce(t *testing.T) {
	r := newRecorder()
	missing := filepath.Join(t.TempDir(), "missing.yaml")
	files := inFiles(map[string]string{
		"a.yaml": manyIngresses(300),
		"b.yaml": ingress("a", "a.test") + ingress("b", "*.test"),
		"c.yaml": ingress("a", "a.test") + strings.TrimPrefix(ingress("b", "b.test"), "---\n"),
	})
	err := New(files).Run(t.Context(), r.stream())
	require.Error(t, err)
	assert.Regexp(t, `^b.yaml:24: .*put quotes.*\nc.yaml:17: .*put a line of --- between two objects$`, err.Error())
	assert.False(t, r.complete)
	assert.Empty(t, r.puts)

	err = New(files, WithPaths(missing)).Run(t.Context(), r.stream())
	require.ErrorIs(t, err, os.ErrNotExist)
	require.ErrorContains(t, err, "b.yaml:24")
	require.ErrorContains(t, New().Run(t.Context(), r.stream()), "no manifests")
	require.ErrorContains(t, New(files, WithSelector("a in")).Run(t.Context(), r.stream()), `label selector "a in"`)
}

func TestDuplicatesSettleAlikeInAnyOrder(t *testing.T) {
	const namespace = "--- {apiVersion: v1, kind: Namespace, metadata: {name: a}}"
	for _, order := range []string{"abc", "cba", "bca"} {
		var opts []Option
		for _, name := range strings.Split(order, "") {
			opts = append(opts, WithReader(name, strings.NewReader(ingress("differs", name+".test")+ingress("same", "s.test")+namespace)))
		}
		r := run(t, opts...)
		assert.Equal(t, "c.test", hostOf(r.puts["Ingress default/differs"]))
		assert.Regexp(t, `^c:18 duplicate warning .* equal copy is at a:18, b:18; remove one\nc:2 duplicate warning .* a:2, b:2;.*\nc:33 duplicate note `, r.findings())
	}
}

func TestGeneratedNamesAreStable(t *testing.T) {
	text := strings.ReplaceAll(ingress("web-", "a.test")+ingress("web-", "b.test"), "name: web-", "generateName: web-")
	names := run(t, inText(text)).objects()
	require.Len(t, names, 2)
	assert.Regexp(t, `^Ingress default/web-[0-9a-f]{8}$`, names[0])
	assert.Equal(t, names, run(t, inText("# moved\n"+text)).objects())
}

func TestFiltersNarrowOnlyRoutes(t *testing.T) {
	const text = `
--- {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: in, labels: {v: 1.10}}}
--- {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: unlabelled}}
--- {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: away, namespace: x, labels: {v: 1.10}}}
--- {apiVersion: gateway.networking.k8s.io/v1, kind: GRPCRoute, metadata: {name: inactive}}
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: x}}
`
	r := run(t, inText(text), WithDefaultNamespace("shop"), WithNamespaces("shop"), WithSelector("v=1.10"))
	assert.Equal(t, []string{"GRPCRoute shop/inactive", "Ingress shop/in", "Service x/web"}, r.objects())
	assert.True(t, r.puts["GRPCRoute shop/inactive"].Unselected)
	assert.False(t, r.puts["Ingress shop/in"].Unselected)
	assert.Contains(t, run(t, inText(text), WithNamespaces("other")).findings(), "leave out all that the input holds (4)")
}

func TestPartialAssumesAbsentKinds(t *testing.T) {
	const text = "{apiVersion: v1, kind: Service, metadata: {name: unreadable}, spec: 1}"
	assumed := run(t, inText(text), WithPartial()).assumed
	assert.True(t, assumed["Gateway"])
	for _, kind := range []string{"Service", "ReferenceGrant", "Ingress"} {
		assert.False(t, assumed[kind], kind)
	}
	assert.Empty(t, run(t, inText(text)).assumed)
}

func TestHints(t *testing.T) {
	r := run(t, inFiles(map[string]string{
		"chart/Chart.yaml":         "apiVersion: v2\nname: web\n",
		"chart/values.yaml":        "a: 1\n---\nb: 2\n",
		"chart/templates/web.yaml": "{{- if .Values.a }}\n",
		"base/kustomization.yaml":  "resources: [a.yaml]\n",
	}))
	assert.Regexp(t, "^.:0 no-routes warning : no routes: the input holds no GRPCRoute or HTTPRoute or Ingress\n"+
		"base/kustomization.yaml:1 skipped note .*`kustomize build base`.*\n"+
		"chart/Chart.yaml:1 skipped .*`helm template chart`.*\n"+
		"chart/values.yaml:1 skipped note : this is no manifest.*$", r.findings())
	assert.Contains(t, run(t, WithPaths(t.TempDir())).findings(), "no file that ends in .yaml")
}

func TestFoldersAreReadOnce(t *testing.T) {
	dir := t.TempDir()
	for name, object := range map[string]string{"a.YAML": "a", "sub/b.yml": "b", "..2024/c.Json": "c", ".git/d.yaml": "hidden", "e.txt": "named"} {
		write(t, filepath.Join(dir, name), ingress(object, "a.test"))
	}
	for link, target := range map[string]string{"..data": "..2024", "c.json": "..data/c.Json", "again": "sub", "sub/loop": "..", "gone.yaml": "nowhere"} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	for _, input := range []Option{WithPaths(dir, dir+"/sub/b.yml", dir+"/e.txt"), WithFS(os.DirFS(dir), ".", "./sub/", "e.txt")} {
		r := run(t, input)
		assert.Equal(t, []string{"Ingress default/a", "Ingress default/b", "Ingress default/c", "Ingress default/named"}, r.objects())
		assert.Regexp(t, `^\S*gone.yaml:0 skipped warning : the link leads nowhere.*$`, r.findings())
	}
}

func TestStreamsServeEveryRun(t *testing.T) {
	pipe, w, err := os.Pipe()
	require.NoError(t, err)
	defer pipe.Close()
	_, err = io.WriteString(w, ingress("piped", "a.test"))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	s := New(inText(ingress("read", "a.test")), WithPaths(fmt.Sprint("/dev/fd/", pipe.Fd())))
	for range 2 {
		r := newRecorder()
		require.NoError(t, s.Run(t.Context(), r.stream()))
		assert.Equal(t, []string{"Ingress default/piped", "Ingress default/read"}, r.objects())
	}
}

func TestASilentReaderDoesNotHoldUpTheEnd(t *testing.T) {
	pipe, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(w, "# the reader has started\n")
		cancel()
	}()
	require.ErrorIs(t, New(WithReader("in", pipe)).Run(ctx, newRecorder().stream()), context.Canceled)
}

func FuzzLoad(f *testing.F) {
	f.Add(asList(manyIngresses(2)))
	f.Add(defaultable)
	for _, c := range conversions {
		f.Add(c.old)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := newRecorder()
		err := New(inText(text)).Run(t.Context(), r.stream())
		require.Equal(t, err == nil, r.complete)
		for _, e := range r.puts {
			require.True(t, e.Object != nil || len(e.Findings) > 0)
			require.True(t, e.Object == nil || e.Object.GetName() == e.Ref.Name && e.Object.DeepCopyObject() != nil)
		}
	})
}
