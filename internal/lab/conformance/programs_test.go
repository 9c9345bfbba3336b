package conformance

import (
	"bytes"
	"debug/buildinfo"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/lab/netns"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
)

// programsVariable carries the folder of the built programs into the namespace.
const programsVariable = "ROUTEFEED_CONFORMANCE_PROGRAMS"

func program(name string) string { return filepath.Join(os.Getenv(programsVariable), name) }

// buildPrograms builds the command in its own module, as users do, and the
// suite's backends in this one.
func buildPrograms() {
	if os.Getenv(programsVariable) != "" {
		return
	}
	if err := netns.Check(); err != nil {
		log.Fatal("the suite needs a network namespace: ", err)
	}
	dir, err := os.MkdirTemp("", "conformance-")
	if err != nil {
		log.Fatal(err)
	}
	os.Setenv(programsVariable, dir)
	for _, p := range []struct{ module, pkg string }{
		{"../../..", "./examples/routefeed"},
		{"..", "sigs.k8s.io/gateway-api/conformance/echo-basic"},
		{"..", "./conformance/nameserver"},
	} {
		if out, err := exec.Command("go", "build", "-C", p.module, "-ldflags=-w", "-o", dir, p.pkg).CombinedOutput(); err != nil {
			removePrograms()
			log.Fatalf("build %s: %v\n%s", p.pkg, err, out)
		}
	}
}

func removePrograms() { os.RemoveAll(os.Getenv(programsVariable)) }

func commandVersion(t *testing.T) string {
	info, err := buildinfo.ReadFile(program("routefeed"))
	require.NoError(t, err)
	return info.Main.Version
}

// startWithLeastRights runs routefeed with just the roles that it prints, until
// the test ends, when SIGTERM must end it well.
func startWithLeastRights(t *testing.T, cluster *testcluster.Cluster, args ...string) {
	const account = "system:serviceaccount:default:routefeed"
	args = append(args, "--kubeconfig", testcluster.Kubeconfig(t, cluster.ConfigFor(t, account)))
	roles, err := exec.Command(program("routefeed"), append(args, "--print-rbac", "default/routefeed")...).CombinedOutput()
	require.NoError(t, err, "%s", roles)
	cluster.Apply(t, string(roles))
	cluster.AwaitRights(t, account, source.Permission{Resource: "secrets", Verbs: []string{"list"}})

	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program("routefeed"), args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Minute
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // reports the ended context
		assert.True(t, cmd.ProcessState.Success(), "routefeed: %s", cmd.ProcessState)
		assert.NotRegexp(t, `PRIVATE KEY|panic|forbidden`, output.String())
		if t.Failed() {
			t.Logf("the output of routefeed:\n%s", &output)
		}
	})
}
