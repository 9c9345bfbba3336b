package proxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/routefeed/routefeed/internal/relay"
)

// maxHello bounds what is read for a ClientHello. crypto/tls takes 64 KiB of
// content, which a client could spread over records of one byte.
const maxHello = 80 << 10

var (
	errHelloRead    = errors.New("the ClientHello has been read")
	errHelloTooLong = errors.New("the ClientHello is too long")
)

// readHello returns the server name that a client asks for, and a connection that
// gives all its bytes again. It sends nothing.
func readHello(conn net.Conn, deadline time.Time) (serverName string, whole net.Conn, err error) {
	if err := conn.SetReadDeadline(deadline); err != nil {
		return "", nil, err
	}
	tap := &tapConn{Conn: conn}
	err = tls.Server(tap, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		serverName = hello.ServerName
		return nil, errHelloRead
	}}).Handshake()
	if !errors.Is(err, errHelloRead) {
		return "", nil, err
	}
	return serverName, &replayConn{conn, tap.seen.Bytes()}, conn.SetReadDeadline(time.Time{})
}

// A tapConn keeps what is read, and swallows the alert that ends the handshake.
type tapConn struct {
	net.Conn
	seen bytes.Buffer
}

func (c *tapConn) Read(p []byte) (int, error) {
	if c.seen.Len() > maxHello {
		return 0, errHelloTooLong
	}
	n, err := c.Conn.Read(p)
	c.seen.Write(p[:n])
	return n, err
}

func (*tapConn) Write(p []byte) (int, error) { return len(p), nil }

// A replayConn gives some bytes before those of its connection.
type replayConn struct {
	net.Conn
	first []byte
}

func (c *replayConn) Read(p []byte) (int, error) {
	if len(c.first) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.first)
	if c.first = c.first[n:]; len(c.first) == 0 {
		c.first = nil
	}
	return n, nil
}

func (c *replayConn) NetConn() net.Conn { return c.Conn }

func (c *replayConn) CloseWrite() error { return relay.CloseWrite(c.Conn) }
