package outside

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errPassed = errors.New("passed")

// ask goes through a dialer that connects to nothing.
func ask(t *testing.T, address string) error {
	_, err := Guard(func(context.Context, string, string) (net.Conn, error) { return nil, errPassed })(t.Context(), "tcp", address)
	return err
}

func TestAddressesOnTheInsideAreRefused(t *testing.T) {
	for _, host := range []string{"", "localhost", "LocalHost.", "a.localhost", "127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1",
		"0.0.0.0", "::", "169.254.0.7", "fe80::1%eth0", "224.0.0.1", metadata[0].String()} {
		address := net.JoinHostPort(host, "80")
		require.ErrorIs(t, ask(t, address), ErrInside, host)
		require.ErrorIs(t, dialerFor(check).Control("tcp", address, nil), ErrInside, "as what a name has resolved to")
	}
	for _, host := range []string{"example.com", "notlocalhost", "192.0.2.1", "10.0.0.1", "2001:db8::1"} {
		assert.ErrorIs(t, ask(t, net.JoinHostPort(host, "80")), errPassed, host)
	}
}

func TestOwnPortsAreRefusedWhileTheyAreOpen(t *testing.T) {
	system := isLocal
	t.Cleanup(func() { isLocal = system })
	assert.True(t, isLocal(netip.MustParseAddr("127.0.0.1")))
	isLocal = func(ip netip.Addr) bool { return ip.String() == "192.0.2.1" }

	l, err := Listen("127.0.0.1:0")
	require.NoError(t, err)
	port := l.Addr().(*net.TCPAddr).AddrPort().Port()
	assert.True(t, isOwn(netip.MustParseAddr("127.0.0.1"), port))
	open.Store(l, netip.AddrPortFrom(netip.IPv6Unspecified(), 9090)) // as if it listened on all addresses
	require.ErrorIs(t, ask(t, "192.0.2.1:9090"), ErrInside)
	require.ErrorIs(t, ask(t, "192.0.2.1:9091"), errPassed)
	require.ErrorIs(t, ask(t, "192.0.2.2:9090"), errPassed)
	require.NoError(t, l.Close())
	require.ErrorIs(t, ask(t, "192.0.2.1:9090"), errPassed)
}
