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

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// patience bounds every wait. It is long because test machines are often busy.
const patience = 3 * time.Minute

// A Cluster is a running API server.
type Cluster struct {
	// Client has all rights.
	Client *Client

	etcd, server process
	etcdURL      string
	address      string
	identity     *identity
	admin        *rest.Config
	dir          string
	log          *os.File
}

// An Option configures a cluster.
type Option func(*settings)

type settings struct {
	channel Channel
	flags   []string
}

// WithCRDs chooses the Gateway API CRDs to install. The default is [Standard].
func WithCRDs(c Channel) Option { return func(s *settings) { s.channel = c } }

// WithFlag sets a flag of kube-apiserver. The name has no leading dashes.
func WithFlag(name, value string) Option {
	return func(s *settings) { s.flags = append(s.flags, "--"+name+"="+value) }
}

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

// Launch starts a server for a program that is no test, and which must stop it.
func Launch(opts ...Option) (_ *Cluster, err error) {
	s := settings{channel: Standard}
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
	if c.log, err = os.Create(filepath.Join(c.dir, logFile)); err != nil {
		return nil, err
	}
	if err := c.startEtcd(etcdPath); err != nil {
		return nil, err
	}
	if err := c.startServer(serverPath, s.flags); err != nil {
		return nil, err
	}
	if err := c.installChannel(s.channel); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Cluster) startServer(path string, flags []string) (err error) {
	if c.address, err = freeAddress(); err != nil {
		return err
	}
	if c.identity, err = newIdentity(nil, "testcluster"); err != nil {
		return err
	}
	cert, key := filepath.Join(c.dir, "server.crt"), filepath.Join(c.dir, "server.key")
	if err := errors.Join(os.WriteFile(cert, c.identity.certPEM, 0o600), os.WriteFile(key, c.identity.keyPEM, 0o600)); err != nil {
		return err
	}
	if c.admin, err = c.addUser("admin", "system:masters"); err != nil {
		return err
	}
	if c.Client, err = NewClient(c.admin); err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(c.address)
	c.server = process{path: path, output: c.log, args: append([]string{
		"--etcd-servers=" + c.etcdURL,
		"--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
		"--endpoint-reconciler-type=none", // it refuses a loopback address
		"--tls-cert-file=" + cert, "--tls-private-key-file=" + key, "--client-ca-file=" + cert,
		"--service-account-issuer=" + c.admin.Host + "/",
		"--service-account-key-file=" + cert, "--service-account-signing-key-file=" + key,
		"--disable-admission-plugins=ServiceAccount", // no controller makes the default account
		"--authorization-mode=RBAC", "--allow-privileged", "--service-cluster-ip-range=10.0.0.0/16",
	}, flags...)}
	return c.server.start(c.serving)
}

func (c *Cluster) serving() error {
	for _, path := range []string{"/healthz", "/api/v1/namespaces/default"} {
		if err := c.Client.rest.Get().AbsPath(path).MaxRetries(0).Do(context.Background()).Error(); err != nil {
			return err
		}
	}
	return nil
}

// Stop ends a server from [Launch], and removes its data.
func (c *Cluster) Stop() {
	c.server.kill()
	c.etcd.kill()
	c.log.Close()
	os.RemoveAll(c.dir)
}

const logFile = "servers.log"

func (c *Cluster) logTail() []byte {
	text, _ := os.ReadFile(filepath.Join(c.dir, logFile))
	return text[max(0, len(text)-2000):]
}

// Config returns a new config with all rights.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.admin) }

// Kill ends the API server without a graceful shutdown. etcd keeps its data.
func (c *Cluster) Kill() { c.server.kill() }

// Restart starts a killed API server again, at the same address.
func (c *Cluster) Restart(t testing.TB) {
	t.Helper()
	err := c.server.start(c.serving)
	require.NoError(t, err, "%s", c.logTail())
}

// await calls try until it succeeds, and otherwise returns its last error.
func await(try func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
