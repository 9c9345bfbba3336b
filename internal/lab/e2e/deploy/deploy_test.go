// Package deploy tests examples/deploy as far as that goes without a container
// engine and a kubelet.
package deploy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
)

const (
	root      = "../../../.."
	folder    = root + "/examples/deploy"
	namespace = "routefeed"
)

func TestTheDeploymentRuns(t *testing.T) {
	cluster := testcluster.Start(t, testcluster.WithCRDs(testcluster.NoCRDs))
	createAll(t, cluster)
	deployment := testcluster.Get[appsv1.Deployment](t, cluster, namespace, "routefeed")
	require.EqualValues(t, 2, *deployment.Spec.Replicas)
	pod := &corev1.Pod{Spec: deployment.Spec.Template.Spec}
	pod.Namespace, pod.Name = namespace, "replica"
	assert.Equal(t, "routefeed:dev", pod.Spec.Containers[0].Image)

	t.Log("the namespace admits the Pod, and would refuse a laxer one")
	require.NoError(t, cluster.Client.Create(t.Context(), pod.DeepCopy(), testcluster.DryRun))
	lax := pod.DeepCopy()
	lax.Spec.Containers[0].SecurityContext = nil
	require.ErrorContains(t, cluster.Client.Create(t.Context(), lax, testcluster.DryRun), "restricted")

	t.Log("both replicas pass their probes, and one leads until it is stopped")
	program := build(t)
	first := startReplica(t, cluster, program, pod)
	first.await("/metrics", "routefeed_leader 1")
	second := startReplica(t, cluster, program, pod)
	container := pod.Spec.Containers[0]
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		require.Equal(t, container.Ports[0].Name, probe.HTTPGet.Port.StrVal)
		first.await(probe.HTTPGet.Path, "")
		second.await(probe.HTTPGet.Path, "")
	}
	second.await("/metrics", "routefeed_leader 0")
	require.NoError(t, first.Process.Signal(syscall.SIGTERM))
	require.NoError(t, first.Wait())
	second.await("/metrics", "routefeed_leader 1")
}

// createAll sends the output of kustomize to a server that refuses unknown fields.
func createAll(t *testing.T, cluster *testcluster.Cluster) {
	kustomize, err := testcluster.Program("kustomize")
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), kustomize, "build", folder)
	cmd.Stderr = t.Output()
	manifests, err := cmd.Output()
	require.NoError(t, err)
	for documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifests)); ; {
		obj := &unstructured.Unstructured{}
		err := documents.Decode(obj)
		if errors.Is(err, io.EOF) {
			return
		}
		require.NoError(t, err)
		require.NoError(t, cluster.Client.Create(t.Context(), obj, testcluster.Strict), obj.GetKind())
	}
}

// build builds the package that the image has as its entry point. It uses the
// flags of the tests, since the Dockerfile's would compile every dependency anew.
func build(t *testing.T) string {
	dockerfile := writertest.File(t, folder+"/Dockerfile")
	find := func(pattern string) string {
		match := regexp.MustCompile("(?m)^" + pattern + "$").FindStringSubmatch(dockerfile)
		require.NotNil(t, match, "the Dockerfile has no line %s", pattern)
		return match[1]
	}
	assert.Contains(t, writertest.File(t, root+"/go.mod"), "\ngo "+find(`FROM golang:(\S+) AS build`)+".")
	output := find(`COPY --from=build (\S+) ` + find(`ENTRYPOINT \["(\S+)"\]`))
	pkg := find(`RUN CGO_ENABLED=0 go build .*-o ` + output + ` (\S+)`) // the image has no C library
	program := filepath.Join(t.TempDir(), "routefeed")
	text, err := exec.CommandContext(t.Context(), "go", "build", "-C", root, "-race", "-o", program, pkg).CombinedOutput()
	require.NoError(t, err, "%s", text)
	return program
}

// A replica is the program with a Pod's arguments, files and service account.
type replica struct {
	*exec.Cmd
	t   *testing.T
	log string
}

func startReplica(t *testing.T, cluster *testcluster.Cluster, program string, pod *corev1.Pod) *replica {
	container, dir := pod.Spec.Containers[0], t.TempDir()
	for name, text := range testcluster.Get[corev1.ConfigMap](t, cluster, namespace, pod.Spec.Volumes[0].ConfigMap.Name).Data {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	args := slices.Clone(container.Args)
	for i := range args {
		args[i] = strings.Replace(args[i], container.VolumeMounts[0].MountPath, dir, 1)
	}
	admin := slices.Index(args, fmt.Sprint(":", container.Ports[0].ContainerPort))
	require.Positive(t, admin, "the probes' port is not among %q", args)
	args[admin] = "127.0.0.1:0"

	token := cluster.Token(t, namespace, pod.Spec.ServiceAccountName)
	config := rest.AnonymousClientConfig(cluster.Config())
	config.BearerToken = token

	r := &replica{exec.CommandContext(t.Context(), program, args...), t, filepath.Join(t.TempDir(), "log")}
	r.Env = []string{"KUBECONFIG=" + testcluster.Kubeconfig(t, config)}
	for _, variable := range container.Env {
		r.Env = append(r.Env, variable.Name+"="+variable.Value)
	}
	log, err := os.Create(r.log)
	require.NoError(t, err)
	defer log.Close()
	r.Stderr = log
	require.NoError(t, r.Start())
	t.Cleanup(func() {
		_ = r.Wait() // it has been killed, unless the test has waited for it
		t.Log(writertest.File(t, r.log))
	})
	return r
}

var adminAddress = regexp.MustCompile(`admin=(127\.0\.0\.1:\d+)`)

// await waits until a page of the admin address answers 200 with some text.
func (r *replica) await(path, text string) {
	r.t.Helper()
	writertest.Eventually(r.t, func(c *assert.CollectT) {
		log, err := os.ReadFile(r.log)
		require.NoError(c, err)
		address := adminAddress.FindSubmatch(log)
		require.NotNil(c, address)
		resp, err := http.Get("http://" + string(address[1]) + path)
		require.NoError(c, err)
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		require.NoError(c, err)
		assert.Equal(c, http.StatusOK, resp.StatusCode)
		assert.Contains(c, string(body), text)
	})
}
