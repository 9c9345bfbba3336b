// Package netns runs a package's tests in a network namespace of their own, so
// that they can use any address and port and reach nothing outside. It needs
// Linux with unshare and ip, and root or unprivileged user namespaces.
//
//	func TestMain(m *testing.M) {
//		netns.Enter()
//		m.Run()
//	}
package netns

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// outsideVariable holds the namespace that the test binary was started in.
const outsideVariable = "ROUTEFEED_OUTER_NETNS"

// ways are the flags of unshare, best first. A PID namespace takes every server
// down with the tests, even if those panic, but not all containers allow one.
var ways = []string{
	"--net --pid --fork --kill-child --mount-proc",
	"--map-root-user --net --pid --fork --kill-child --mount-proc",
	"--net",
	"--map-root-user --net",
}

// Enter starts the test binary again inside a new namespace, and returns only
// there, with loopback up. If it cannot, it says why and exits.
func Enter() {
	var err error
	if inside() {
		err = ip("link set lo up")
	} else {
		err = reexec()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "enter a network namespace:", err)
		os.Exit(1)
	}
}

func current() string {
	name, _ := os.Readlink("/proc/self/ns/net")
	return name
}

func inside() bool {
	outside := os.Getenv(outsideVariable)
	return outside != "" && outside != current()
}

// Check says why [Enter] would fail, if so.
func Check() error {
	_, err := launcher()
	return err
}

// reexec returns only if it fails.
func reexec() error {
	self, selfErr := os.Executable()
	args, launcherErr := launcher()
	if err := errors.Join(selfErr, launcherErr); err != nil {
		return err
	}
	return syscall.Exec(args[0], slices.Concat(args, []string{self}, os.Args[1:]), append(os.Environ(), outsideVariable+"="+current()))
}

// launcher returns the words that run a command in a new namespace.
func launcher() ([]string, error) {
	unshare, unshareErr := exec.LookPath("unshare")
	ipPath, ipErr := exec.LookPath("ip")
	if err := errors.Join(unshareErr, ipErr); err != nil {
		return nil, fmt.Errorf("%w; this takes Linux with util-linux and iproute2", err)
	}
	var refusal []byte
	for _, way := range ways {
		flags := strings.Fields(way)
		// Some systems grant the namespace, but no rights within it.
		var err error
		if refusal, err = exec.Command(unshare, append(flags, ipPath, "link", "set", "lo", "up")...).CombinedOutput(); err == nil {
			return append([]string{unshare}, flags...), nil
		}
	}
	return nil, fmt.Errorf("%s; run as root, or allow unprivileged user namespaces", strings.TrimSpace(string(refusal)))
}

// AddLocal makes every address of a range the namespace's own, to listen on.
func AddLocal(t testing.TB, addresses netip.Prefix) {
	t.Helper()
	require.NoError(t, ip("route replace local "+addresses.String()+" dev lo"))
}

// ip runs commands of the program ip, but never on the machine's own network.
func ip(commands ...string) error {
	if !inside() {
		return errors.New("not in a network namespace: call netns.Enter from TestMain")
	}
	cmd := exec.Command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("ip %s: %w: %s", strings.Join(commands, "; "), err, out)
	}
	return nil
}
