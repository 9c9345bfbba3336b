package manifest

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sops returns a document with a ciphertext in the place of each @.
func sops(text string) string {
	return strings.ReplaceAll("--- {"+text+", sops: {mac: @, version: 3.9.0}}\n", "@", "'ENC[AES256_GCM,data:bm/8,iv:aXY=,tag:dGFn,type:str]'")
}

const (
	hiddenHeader = "apiVersion: @, kind: @, metadata: {name: @}, "
	widgetPolicy = "--- {apiVersion: example.com/v2, kind: Widget, metadata: {name: w}, spec: {targetRefs: [{kind: Ingress, name: a}]}}\n"
)

func TestAnEncryptedFileFailsTheStartIfItMayHideAGuard(t *testing.T) {
	for _, c := range []struct {
		name, text        string
		serves, inspected bool
	}{
		{"b.yaml", sops(hiddenHeader + "spec: {targetRefs: [{name: @}]}"), false, false},
		{"b.yaml", sops(hiddenHeader + "spec: {rules: [{host: @}]}"), false, false},
		{"b.yaml", sops(hiddenHeader + "items: [{spec: {parentRefs: [{name: @}]}}]"), false, false},
		{"b.yaml", sops(hiddenHeader + "data: {whitelist-source-range: @}"), false, false},
		{"b.yaml", sops(hiddenHeader+"data: {a: @}") + sops(hiddenHeader+"spec: {targetRef: {name: @}}"), false, false},
		{"b.yaml", sops("apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: b, annotations: {a: @}}"), false, false},
		{"b.yaml", sops("apiVersion: example.com/v2, kind: Widget, metadata: {name: w}, spec: {targetRefs: [{name: @}]}"), false, false},
		{"b.yaml", "\x00GITCRYPT\x00\x8b", false, true},
		{"b.yaml", "$ANSIBLE_VAULT;1.1;AES256\n6162\n", false, true},
		{"b.yaml", "-----BEGIN AGE ENCRYPTED FILE-----\nYWdl\n", false, true},
		{"b.json", `{"data": "ENC[AES256_GCM,data:YQ==]", "sops": {}}`, false, true},
		{"b.yaml", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", false, true},
		{"b.yaml", "\x00\x00\x00\x00", false, true},
		{"b.yaml", "\x1f\x8b\x08\x00", false, true},
		{"client-credentials-policy.yaml", "\x00GITCRYPT\x00\x8b", false, true},
		{"secrets/admin-route.enc.yaml", "\x00GITCRYPT\x00\x8b", false, true},
		{"secrets/apps/b.yaml", "\x00GITCRYPT\x00\x8b", false, true},

		{"ingress-tls-secret.yaml", "\x00GITCRYPT\x00\x8b", true, true},
		{"secrets/db.yaml", "\x00GITCRYPT\x00\x8b", true, true},
		{"ingress/values-prod.yaml", "\x00GITCRYPT\x00\x8b", true, true},
		{"group_vars/vault.yml", "$ANSIBLE_VAULT;1.1;AES256\n6162\n", true, true},
		{"settings.json", "{\x00}\x00", true, true},
		{"b.yaml", sops(hiddenHeader + "type: @, stringData: {rules: @}"), true, true},
		{"b.yaml", sops("apiVersion: v1, kind: Secret, metadata: {name: s}, data: {tls.key: @}"), true, true},
		{"b.yaml", sops(hiddenHeader + "spec: {chart: @, values: {rules: @}}"), true, true},
		{"b.yaml", sops("password: @"), true, true},
	} {
		files := inFiles(map[string]string{"a.yaml": ingress("a", "a.test"), c.name: c.text})
		for source, starts := range map[*Source]bool{New(files): c.serves, New(files, WithPartial()): c.inspected} {
			r, about := newRecorder(), fmt.Sprint(c.text, " partial: ", source.partial)
			if err := source.Run(t.Context(), r.stream()); starts {
				require.NoError(t, err, about)
				assert.Equal(t, []string{"Ingress default/a"}, r.objects(), about)
				assert.Regexp(t, "^"+c.name+`:\d skipped (note|warning) [^\n]*$`, r.findings(), about)
			} else {
				assert.ErrorContains(t, err, c.name, about)
				assert.Empty(t, r.objects(), about)
			}
		}
	}
}

func TestAnEncryptedSecretIsNotMissing(t *testing.T) {
	const plain = "--- {apiVersion: v1, kind: Secret, metadata: {name: plain}}\n"
	assert.False(t, run(t, inText(plain), WithPartial()).assumed["Secret"])
	assert.True(t, run(t, inText(plain+sops(hiddenHeader+"data: {a: @}")), WithPartial()).assumed["Secret"])
}

func TestADeadLinkToAPolicyFailsTheStart(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink("nowhere", dir+"/ingress-values.yaml"))
	assert.Contains(t, run(t, WithPaths(dir)).findings(), "the link leads nowhere")
	require.NoError(t, os.Symlink("nowhere", dir+"/policy.yaml"))
	assert.ErrorContains(t, New(WithPaths(dir)).Run(t.Context(), newRecorder().stream()), "policy.yaml")
}

