package h2_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"github.com/routefeed/routefeed/sink/proxy/internal/h2"
	"github.com/routefeed/routefeed/sink/proxy/internal/http1"
)

func newClient(t *testing.T, older *http1.Client) *h2.Client {
	if older.MaxIdle = 8; older.Dial == nil {
		older.Dial = new(net.Dialer).DialContext
	}
	c := h2.NewClient(older)
	t.Cleanup(c.CloseIdleConnections)
	return c
}

// listen calls serve for each stream that a client opens.
func listen(t *testing.T, limit uint32, serve func(c net.Conn, frames *http2.Framer, stream uint32)) (url string, connections *atomic.Int32) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { l.Close() })
	connections = new(atomic.Int32)
	go func() {
		for c, err := l.Accept(); err == nil; c, err = l.Accept() {
			connections.Add(1)
			t.Cleanup(func() { c.Close() })
			go func() {
				_, _ = io.CopyN(io.Discard, c, int64(len(http2.ClientPreface)))
				frames := http2.NewFramer(c, c)
				_ = frames.WriteSettings(http2.Setting{ID: http2.SettingMaxConcurrentStreams, Val: limit})
				for f, err := frames.ReadFrame(); err == nil; f, err = frames.ReadFrame() {
					if f.Header().Type == http2.FrameHeaders {
						serve(c, frames, f.Header().StreamID)
					}
				}
			}()
		}
	}()
	return "http://" + l.Addr().String(), connections
}

func answer(frames *http2.Framer, stream uint32, end bool) {
	const status200 = 0x88
	_ = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: stream, BlockFragment: []byte{status200}, EndHeaders: true, EndStream: end})
}

// send leaves the answer open until the test ends.
func send(t *testing.T, c *h2.Client, method, url, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	res, err := c.RoundTrip(req)
	if err == nil {
		t.Cleanup(func() { res.Body.Close() })
	}
	return res, err
}

func TestABurstKeepsToTheServersLimitAndSharesItsDials(t *testing.T) {
	const calls, limit = 60, 3
	url, connections := listen(t, limit, func(_ net.Conn, frames *http2.Framer, stream uint32) {
		assert.Less(t, stream, uint32(2*limit))
		answer(frames, stream, false)
	})
	c := newClient(t, new(http1.Client))
	var burst sync.WaitGroup
	for range calls {
		burst.Go(func() {
			_, err := send(t, c, "POST", url, "call")
			assert.NoError(t, err)
		})
	}
	burst.Wait()
	assert.LessOrEqual(t, connections.Load(), int32(2*calls/limit))
}

func TestOnlyAStreamThatWasRefusedIsOpenedAgain(t *testing.T) {
	for code, times := range map[http2.ErrCode]int{http2.ErrCodeRefusedStream: 6, http2.ErrCodeProtocol: 1} {
		var opened atomic.Int32
		url, _ := listen(t, 10, func(_ net.Conn, frames *http2.Framer, stream uint32) {
			if opened.Add(1) <= 5 {
				_ = frames.WriteRSTStream(stream, code)
			} else {
				answer(frames, stream, true)
			}
		})
		_, err := send(t, newClient(t, new(http1.Client)), "POST", url, "pay")
		assert.Equal(t, times == 1, err != nil, code)
		assert.EqualValues(t, times, opened.Load(), code)
	}
}

func TestAServerThatAllowsNoStreamFailsTheRequest(t *testing.T) {
	url, _ := listen(t, 0, func(_ net.Conn, frames *http2.Framer, stream uint32) {
		_ = frames.WriteRSTStream(stream, http2.ErrCodeRefusedStream)
	})
	_, err := send(t, newClient(t, new(http1.Client)), "GET", url, "")
	require.Error(t, err)
	assert.Regexp(t, "no HTTP/2 stream|REFUSED_STREAM", err.Error())
}

// speakLast returns a client whose server says nothing until it has a request.
func speakLast(t *testing.T, serve func(net.Conn, *http2.Framer)) *h2.Client {
	return newClient(t, &http1.Client{Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			_, _ = io.CopyN(io.Discard, server, int64(len(http2.ClientPreface)))
			frames := http2.NewFramer(server, server)
			for f, err := frames.ReadFrame(); err == nil; f, err = frames.ReadFrame() {
				if f.Header().Type == http2.FrameHeaders {
					go serve(server, frames)
				}
			}
		}()
		return client, nil
	}})
}

func TestTheFirstRequestDoesNotWaitForTheSettings(t *testing.T) {
	c := speakLast(t, func(_ net.Conn, frames *http2.Framer) {
		_ = frames.WriteSettings()
		answer(frames, 1, true)
	})
	_, err := send(t, c, "GET", "http://server:80", "")
	require.NoError(t, err)
	assert.True(t, c.Connected())
}

func TestSettingsThatNeverComeFailTheFirstRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := send(t, speakLast(t, func(net.Conn, *http2.Framer) {}), "GET", "http://server:80", "")
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		_, err = send(t, speakLast(t, func(c net.Conn, _ *http2.Framer) { c.Close() }), "GET", "http://server:80", "")
		assert.ErrorContains(t, err, "ended before the settings")
	})
}

