package main

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// A nuisance is a kind of client that takes what it can and then does nothing.
type nuisance struct {
	name    string
	clients int
	secure  bool
	sends   []byte
}

func nuisances() []nuisance {
	var small strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&small, "h%d:\r\n", i)
	}
	stall := []byte("POST /hang HTTP/1.1\r\nHost: a\r\nContent-Length: 65000\r\n\r\n" + strings.Repeat("x", 40000))
	return []nuisance{
		{"Stall in their body", 10000, false, stall},
		{"The same with TLS", 10000, true, stall},
		{"Never read", 10000, false, []byte("GET /endless HTTP/1.1\r\nHost: a\r\n\r\n")},
		{"Stall after 5,000 headers", 10000, false, []byte("GET / HTTP/1.1\r\n" + small.String())},
		{"HTTP/2: 1,000 streams of 240 headers, to a hung backend", 4, false, streams("/hang", 1000, 240, 0)},
		{"HTTP/2 with TLS: never read", 10000, true, streams("/endless", 1, 0, 0)},
		{"The same from an HTTP/2 backend", 10000, true, streams("/h2c/endless", 1, 0, 0)},
		{"HTTP/2 with TLS: send 1 MB to a hung backend", 10000, true, streams("/h2c/hang", 4, 0, 15)},
	}
}

// streams returns an HTTP/2 connection's bytes. The bodies have so many frames of 16 KiB, and no end.
func streams(path string, n, headers, bodyFrames int) []byte {
	out, block := bytes.NewBufferString(http2.ClientPreface), new(bytes.Buffer)
	frames, encoder := http2.NewFramer(out, nil), hpack.NewEncoder(block)
	_ = frames.WriteSettings()
	for i := range n {
		block.Reset()
		for _, field := range [][2]string{{":method", "POST"}, {":scheme", "http"}, {":authority", "a"}, {":path", path}} {
			_ = encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]})
		}
		for j := range headers {
			_ = encoder.WriteField(hpack.HeaderField{Name: fmt.Sprint("h", j), Value: "v"})
		}
		id := uint32(2*i + 1)
		_ = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: block.Bytes(), EndStream: bodyFrames == 0, EndHeaders: true})
		for range bodyFrames {
			_ = frames.WriteData(id, false, make([]byte, 16<<10))
		}
	}
	return out.Bytes()
}

// connect returns once each client has been let in or refused.
func (n nuisance) connect(t *scope, to *contender) (conns []net.Conn) {
	var handshakes sync.WaitGroup
	turns := make(chan struct{}, 64)
	for i := range n.clients {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 1, byte(i/200), byte(1+i%200))}}
		turns <- struct{}{}
		c, err := dialer.Dial("tcp", to.address+map[bool]string{false: ":8000", true: ":8443"}[n.secure])
		require.NoError(t, err, "the proxy has died")
		_ = c.(*net.TCPConn).SetReadBuffer(4 << 10)
		_ = c.(*net.TCPConn).SetWriteBuffer(16 << 10)
		conns = append(conns, c)
		handshakes.Go(func() { // the proxy may refuse, or not read
			if n.secure {
				secure := tls.Client(c, &tls.Config{InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519}})
				_, c = secure.Handshake(), secure
			}
			<-turns
			go func() { _, _ = c.Write(n.sends) }()
		})
	}
	handshakes.Wait()
	return conns
}

// serveNuisances starts backends that hang, send more than fits into the sockets, or answer.
func serveNuisances(t *scope) {
	listen := func(address string) net.Listener {
		l, err := net.Listen("tcp", address)
		require.NoError(t, err)
		t.Cleanup(func() { l.Close() })
		return l
	}
	endless := []byte("HTTP/1.1 200 OK\r\n\r\n" + strings.Repeat("x", 1<<20))
	serve := func(c net.Conn) {
		defer c.Close()
		switch line, _ := bufio.NewReader(c).ReadString('\n'); {
		case strings.Contains(line, "/endless"):
			_ = c.(*net.TCPConn).SetWriteBuffer(16 << 10)
			_, _ = c.Write(endless)
		case strings.Contains(line, "/small"):
			fmt.Fprintf(c, "HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s", smallBody, strings.Repeat("x", smallBody))
		}
		_, _ = io.Copy(io.Discard, c)
	}
	plain := listen("127.0.0.1:9000")
	go func() {
		for c, err := plain.Accept(); err == nil; c, err = plain.Accept() {
			go serve(c)
		}
	}()

	h2c := &http.Server{Protocols: new(http.Protocols), ReadHeaderTimeout: time.Minute, HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 64 << 10},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/endless") {
				_, _ = w.Write(endless)
			}
			<-r.Context().Done()
		})}
	h2c.Protocols.SetUnencryptedHTTP2(true)
	second := listen("127.0.0.1:9001")
	go func() { _ = h2c.Serve(second) }()
}
