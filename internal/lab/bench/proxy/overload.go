package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
)

const (
	memoryCap = 512 << 20 / 1e6 // in MB
	// overloadTimeout stands in for the proxy's timeouts, which only take longer.
	overloadTimeout = 10 * time.Second
)

// A nuisance is a kind of client that takes what it can and then does nothing.
type nuisance struct {
	name    string
	clients int
	sends   string
}

func nuisances() []nuisance {
	var small strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&small, "h%d:\r\n", i)
	}
	return []nuisance{
		{"Stall in their body", 10000, "POST /hang HTTP/1.1\r\nHost: a\r\nContent-Length: 65000\r\n\r\n" + strings.Repeat("x", 40000)},
		{"Never read", 10000, "GET /endless HTTP/1.1\r\nHost: a\r\n\r\n"},
		{"Stall after 5,000 headers", 10000, "GET / HTTP/1.1\r\n" + small.String()},
		{"HTTP/2: 1,000 streams of 240 headers, to a hung backend", 4, streams("/hang", 1000, 240)},
		{"HTTP/2: never read", 10000, streams("/endless", 1, 0)},
	}
}

func streams(path string, n, headers int) string {
	out, block := bytes.NewBufferString(http2.ClientPreface), new(bytes.Buffer)
	frames, encoder := http2.NewFramer(out, nil), hpack.NewEncoder(block)
	_ = frames.WriteSettings()
	for i := range n {
		block.Reset()
		for _, field := range [][2]string{{":method", "GET"}, {":scheme", "http"}, {":authority", "a"}, {":path", path}} {
			_ = encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]})
		}
		for j := range headers {
			_ = encoder.WriteField(hpack.HeaderField{Name: fmt.Sprint("h", j), Value: "v"})
		}
		_ = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: uint32(2*i + 1), BlockFragment: block.Bytes(), EndStream: true, EndHeaders: true})
	}
	return out.String()
}

// serveNuisances is a backend that hangs, sends more than fits into the sockets, or answers.
func serveNuisances(t *scope) {
	l, err := net.Listen("tcp", "127.0.0.1:9000")
	require.NoError(t, err)
	t.Cleanup(func() { l.Close() })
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
	go func() {
		for c, err := l.Accept(); err == nil; c, err = l.Accept() {
			go serve(c)
		}
	}()
}

// overloadProxy sets each kind of nuisance on a new proxy with the default limits.
func overloadProxy(t *scope) {
	serveNuisances(t)
	objects := filepath.Join(t.TempDir(), "objects.yaml")
	require.NoError(t, os.WriteFile(objects, []byte(forwardObjects+
		`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: all}, spec: {ingressClassName: edge, defaultBackend: {service: {name: pods, port: {number: 80}}}}}`), 0o600))
	table := measure.NewTable("Overload", "Clients that", "Number", "Peak memory, MB", "At most 512 MiB", "/healthz meanwhile", "A good client gets in after")
	for _, n := range nuisances() {
		p := start(t, nil, command, "proxy", "-f", objects, "--listen", proxyAddress, "--admin", "127.0.0.1:9090",
			"--pause-timeout", overloadTimeout.String(), "--header-timeout", overloadTimeout.String())
		good := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
		awaitGood := func() {
			require.Eventually(t, func() bool { return fetch(good, "http://"+proxyAddress+"/small") == nil }, 2*time.Minute, 100*time.Millisecond)
		}
		awaitGood()
		conns := n.connect(t)
		health := measure.Time(func() {
			res, err := good.Get("http://127.0.0.1:9090/healthz")
			require.NoError(t, err)
			res.Body.Close()
		})
		back := measure.Time(awaitGood)
		time.Sleep(overloadTimeout - back)
		table.Row(n.name, fmt.Sprint(n.clients), p.peak(), map[bool]string{true: "met", false: "MISSED"}[p.peak() <= memoryCap], health, back)
		p.stop()
		for _, c := range conns {
			c.Close()
		}
	}
	table.Print()
}

func (n nuisance) connect(t *scope) (conns []net.Conn) {
	for i := range n.clients {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 1, byte(i/200), byte(1+i%200))}}
		c, err := dialer.Dial("tcp", proxyAddress)
		require.NoError(t, err)
		_ = c.(*net.TCPConn).SetReadBuffer(4 << 10)
		go func() { _, _ = io.WriteString(c, n.sends) }() // the proxy may refuse, or not read
		conns = append(conns, c)
	}
	return conns
}
