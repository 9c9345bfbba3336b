package netns

import (
	"fmt"
	"net/netip"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// devices numbers the network devices, whose names must differ.
var devices atomic.Int32

// A Bridge connects processes that each have a network namespace and an address
// of their own, as Pods do. It is safe for concurrent use.
type Bridge struct {
	name   string
	subnet netip.Prefix

	mu   sync.Mutex
	last netip.Addr
}

// NewBridge returns a bridge for a subnet, which lasts until the test ends.
func NewBridge(t testing.TB, subnet netip.Prefix) *Bridge {
	t.Helper()
	b := &Bridge{name: fmt.Sprint("br", devices.Add(1)), subnet: subnet.Masked()}
	b.last = b.Address()
	require.NoError(t, ip(
		"link add name "+b.name+" type bridge",
		fmt.Sprintf("address add %s/%d dev %s", b.Address(), subnet.Bits(), b.name),
		"link set dev "+b.name+" up",
	))
	t.Cleanup(func() { require.NoError(t, ip("link delete dev "+b.name)) })
	return b
}

// Address returns the test's own address on the bridge.
func (b *Bridge) Address() netip.Addr { return b.subnet.Addr().Next() }

// joinScript waits for its device, sets it up, and then becomes the command.
const joinScript = `read -r _ && ip=$1 && "$ip" link set lo up && "$ip" address add "$2" dev eth0 &&
"$ip" link set eth0 up && "$ip" route add default via "$3" && shift 3 && exec "$@"`

// Start starts cmd in a new namespace on the bridge, and returns its address.
// The command must not have a Stdin. The caller stops it and waits for it.
func (b *Bridge) Start(cmd *exec.Cmd) (netip.Addr, error) {
	b.mu.Lock()
	b.last = b.last.Next()
	address := b.last
	b.mu.Unlock()
	if !b.subnet.Contains(address.Next()) {
		return netip.Addr{}, fmt.Errorf("%s has no address left", b.subnet)
	}
	ipPath, err := exec.LookPath("ip") // cmd may have an environment without PATH
	if err != nil {
		return netip.Addr{}, err
	}
	own := netip.PrefixFrom(address, b.subnet.Bits())
	cmd.Args = append([]string{"sh", "-c", joinScript, "sh", ipPath, own.String(), b.Address().String(), cmd.Path}, cmd.Args[1:]...)
	cmd.Path = "/bin/sh"
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	gate, err := cmd.StdinPipe()
	if err != nil {
		return netip.Addr{}, err
	}
	if err := cmd.Start(); err != nil {
		return netip.Addr{}, err
	}
	device := fmt.Sprint("veth", devices.Add(1))
	err = ip(
		fmt.Sprintf("link add name %s type veth peer name eth0 netns %d", device, cmd.Process.Pid),
		fmt.Sprintf("link set dev %s master %s up", device, b.name),
	)
	if err == nil {
		_, err = fmt.Fprintln(gate)
	}
	gate.Close()
	if err != nil {
		_ = cmd.Wait() // the script ends at the closed gate
		return netip.Addr{}, err
	}
	return address, nil
}
