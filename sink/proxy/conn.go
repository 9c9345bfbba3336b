package proxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/routefeed/routefeed/internal/relay"
)

// lingerPause is how long a client that has its answer may pause in a body that nobody wants.
const lingerPause = 2 * time.Second

// A phase is what an HTTP/1 connection is read for.
type phase = int32

const (
	inHead     phase = iota // the start of a connection, too
	inRequest               // the handler runs, or has taken the connection over
	inLeftover              // net/http reads what the handler has left of a body
	inBetween
)

// A clientConn is a client's connection, after TLS. It tells its port's watcher
// by when the client has to move.
type clientConn struct {
	net.Conn
	socket net.Conn // below TLS
	port   *port
	logins logins
	state  func() *tls.ConnectionState // nil without TLS

	phase             atomic.Int32
	readDue, writeDue atomic.Int64 // ticks, or 0
	// idleDue stands in for net/http's deadline between two HTTP/1 requests.
	idleDue           atomic.Int64
	active, restSince atomic.Int64 // how many requests run, and the tick of the last
	// places are held at the gate, by an HTTP/1 request or by headers that are unfinished.
	places           atomic.Int64
	hijacked, closed atomic.Bool
	loggedIn         atomic.Bool // spares the others the lock of logins
	// unread says that the client may still be sending a body.
	unread atomic.Bool
	// inChunks is a body whose reads go on until a chunk is whole, however much arrives.
	inChunks  atomic.Pointer[pacedBody]
	intake    intake
	departure departure
	lookout   lookout

	// These belong to whoever reads.
	frames   frames
	headCost int
	headSize int // of a head that no handler has got yet
	// sent belongs to whoever writes, and is nil until HTTP/2 does.
	sent *frames
}

// Accept implements [net.Listener].
func (p *port) Accept() (net.Conn, error) {
	socket, err := p.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &clientConn{Conn: socket, socket: socket, port: p}
	c.lookout.conn = c
	if p.TLSConfig != nil {
		secure := tls.Server(socket, p.TLSConfig)
		c.Conn, c.state = secure, sync.OnceValue(func() *tls.ConnectionState { return new(secure.ConnectionState()) })
	}
	c.readDue.Store(p.after(p.HeaderTimeout))
	c.restSince.Store(p.after(0))
	p.add(c)
	return c, nil
}

func (c *clientConn) overdue(now int64) bool {
	passed := func(due *atomic.Int64) bool {
		tick := due.Load()
		return tick != 0 && tick <= now
	}
	idle := func() bool { return c.phase.Load() == inBetween }
	// A request that begins meanwhile takes its login's connection, which is then not lost.
	return passed(&c.readDue) || passed(&c.writeDue) || idle() && (passed(&c.idleDue) || c.loggedIn.Load() && c.logins.lost() && idle())
}

// restsAt reports whether the connection has had no request for a while.
func (c *clientConn) restsAt(now int64) bool {
	return c.restSince.Load() <= now && c.active.Load() == 0 && c.readDue.Load() == 0 && c.writeDue.Load() == 0 && !c.hijacked.Load()
}

func (c *clientConn) begin(r *http.Request) {
	if c.active.Add(1); c.state != nil {
		r.TLS = c.state()
	}
	if r.ProtoMajor == 1 {
		c.headSize = 0
		c.readDue.Store(0)
		c.departure.serves(r.Context())
		if r.ContentLength == 0 {
			c.lookout.standBy()
		}
	}
}

func (c *clientConn) end(unread bool) {
	c.lookout.recall()
	c.restSince.Store(c.port.after(0))
	if c.active.Add(-1); unread && !c.hijacked.Load() {
		c.unread.Store(true)
		c.phase.Store(inLeftover)
	}
}

func (c *clientConn) changed(state http.ConnState) {
	switch {
	case state == http.StateHijacked:
		c.hijacked.Store(true)
		c.lookout.recall()
		c.leave()
	case c.frames.on.Load():
	case state == http.StateActive:
		c.phase.Store(inRequest)
		c.departure.reset()
		c.readDue.Store(c.port.after(c.port.HeaderTimeout)) // for the requests that net/http answers itself
		c.leave()
	case state == http.StateIdle:
		c.idleDue.Store(c.port.after(c.port.IdleTimeout))
		c.phase.Store(inBetween)
		c.readDue.Store(0)
		c.unread.Store(false)
	}
}

func (c *clientConn) leave() {
	if places := c.places.Swap(0); places > 0 {
		c.port.Gate.Leave(int(places))
	}
}