func TestAPolicyWithoutAKindOrANameStillAimsAtItsTargets(t *testing.T) {
	for _, text := range []string{strings.Replace(widgetPolicy, "kind: Widget", "Kind: Widget", 1), strings.Replace(widgetPolicy, "name: w", "", 1)} {
		r := run(t, inText(text))
		require.Len(t, r.objects(), 1, text)
		assert.Contains(t, r.findings(), "requests to what this policy aims at fail")
	}
}

func TestRoutesDoNotWaitForABrokenWorkload(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/a.yaml", ingress("a", "one"))
	r := watch(t, time.Hour, WithPaths(dir))
	write(t, dir+"/app.yaml", "--- {apiVersion: v1, kind: Service, metadata: {name: auth}, spec: {ipFamilyPolicy: SingleStack}}\n"+
		"--- {kind: Deployment, spec: {securityContext: {}, containers: [{image: example.com/team/auth, imagePullPolicy: ")
	r.next(t, "!app.yaml", "down")
	write(t, dir+"/a.yaml", ingress("a", "two"))
	r.next(t, "a=two")
}

func TestRoutesWaitForAFileThatMayHideTheirGuard(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for files to settle, many times")
	}
	const withdrawn = `--- {apiVersion: v1, kind: Secret, metadata: {name: login}}
--- {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: old}, addressType: IPv4}
--- {apiVersion: gateway.networking.k8s.io/v1, kind: ReferenceGrant, metadata: {name: g}, spec: {from: [], to: []}}
`
	for name, text := range map[string]string{
		"encrypted": sops(hiddenHeader + "spec: {targetRefs: [{name: @}]}"), "opaque": "\x00GITCRYPT\x00", "broken": widgetPolicy + "--- {kind: [",
		"annotated": "--- {kind: Ingress, metadata: {annotations: {nginx.ingress.kubernetes.io/auth-url ",
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, dir+"/a.yaml", ingress("a", "one")+widgetPolicy+withdrawn)
			r := watch(t, time.Hour, WithPaths(dir))
			write(t, dir+"/p.yaml", text)
			r.next(t, "!p.yaml", "down")
			assert.Contains(t, r.findings(), "no route changes")

			write(t, dir+"/a.yaml", ingress("a", "two")+ingress("b", "one")+"--- {apiVersion: v1, kind: Service, metadata: {name: s}}\n")
			r.await(t, func(c *assert.CollectT) { assert.Contains(c, r.puts, "Service default/s") })
			assert.Equal(t, []string{"Ingress default/a", "Service default/s", "Widget default/w"}, r.objects())

			write(t, dir+"/p.yaml", widgetPolicy)
			r.await(t, func(c *assert.CollectT) { assert.Contains(c, r.puts, "Ingress default/b") })
		})
	}
}