func TestARequestThatHasArrivedIsRepeatedOnlyIfIdempotent(t *testing.T) {
	for method, repeated := range map[string]bool{"GET": true, "DELETE": true, "POST": false} {
		url, _ := listen(t, 10, func(c net.Conn, frames *http2.Framer, stream uint32) {
			if stream == 1 {
				answer(frames, stream, true)
			} else {
				c.Close()
			}
		})
		c := newClient(t, new(http1.Client))
		_, err := send(t, c, "GET", url, "")
		require.NoError(t, err)
		_, err = send(t, c, method, url, "")
		assert.Equal(t, repeated, err == nil, method)
	}
}

// A lateConn has the server close just before a write.
type lateConn struct {
	*net.TCPConn
	closing chan net.Conn
}

func (c lateConn) Write(b []byte) (int, error) {
	select {
	case server := <-c.closing:
		server.Close()
	default:
	}
	return c.TCPConn.Write(b)
}

func TestARequestThatCrossesTheCloseIsSentAgain(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells what the server has acknowledged")
	}
	served, closing := make(chan net.Conn, 3), make(chan net.Conn, 1)
	url, _ := listen(t, 10, func(c net.Conn, frames *http2.Framer, stream uint32) {
		served <- c
		answer(frames, stream, true)
	})
	c := newClient(t, &http1.Client{Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		tcp, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return lateConn{tcp.(*net.TCPConn), closing}, nil
	}})
	// After the second request nothing is unread, which would turn the close into a reset.
	for range 2 {
		_, err := send(t, c, "GET", url, "")
		require.NoError(t, err)
	}
	<-served
	closing <- <-served
	_, err := send(t, c, "POST", url, "pay")
	require.NoError(t, err)
	assert.Len(t, served, 1)
}

// A brokenConn fails the first write of a body, and says so.
type brokenConn struct {
	net.Conn
	failed chan struct{}
}

func (c brokenConn) Write(b []byte) (int, error) {
	select {
	case <-c.failed:
	default:
		if bytes.Contains(b, []byte("the body")) {
			close(c.failed)
			return 0, syscall.EPIPE
		}
	}
	return c.Conn.Write(b)
}

func TestAGoAwayCountsThoughAWriteFailsFirst(t *testing.T) {
	failed := make(chan struct{})
	var streams atomic.Int32
	url, _ := listen(t, 10, func(_ net.Conn, frames *http2.Framer, stream uint32) {
		if <-failed; streams.Add(1) == 1 {
			_ = frames.WriteGoAway(0, http2.ErrCodeNo, nil)
		} else {
			answer(frames, stream, true)
		}
	})
	c := newClient(t, &http1.Client{Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		tcp, err := new(net.Dialer).DialContext(ctx, network, address)
		return brokenConn{tcp, failed}, err
	}})
	_, err := send(t, c, "POST", url, "the body")
	assert.NoError(t, err)
}

func TestTLSDecidesTheVersion(t *testing.T) {
	for offered, want := range map[bool]string{true: "HTTP/2.0 body", false: "HTTP/1.1 body"} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			assert.NotNil(t, r.TLS)
			fmt.Fprint(w, r.Proto, " ", string(body))
		}))
		server.EnableHTTP2 = offered
		server.StartTLS()
		defer server.Close()
		c := newClient(t, &http1.Client{TLS: &tls.Config{InsecureSkipVerify: true}})
		for range 2 {
			res, err := send(t, c, "POST", server.URL, "body")
			require.NoError(t, err)
			got, _ := io.ReadAll(res.Body)
			assert.Equal(t, want, string(got))
		}
	}
}

func TestExchangesAreThoseOfTransport(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		w.Header().Set("Date", "today")
		w.Header().Set("Trailer", "Size")
		w.Header().Set("Seen", fmt.Sprint(r.Proto, r.Method, r.RequestURI, r.Host, r.ContentLength, r.Header, err))
		_, _ = w.Write(body)
		w.Header().Set("Size", fmt.Sprint(len(body)))
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	theirs := server.Client().Transport.(*http.Transport)
	theirs.DisableCompression = true
	ours := newClient(t, &http1.Client{TLS: theirs.TLSClientConfig})

	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 200 {
		method, target := pick("GET", "POST", "PUT", "DELETE", "PURGE"), pick("", "/a%2Fb", "//x?", "/a;b?q=%zz", "/%61")
		text, unsized := strings.Repeat("x", []int{0, 1, 100_000}[random.IntN(3)]), random.IntN(2) == 0
		name, value, _ := strings.Cut(pick("A: 1", "B: ", "Te: trailers", "Big: "+strings.Repeat("b", 20_000), "Authorization: NTLM x"), ": ")
		exchange := func(via http.RoundTripper) string {
			req, err := http.NewRequestWithContext(t.Context(), method, server.URL+target, strings.NewReader(text))
			require.NoError(t, err)
			if req.Header = (http.Header{"User-Agent": {"test"}, name: {value}}); unsized && text != "" {
				req.ContentLength = -1
			}
			res, err := via.RoundTrip(req)
			require.NoError(t, err)
			defer res.Body.Close()
			body, err := io.ReadAll(res.Body)
			return fmt.Sprint(res.Status, res.Header, res.Trailer, string(body), err)
		}
		require.Equal(t, exchange(theirs), exchange(ours))
	}
}
