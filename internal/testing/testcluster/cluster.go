// Package testcluster runs a real kube-apiserver and etcd for tests. There are
// no controllers: nothing makes Pods or EndpointSlices, or collects garbage.
//
// A package's tests share one server:
//
//	func TestMain(m *testing.M) { testcluster.Main(m) }
//
//	func TestRoutes(t *testing.T) {
//		cluster := testcluster.Shared(t)
//		ns := cluster.Namespace(t)
//		cluster.ApplyIn(t, ns, manifests)
//		src := kube.New(cluster.Config(), kube.WithNamespaces(ns))
//		...
//	}
package testcluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// patience bounds every wait. It is long because test machines are often busy.
const patience = 3 * time.Minute

// A Cluster is a running API server.
type Cluster struct {
	// Client has all rights, and knows the types of Kubernetes and the Gateway API.
	Client client.Client

	plane envtest.ControlPlane
	admin *rest.Config
	dir   string
	users sync.Mutex // envtest's certificate authority is not safe for concurrent use
}

// An Option configures a cluster.
type Option func(*settings)

type settings struct {
	channel Channel
	flags   map[string]string
}

// WithCRDs chooses the Gateway API CRDs to install. The default is [Standard].
func WithCRDs(c Channel) Option { return func(s *settings) { s.channel = c } }

// WithFlag sets a flag of kube-apiserver. The name has no leading dashes.
func WithFlag(name, value string) Option { return func(s *settings) { s.flags[name] = value } }

var shared func() (*Cluster, error)

// Main runs a package's tests, and then stops the server that [Shared] may have
// started. Call it from TestMain.
func Main(m *testing.M, opts ...Option) {
	var cluster *Cluster
	shared = sync.OnceValues(func() (_ *Cluster, err error) {
		cluster, err = Launch(opts...)
		return cluster, err
	})
	m.Run()
	if cluster != nil {
		cluster.Stop()
	}
}

// Shared returns the package's server, which starts on first use. Under -short
// it skips the test.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	skipIfShort(t)
	require.NotNil(t, shared, "call testcluster.Main from TestMain")
	c, err := shared()
	require.NoError(t, err)
	return c
}

// Start starts a server for this test alone, for faults that would disturb
// others. Under -short it skips the test.
func Start(t testing.TB, opts ...Option) *Cluster {
	t.Helper()
	skipIfShort(t)
	c, err := Launch(opts...)
	require.NoError(t, err)
	t.Cleanup(c.Stop)
	return c
}

func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs kube-apiserver and etcd")
	}
}

// Program returns the path of a program in $KUBEBUILDER_ASSETS or on PATH.
func Program(name string) (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is neither in $KUBEBUILDER_ASSETS nor on PATH: "+
			"run `make test`, which installs it, or `go test -short` to skip the tests that need it", name)
	}
	return path, nil
}

// Without a logger, controller-runtime prints a stack trace after 30 seconds.
var silenceLogs = sync.OnceFunc(func() { log.SetLogger(logr.Discard()) })

// Launch starts a server for a program that is no test, and which must stop it.
func Launch(opts ...Option) (_ *Cluster, err error) {
	silenceLogs()
	s := settings{channel: Standard, flags: map[string]string{
		"advertise-address":        "127.0.0.1",
		"endpoint-reconciler-type": "none", // it refuses a loopback address
		"service-cluster-ip-range": "10.0.0.0/16",
	}}
	for _, opt := range opts {
		opt(&s)
	}
	serverPath, serverErr := Program("kube-apiserver")
	etcdPath, etcdErr := Program("etcd")
	if err := errors.Join(serverErr, etcdErr); err != nil {
		return nil, err
	}

	c := &Cluster{}
	if c.dir, err = os.MkdirTemp("", "testcluster-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("start kube-apiserver: %w\n%s", err, c.logTail())
			c.Stop()
		}
	}()
	output, err := os.Create(filepath.Join(c.dir, logFile))
	if err != nil {
		return nil, err
	}
	// Stopping kills at once: a crash is what fault tests want, and it is quick.
	c.plane.Etcd = &envtest.Etcd{
		Path: etcdPath, DataDir: filepath.Join(c.dir, "etcd"), Err: output,
		StartTimeout: patience, StopTimeout: time.Nanosecond,
	}
	c.plane.APIServer = &envtest.APIServer{
		Path: serverPath, CertDir: c.dir, Err: output,
		StartTimeout: patience, StopTimeout: time.Nanosecond,
	}
	for name, value := range s.flags {
		c.plane.APIServer.Configure().Set(name, value)
	}
	if err := c.plane.Start(); err != nil {
		return nil, err
	}
	if c.admin, err = c.addUser("admin", "system:masters"); err != nil {
		return nil, err
	}

	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), apiextensionsv1.AddToScheme(types), gatewayv1.Install(types)); err != nil {
		return nil, err
	}
	if c.Client, err = client.New(c.unlimited(), client.Options{Scheme: types}); err != nil {
		return nil, err
	}
	if err := c.awaitServing(); err != nil {
		return nil, err
	}
	if err := c.installCRDs(s.channel); err != nil {
		return nil, err
	}
	return c, nil
}

// Stop ends a server from [Launch], and removes its data.
func (c *Cluster) Stop() {
	_ = c.plane.Stop() // always reports that it had to kill
	if output, ok := c.plane.GetAPIServer().Err.(*os.File); ok {
		output.Close()
	}
	os.RemoveAll(c.dir)
}

const logFile = "servers.log"

func (c *Cluster) logTail() []byte {
	text, _ := os.ReadFile(filepath.Join(c.dir, logFile))
	return text[max(0, len(text)-2000):]
}

// Config returns a new config with all rights.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.admin) }

func (c *Cluster) unlimited() *rest.Config {
	config := c.Config()
	config.QPS = -1
	return config
}

// Kill ends the API server without a graceful shutdown. etcd keeps its data.
func (c *Cluster) Kill(t testing.TB) {
	t.Helper()
	_ = c.plane.APIServer.Stop() // always reports that it had to kill
	require.NoError(t, await(func() error {
		conn, err := net.Dial("tcp", c.plane.APIServer.HostPort())
		if err != nil {
			return nil
		}
		conn.Close()
		return errors.New("the killed server still listens")
	}))
}

// Restart starts a killed API server again, at the same address.
func (c *Cluster) Restart(t testing.TB) {
	t.Helper()
	require.NoError(t, c.plane.APIServer.Start(), "%s", c.logTail())
	require.NoError(t, c.awaitServing())
}

func (c *Cluster) awaitServing() error {
	return await(func() error {
		return c.Client.Get(context.Background(), client.ObjectKey{Name: "default"}, &corev1.Namespace{})
	})
}

// await calls try until it succeeds, and otherwise returns its last error.
func await(try func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
