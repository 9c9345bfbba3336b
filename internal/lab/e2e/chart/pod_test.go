package chart

import (
	"archive/tar"
	"errors"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
)

// An image is the result of make image, unpacked.
type image struct {
	v1.Config
	dir string
}

func buildImage(t *testing.T) *image {
	file := filepath.Join(t.TempDir(), "image.tar")
	run(t, "make", "-C", root, "image", "IMAGE_FILE="+file)
	built, err := tarball.ImageFromPath(file, nil)
	require.NoError(t, err)
	require.NoError(t, validate.Image(built))
	config, err := built.ConfigFile()
	require.NoError(t, err)
	img := &image{config.Config, t.TempDir()}
	require.NoError(t, os.Chmod(img.dir, 0o755))
	files := mutate.Extract(built)
	defer files.Close()
	for archive := tar.NewReader(files); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return img
		}
		require.NoError(t, err)
		if header.Typeflag == tar.TypeReg {
			content, err := io.ReadAll(archive)
			require.NoError(t, err)
			img.put(t, header.Name, content, header.FileInfo().Mode())
		}
	}
}

func (img *image) put(t *testing.T, name string, content []byte, mode os.FileMode) {
	path := filepath.Join(img.dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, content, mode))
}

// start does a kubelet's part: the program gets the image as its root and the
// image's user, and the Pod's arguments, sysctls and service account.
func (img *image) start(t *testing.T, cluster *testcluster.Cluster, pod *corev1.Pod) *os.Process {
	const accountFolder = "var/run/secrets/kubernetes.io/serviceaccount/"
	token := cluster.Token(t, pod.Namespace, pod.Spec.ServiceAccountName)
	img.put(t, accountFolder+"token", []byte(token), 0o644)
	img.put(t, accountFolder+"ca.crt", cluster.Config().CAData, 0o644)
	img.put(t, accountFolder+"namespace", []byte(pod.Namespace), 0o644)
	for _, s := range pod.Spec.SecurityContext.Sysctls {
		require.True(t, strings.HasPrefix(s.Name, "net."), "%s would reach beyond the test's network namespace", s.Name)
		require.NoError(t, os.WriteFile("/proc/sys/"+strings.ReplaceAll(s.Name, ".", "/"), []byte(s.Value), 0))
	}

	server, err := url.Parse(cluster.Config().Host)
	require.NoError(t, err)
	container := pod.Spec.Containers[0]
	cmd := exec.CommandContext(t.Context(), img.Entrypoint[0], slices.Concat(img.Entrypoint[1:], container.Args)...)
	cmd.Dir, cmd.Stderr = "/", t.Output()
	cmd.Env = []string{"KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port()}
	for _, variable := range container.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	id := int(*pod.Spec.SecurityContext.RunAsUser)
	require.Equal(t, strconv.Itoa(id)+":"+strconv.Itoa(id), img.User)
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: img.dir, Credential: &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}}
	if strings.Fields(writertest.File(t, "/proc/self/uid_map"))[2] == "1" { // the tests have no user but their own
		own := []syscall.SysProcIDMap{{ContainerID: id, HostID: 0, Size: 1}}
		attr := cmd.SysProcAttr
		attr.Cloneflags, attr.UidMappings, attr.GidMappings, attr.Credential.NoSetGroups = syscall.CLONE_NEWUSER, own, own, true
	}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
	return cmd.Process
}