func (c *clientConn) Read(b []byte) (int, error) {
	phase := c.phase.Load()
	switch {
	case c.frames.on.Load():
		return c.readFrames(b)
	case phase == inRequest && len(b) == 1 && c.lookout.takeOver():
		return 0, nil
	case phase == inLeftover:
		c.readDue.CompareAndSwap(0, c.port.after(min(c.port.HeaderTimeout, 3*lingerPause)))
	case phase == inHead && !c.hold(c.headCost):
		return 0, errOverloaded
	}
	n, err := c.lookout.read(b)
	c.departure.stir()
	if body := c.inChunks.Load(); body != nil && n > 0 {
		body.alarm.extend()
	}
	if phase == inBetween && n > 0 {
		phase, c.headCost, c.headSize = inHead, 0, 0
		c.phase.Store(inHead)
		c.readDue.Store(c.port.after(c.port.HeaderTimeout))
	}
	if phase == inHead {
		c.headSize += n
		c.headCost += n + fieldCost*bytes.Count(b[:n], []byte{'\n'})
		c.frames.detect(b[:n])
		c.noteFrames()
	}
	if err != nil && c.state != nil {
		explainTLS(err)
	}
	return n, err
}

// readFrames gives an HTTP/2 client the header timeout for its first request, and
// for each later block of headers.
func (c *clientConn) readFrames(b []byte) (int, error) {
	// Compression hides how large a block is, so one that goes on counts as the largest.
	if c.frames.continued && !c.hold(2*c.port.MaxHeaderBytes) {
		return 0, errOverloaded
	}
	if !c.intake.await(c.port.PauseTimeout) {
		return 0, errOverloaded
	}
	n, err := c.Conn.Read(b)
	c.frames.scan(b[:n])
	c.noteFrames()
	return n, err
}

func (c *clientConn) noteFrames() {
	c.intake.add(c.frames.data)
	c.frames.data = 0
	if c.frames.blockEnded {
		c.frames.blockEnded = false
		c.readDue.Store(0)
		c.leave()
	}
	if c.frames.inBlock {
		c.readDue.CompareAndSwap(0, c.port.after(c.port.HeaderTimeout))
	}
}

// hold takes places for unfinished headers of a size, or ends the connection.
func (c *clientConn) hold(size int) bool {
	more := int64(size/placeSize) - c.places.Load()
	if more <= 0 {
		return true
	}
	if !c.port.Gate.Enter(int(more)) {
		_ = c.socket.Close()
		return false
	}
	if c.places.Add(more); c.closed.Load() {
		c.leave()
	}
	return true
}

// explainTLS answers a client that speaks plain HTTP to a port with TLS.
func explainTLS(err error) {
	if bad, ok := errors.AsType[tls.RecordHeaderError](err); ok && bad.Conn != nil && bad.RecordHeader[0] >= 'A' && bad.RecordHeader[0] <= 'Z' {
		_, _ = io.WriteString(bad.Conn, "HTTP/1.0 400 Bad Request\r\n\r\nthis port speaks HTTPS\n")
		_ = bad.Conn.Close()
	}
}

func (c *clientConn) Write(b []byte) (int, error) {
	c.writeDue.Store(c.port.after(c.port.PauseTimeout))
	defer c.writeDue.Store(0)
	if c.frames.on.Load() {
		c.noteSent(b)
	}
	return c.Conn.Write(b)
}

func (c *clientConn) noteSent(b []byte) {
	if c.sent == nil {
		c.sent = new(frames)
	}
	c.sent.scan(b)
	c.intake.add(-c.sent.credit)
	c.sent.credit = 0
}

// SetReadDeadline spares each request the timer for the idle timeout, which the watcher keeps.
func (c *clientConn) SetReadDeadline(t time.Time) error {
	if c.phase.Load() == inBetween {
		return nil
	}
	return c.Conn.SetReadDeadline(t)
}

// CloseWrite is all that net/http shows of a 431 of its own.
func (c *clientConn) CloseWrite() error {
	if c.headSize > c.port.MaxHeaderBytes {
		c.noteLongHead()
	}
	return relay.CloseWrite(c.Conn)
}

func (c *clientConn) Close() error {
	if c.closed.Swap(true) {
		return net.ErrClosed
	}
	c.leave()
	c.logins.end()
	c.intake.end()
	c.lookout.endContext()
	if c.unread.Load() {
		go c.linger()
		return nil
	}
	c.port.remove(c)
	return c.Conn.Close()
}

// linger discards what the client still sends. A close with unread bytes is a
// reset, which could cost the client the answer.
func (c *clientConn) linger() {
	defer c.port.remove(c)
	defer c.socket.Close()
	if c.readDue.Store(c.port.after(c.port.HeaderTimeout)); relay.CloseWrite(c.Conn) != nil {
		return
	}
	var buffer relay.Buffer
	defer buffer.Release()
	for c.socket.SetReadDeadline(time.Now().Add(lingerPause)) == nil {
		if _, err := buffer.Next(c.socket); err != nil {
			return
		}
	}
}
