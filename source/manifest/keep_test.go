package manifest

import (
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

func TestAMangledFileKeepsItsObjects(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for files to settle, for seconds in all")
	}
	good := ingress("a", "one")
	for name, text := range map[string]string{
		"nothing": "", "a newline": "\n", "a comment": "# soon\n---\n", "an error": "Error: chart not found\n", "a sentence": "not found",
		"a misspelt kind": strings.Replace(good, "Ingress", "Ingres", 1), "no name": strings.Replace(good, "name: a", "nom: a", 1),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, dir+"/a.yaml", good)
			write(t, dir+"/b.yaml", ingress("b", "one"))
			r := watch(t, 300*time.Millisecond, WithPaths(dir))
			write(t, dir+"/a.yaml", text)
			r.next(t, "!a.yaml", "down")
			assert.Contains(t, r.findings(), "are missing, and stay in use")
			write(t, dir+"/a.yaml", "[]")
			r.next(t, "-a", "-a.yaml", "up")
		})
	}
}

func TestADocumentIsDeletedBesideAMangledOne(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for files to settle, many times")
	}
	dir := t.TempDir()
	mangled := strings.Replace(ingress("a", "one"), "Ingress", "Ingres", 1)
	write(t, dir+"/a.yaml", "stray\n"+ingress("a", "one")+ingress("b", "one")+ingress("c", "one"))
	r := watch(t, time.Hour, WithPaths(dir))
	write(t, dir+"/a.yaml", "stray\n"+ingress("a", "one")+ingress("b", "one"))
	r.next(t, "-c")
	write(t, dir+"/a.yaml", "stray\n"+mangled+ingress("b", "one"))
	r.next(t, "!a.yaml", "down")
	write(t, dir+"/a.yaml", "stray\n"+mangled)
	r.next(t, "-b")
	write(t, dir+"/a.yaml", "stray\n"+ingress("a", "two"))
	r.next(t, "a=two", "!a.yaml", "up")
}

func TestARenameWithASyntaxErrorKeepsTheObjects(t *testing.T) {
	top := t.TempDir()
	write(t, top+"/one/old.yaml", ingress("a", "one"))
	write(t, top+"/two/new.yaml", ingress("a", "two")+"spec: [")
	require.NoError(t, os.Symlink("one", top+"/live"))
	r := watch(t, time.Hour, WithPaths(top+"/live"))
	require.NoError(t, os.Symlink("two", top+"/next"))
	require.NoError(t, os.Rename(top+"/next", top+"/live"))
	r.next(t, "!old.yaml", "!new.yaml", "down")
	write(t, top+"/two/new.yaml", ingress("a", "two"))
	r.next(t, "a=two", "-old.yaml", "-new.yaml", "up")
}

// busyFS has a.yaml appear after the first listing, and fails the first reading of it.
type busyFS struct {
	fstest.MapFS
	listed, failed atomic.Bool
}

func (f *busyFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if !f.listed.Swap(true) {
		return nil, nil
	}
	return f.MapFS.ReadDir(name)
}

func (f *busyFS) Open(name string) (fs.File, error) {
	if name == "a.yaml" && !f.failed.Swap(true) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: syscall.EMFILE}
	}
	return f.MapFS.Open(name)
}

func TestAFailedReadIsTriedAgain(t *testing.T) {
	files := &busyFS{MapFS: fstest.MapFS{"a.yaml": {Data: []byte(ingress("a", "one"))}}}
	r := watch(t, time.Hour, WithFS(files))
	r.next(t, "!a.yaml", "!.", "down")
	r.next(t, "a=one", "-a.yaml", "-.", "up")
}

func TestASlipInWhatRestrictsLeavesTheObjectOut(t *testing.T) {
	object := func(kind, spec string) string {
		return "{apiVersion: gateway.networking.k8s.io/v1, kind: " + kind + ", metadata: {name: a}, spec: {" + spec + "}}"
	}
	for text, delivered := range map[string]bool{
		object("Gateway", "tls: {frontend: {default: {validations: {}}}}"):              false,
		object("Gateway", "frontend: {default: {validation: {}}}"):                      false,
		object("Gateway", "listeners: [{tls: {frontendValidation: {}}}]"):               false,
		object("HTTPRoute", "hostname: a.test"):                                         false,
		object("HTTPRoute", "rules: [{filter: []}]"):                                    false,
		object("HTTPRoute", "rules: [{matches: [{header: []}]}]"):                       false,
		object("ReferenceGrant", "to: [{kind: Secret, names: one}]"):                    false,
		strings.Replace(ingress("a", "one"), "host:", "hots:", 1):                       false,
		strings.Replace(ingress("a", "one"), "name: a", "name: a\n  annotation: {}", 1): false,
		object("HTTPRoute", "rules: [{somethingNew: 1}]"):                               true,
	} {
		r := run(t, inText(text))
		assert.Equal(t, delivered, len(r.objects()) == 1, text)
		assert.Equal(t, !delivered, strings.Contains(r.findings(), "invalid error"), text)
	}
}

func TestAPolicyThatCannotBeReadClosesItsTargets(t *testing.T) {
	const good = `apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: a}
spec:
  targetRefs:
  - group: ""
    kind: Service
    name: cart
  validation:
    hostname: cart.test
    caCertificateRefs:
    - {group: "", kind: ConfigMap, name: ca}
`
	for slip, with := range map[string]string{
		"- group": "  group", "- {group": "  {group", "targetRefs": "targetRef", "hostname": "subjectAltName: []\n    hostname",
		"k8s.io/v1": "k8s.io/v2", "BackendTLSPolicy": "BackendTlsPolicy", "apiVersion": "apiversion",
	} {
		r := run(t, inText(strings.Replace(good, slip, with, 1)))
		assert.Contains(t, r.findings(), "invalid error", slip)
		policy, ok := r.puts["BackendTLSPolicy default/a"].Object.(*gatewayv1.BackendTLSPolicy)
		require.True(t, ok, slip)
		require.Len(t, policy.Spec.TargetRefs, 1, slip)
		assert.EqualValues(t, "cart", policy.Spec.TargetRefs[0].Name)
		assert.Zero(t, policy.Spec.Validation)
	}

	r := run(t, inText("{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {targetRefs: [{kind: Service, name: one, name: two}]}}"))
	refs, _, _ := unstructured.NestedSlice(r.puts["Widget default/a"].Object.(*unstructured.Unstructured).Object, "spec", "targetRefs")
	assert.Len(t, refs, 2)
}

func TestFindingsDoNotQuoteTheValuesOfHeaders(t *testing.T) {
	for _, value := range []string{`"hunter2\n"`, `"hunter2${X}"`} {
		r := run(t, inText("{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: a}, spec: {rules: [{filters: [{requestHeaderModifier: {set: [{name: a, value: "+value+"}]}}]}]}}"))
		assert.Contains(t, r.findings(), "suspect")
		assert.NotContains(t, r.findings(), "hunter2")
	}
}
