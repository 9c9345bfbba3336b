package proxytest_test

import (
	"net"
	"testing"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/sink/proxytest"
	"github.com/routefeed/routefeed/source"
)

func TestOurOwnProxyAgrees(t *testing.T) {
	s := proxy.NewSink(memory.New(), "127.0.0.1:0")
	proxytest.Run(t, proxytest.Subject{Sink: s, Address: func(source.Door) net.Addr { return s.Addr() }, Requests: 2000})
}
