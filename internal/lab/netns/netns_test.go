package netns_test

import (
	"bytes"
	"net"
	"net/netip"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/lab/netns"
)

func TestMain(m *testing.M) {
	netns.Enter()
	m.Run()
}

func TestNoDeviceLeadsOutside(t *testing.T) {
	devices, err := net.Interfaces()
	require.NoError(t, err)
	var up []string
	for _, device := range devices {
		if device.Flags&net.FlagUp != 0 {
			up = append(up, device.Name)
		}
	}
	assert.Equal(t, []string{"lo"}, up)
}

func TestAddLocal(t *testing.T) {
	_, err := net.Listen("tcp", "10.1.0.7:80")
	require.ErrorIs(t, err, syscall.EADDRNOTAVAIL)
	netns.AddLocal(t, netip.MustParsePrefix("10.1.0.0/24"))
	listener, err := net.Listen("tcp", "10.1.0.7:80")
	require.NoError(t, err)
	listener.Close()
}

func TestEachProcessOnABridgeHasItsOwnAddress(t *testing.T) {
	bridge := netns.NewBridge(t, netip.MustParsePrefix("10.2.0.0/24"))
	for _, want := range []string{"10.2.0.2", "10.2.0.3"} {
		var out bytes.Buffer
		cmd := exec.Command("ip", "-4", "-oneline", "address", "show", "scope", "global")
		cmd.Stdout = &out
		address, err := bridge.Start(cmd)
		require.NoError(t, err)
		require.NoError(t, cmd.Wait())
		assert.Equal(t, want, address.String())
		assert.Regexp(t, `^\d+: eth0\s+inet `+want+`/24.*\n$`, out.String())
	}
}
