package gateway_test

import (
	"fmt"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/sinktest"
)

func TestContract(t *testing.T) {
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		table, addresses := memory.New(), loopback(29)
		server, err := gateway.New(table, addresses, gateway.WithIngressPorts(other, 0))
		require.NoError(t, err)
		return sinktest.Subject{Sink: server, State: func() ([]string, error) {
			lines := feedtest.Dump(table)
			for a := addresses.Addr(); addresses.Contains(a); a = a.Next() {
				for _, port := range []uint16{plain, other} {
					if conn, err := net.Dial("tcp", netip.AddrPortFrom(a, port).String()); err == nil {
						lines = append(lines, fmt.Sprint("open ", a.As4()[3], port, conn.Close()))
					}
				}
			}
			return lines, nil
		}}
	})
}
