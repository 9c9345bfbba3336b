package relay_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/nettest"

	"github.com/routefeed/routefeed/internal/relay"
)

func connected() (a, b net.Conn, stop func(), err error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, nil, err
	}
	defer l.Close()
	if a, err = net.Dial("tcp", l.Addr().String()); err == nil {
		b, err = l.Accept()
	}
	return new(relay.NewSocket(a)), new(relay.NewSocket(b)), func() { _, _ = a.Close(), b.Close() }, err
}

func TestSocketIsAConn(t *testing.T) { nettest.TestConn(t, connected) }

func TestSocketWritesMoreThanTheKernelHolds(t *testing.T) {
	a, b, stop, err := connected()
	require.NoError(t, err)
	defer stop()
	sent := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	written := make(chan error, 1)
	go func() {
		_, err := a.Write(sent)
		written <- errors.Join(err, relay.CloseWrite(a))
	}()
	got, err := io.ReadAll(b)
	require.NoError(t, errors.Join(err, <-written))
	assert.True(t, string(sent) == string(got))
}

func TestSocketFailsAsPackageNetDoes(t *testing.T) {
	a, b, stop, err := connected()
	require.NoError(t, err)
	defer stop()
	failsWith := func(want error, op string, call func([]byte) (int, error)) {
		t.Helper()
		n, err := call(make([]byte, 1))
		assert.Zero(t, n)
		require.ErrorIs(t, err, want)
		var failure *net.OpError
		require.ErrorAs(t, err, &failure)
		assert.Equal(t, op, failure.Op)
	}
	require.NoError(t, a.SetReadDeadline(time.Unix(1, 0)))
	failsWith(os.ErrDeadlineExceeded, "read", a.Read)
	relay.Abort(a)
	failsWith(net.ErrClosed, "write", a.Write)
	failsWith(syscall.ECONNRESET, "read", b.Read)
	failsWith(syscall.EPIPE, "write", b.Write)
}
