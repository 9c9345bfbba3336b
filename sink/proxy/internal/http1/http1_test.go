package http1_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink/proxy/internal/http1"
)

func newClient(t testing.TB) *http1.Client {
	c := &http1.Client{Dial: new(net.Dialer).DialContext, MaxIdle: 8}
	t.Cleanup(c.CloseIdleConnections)
	return c
}

// listen runs serve for each connection, which is closed afterwards.
func listen(t testing.TB, serve func(net.Conn, *bufio.Reader)) (url string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { l.Close() })
	go func() {
		for c, err := l.Accept(); err == nil; c, err = l.Accept() {
			go func() {
				defer c.Close()
				serve(c, bufio.NewReader(c))
			}()
		}
	}()
	return "http://" + l.Addr().String()
}

// next reads a request with its body, or returns nil.
func next(r *bufio.Reader) (*http.Request, string) {
	req, err := http.ReadRequest(r)
	if err != nil {
		return nil, ""
	}
	body, _ := io.ReadAll(req.Body)
	return req, string(body)
}

func ok(body string) string {
	return fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

// outcome is all that a caller sees of an exchange.
type outcome struct {
	Status          int
	Header, Trailer http.Header
	Body            string
	Failed          bool
}

func send(t testing.TB, via http.RoundTripper, method, url string, body io.Reader, header http.Header) outcome {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	require.NoError(t, err)
	if header != nil {
		req.Header = header
	}
	res, err := via.RoundTrip(req)
	if err != nil {
		return outcome{Failed: true}
	}
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	return outcome{res.StatusCode, res.Header, res.Trailer, string(data), err != nil}
}

func TestRequestsArriveAsThoseOfTransportDo(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		w.Header().Set("Date", "today")
		fmt.Fprintln(w, r.Method, r.RequestURI, r.Host, r.ContentLength, r.TransferEncoding, r.Header, err, string(body))
	})
	for _, server := range []*httptest.Server{httptest.NewServer(handler), httptest.NewTLSServer(handler)} {
		defer server.Close()
		ours, theirs := newClient(t), server.Client().Transport.(*http.Transport)
		ours.TLS, theirs.DisableCompression, theirs.ExpectContinueTimeout = theirs.TLSClientConfig, true, time.Second
		if server.TLS == nil {
			ours.TLS = nil
		}
		random := rand.New(rand.NewPCG(1, 2))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		for range 200 {
			method, target := pick("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "PURGE"), pick("", "/a%2Fb", "//x?", "/a;b?q=%zz", "/%61")
			text, chunked := strings.Repeat(pick("x", "0\r\n\r\nGET / HTTP/1.1\r\n\r\n"), []int{0, 1, 4096, 5000}[random.IntN(4)]), random.IntN(2) == 0
			header := http.Header{"User-Agent": {"test"}}
			for range random.IntN(4) {
				name, value, _ := strings.Cut(pick("A: 1", "A: 2", "B: ", "Host: other", "Transfer-Encoding: chunked", "Big: "+strings.Repeat("b", 9000),
					"Sec-Websocket-Key: k", "C: split\r\nD: 1", "Bad Name: 1", "Expect: 100-continue"), ": ")
				header[name] = append(header[name], value)
			}
			body := func() io.Reader {
				if chunked && text != "" {
					return iotest.HalfReader(strings.NewReader(text))
				}
				return strings.NewReader(text)
			}
			require.Equal(t, send(t, theirs, method, server.URL+target, body(), header.Clone()), send(t, ours, method, server.URL+target, body(), header))
		}
	}
}

var answers = []string{
	ok("hello"), ok(""), ok("one") + ok("forged"), ok("one") + "\r\n", ok("cut short")[:42],
	"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nTrailer: T\r\n\r\n2\r\nab\r\n0\r\nT: 1\r\n\r\n",
	"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Length: 3\r\n\r\n0\r\n\r\n" + ok("forged"),
	"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n" + ok("forged"),
	"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
	"HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\n\r\nab",
	"HTTP/1.1 204 No Content\r\nContent-Length: 44\r\n\r\n" + ok("forged"),
	"HTTP/1.1 304 Not Modified\r\n\r\n" + ok("forged"),
	"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + ok("late"),
	"HTTP/1.0 200 OK\r\n\r\nto the end", "HTTP/1.1 200 OK\nA: b\n c\nContent-Length: 0\n\n", "SSH-2.0\r\n", "",
}

func TestAnswersAreReadAsByTransport(t *testing.T) {
	for _, answer := range answers {
		url := listen(t, func(c net.Conn, r *bufio.Reader) {
			next(r)
			_, _ = io.WriteString(c, answer)
		})
		for _, method := range []string{"GET", "HEAD"} {
			theirs := &http.Transport{DisableCompression: true, DisableKeepAlives: true}
			assert.Equal(t, send(t, theirs, method, url, nil, nil), send(t, newClient(t), method, url, nil, nil), "%s %q", method, answer)
		}
	}
}

// However a body's bytes are split, its chunks mean what they do to net/http.
func FuzzChunksAreReadAsByNetHTTP(f *testing.F) {
	for _, body := range []string{"2\r\nab\r\nA\r\n0123456789\r\n0\r\nT: 1\r\n\r\n", "1\r\na\r\n1;x=y\r\nb\r\n1\r\nc\r\n0\r\n\r\n", "1 \r\na\r\n0\r\n\r\n",
		"1\na\r\n0\r\n\r\n", "1\r\nab\r\n0\r\n\r\n", "1\r\na\n0\r\n\r\n", "+1\r\na\r\n0\r\n\r\n", "00000000000000001\r\na\r\n0\r\n\r\n",
		"ffffffffffffffff\r\na", "7000000000000000\r\na", "1\r\na\r", "1\r\na\r\n", "1\r\na\r\n0\r\n", "\r\n", ""} {
		f.Add(body, uint8(0))
		f.Add(body, uint8(255))
	}
	f.Fuzz(func(t *testing.T, body string, step uint8) {
		answer := "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + body
		c := newClient(t)
		c.Dial = func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			go func() {
				defer server.Close()
				next(bufio.NewReader(server))
				for part := range slices.Chunk([]byte(answer), int(step)+1) {
					_, _ = server.Write(part)
				}
			}()
			return client, nil
		}
		res, err := http.ReadResponse(bufio.NewReader(strings.NewReader(answer)), nil)
		require.NoError(t, err)
		defer res.Body.Close()
		data, err := io.ReadAll(res.Body)
		require.Equal(t, outcome{200, res.Header, res.Trailer, string(data), err != nil}, send(t, c, "GET", "http://server", nil, nil))
	})
}

// Whatever a server answers, and however little of it is read, the next request
// gets its own answer. And whatever a body holds, the server sees one request.
func FuzzNoByteReachesAnotherExchange(f *testing.F) {
	for _, answer := range answers {
		f.Add([]byte(answer), []byte("0\r\n\r\nGET /smuggled HTTP/1.1\r\nHost: a\r\n\r\n"), uint8(len(answer)), uint16(500))
		f.Add([]byte(answer), []byte{}, uint8(0), uint16(2))
	}
	var script atomic.Pointer[[]byte]
	var smuggled atomic.Bool
	written := make(chan string, 1)
	url := listen(f, func(c net.Conn, r *bufio.Reader) {
		for req, body := next(r); req != nil; req, body = next(r) {
			switch req.URL.Path {
			case "/first":
				_, _ = c.Write(*script.Load())
				written <- body
			case "/second":
				_, _ = io.WriteString(c, ok("second "+req.URL.RawQuery))
			default:
				smuggled.Store(true)
			}
		}
	})
	f.Fuzz(func(t *testing.T, answer, body []byte, flags uint8, read uint16) {
		if len(answer) > 16<<10 {
			t.Skip("a write that may arrive in parts")
		}
		script.Store(&answer)
		c, method, reader := newClient(t), []string{"POST", "HEAD"}[flags&1], io.Reader(bytes.NewReader(body))
		if flags&2 != 0 {
			reader = iotest.HalfReader(reader)
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		req, err := http.NewRequestWithContext(ctx, method, url+"/first", reader)
		require.NoError(t, err)
		done := make(chan struct{})
		go func() {
			defer close(done)
			if res, err := c.RoundTrip(req); err == nil {
				_, _ = io.CopyN(io.Discard, res.Body, int64(read))
				res.Body.Close()
			}
		}()
		require.Equal(t, string(body), <-written)
		defer time.AfterFunc(20*time.Millisecond, cancel).Stop() // the answer may be unfinished
		<-done
		nonce := fmt.Sprint(rand.Uint64())
		require.Equal(t, "second "+nonce, send(t, c, "POST", url+"/second?"+nonce, strings.NewReader("x"), nil).Body)
		require.False(t, smuggled.Load())
	})
}

func TestWhatComesOnAnIdleConnectionIsNobodysAnswer(t *testing.T) {
	for _, then := range []string{ok("forged"), ""} {
		idle, spoken := make(chan struct{}), make(chan struct{})
		url := listen(t, func(c net.Conn, r *bufio.Reader) {
			req, _ := next(r)
			if _, _ = io.WriteString(c, ok("own")); req.Method == http.MethodGet {
				<-idle
				if _, _ = io.WriteString(c, then); then == "" {
					c.Close()
				}
				close(spoken)
				next(r)
			}
		})
		c := newClient(t)
		send(t, c, "GET", url, nil, nil)
		close(idle)
		<-spoken
		assert.Equal(t, "own", send(t, c, "POST", url, iotest.HalfReader(strings.NewReader("cannot be sent twice")), nil).Body)
	}
}

func TestWhatTLSHasBufferedIsNobodysAnswer(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	long := strings.Repeat("x", 8192-len(ok(""))-3) // ends with a buffer of the client
	url := listen(t, func(c net.Conn, _ *bufio.Reader) {
		secure := tls.Server(c, &tls.Config{Certificates: server.TLS.Certificates, DynamicRecordSizingDisabled: true})
		for r := bufio.NewReader(secure); ; {
			if req, _ := next(r); req == nil {
				return
			}
			_, _ = io.WriteString(secure, ok(long)+ok("forged"))
		}
	})
	c := newClient(t)
	c.TLS = &tls.Config{InsecureSkipVerify: true}
	for range 2 {
		assert.Len(t, send(t, c, "GET", url, nil, nil).Body, len(long))
	}
}

// A lateConn has the server close between the client's check and its write.
type lateConn struct {
	*net.TCPConn
	beforeWrite func()
}

func (c lateConn) Write(b []byte) (int, error) {
	c.beforeWrite()
	return c.TCPConn.Write(b)
}

func TestARequestThatCrossesTheCloseIsSentAgain(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells what the server has acknowledged")
	}
	first := make(chan net.Conn, 1)
	var posts atomic.Int32
	url := listen(t, func(c net.Conn, r *bufio.Reader) {
		for req, _ := next(r); req != nil; req, _ = next(r) {
			if req.Method == http.MethodGet {
				first <- c
			} else {
				posts.Add(1)
			}
			_, _ = io.WriteString(c, ok("done"))
		}
	})
	c := newClient(t)
	c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		tcp, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return lateConn{tcp.(*net.TCPConn), func() {
			if len(first) > 0 {
				(<-first).Close()
			}
		}}, nil
	}
	send(t, c, "GET", url, nil, nil)
	assert.Equal(t, "done", send(t, c, "POST", url, strings.NewReader("pay"), nil).Body)
	assert.EqualValues(t, 1, posts.Load())
}

func TestARequestThatHasArrivedIsRepeatedOnlyIfIdempotent(t *testing.T) {
	for request, times := range map[string]int{"POST pay": 1, "POST ": 1, "PUT more": 1, "GET pay": 2, "PUT ": 2, "DELETE ": 2} {
		var arrived atomic.Int32
		url := listen(t, func(c net.Conn, r *bufio.Reader) {
			for req, _ := next(r); req != nil; req, _ = next(r) {
				if req.URL.Path == "/die" {
					arrived.Add(1)
					return
				}
				_, _ = io.WriteString(c, ok(""))
			}
		})
		c := newClient(t)
		send(t, c, "GET", url, nil, nil)
		method, body, _ := strings.Cut(request, " ")
		assert.True(t, send(t, c, method, url+"/die", strings.NewReader(body), nil).Failed)
		assert.EqualValues(t, times, arrived.Load(), request)
	}
}

func TestWhatCannotBeRepeatedKeepsClearOfAnIdleTimeout(t *testing.T) {
	for _, c := range []struct {
		timeout, pause time.Duration
		connections    int
	}{{5 * time.Millisecond, 0, 10}, {300 * time.Millisecond, 298 * time.Millisecond, 10}, {time.Hour, 298 * time.Millisecond, 2}, {time.Hour, 0, 1}} {
		synctest.Test(t, func(t *testing.T) {
			client, connections := newClient(t), 0
			client.Dial = func(context.Context, string, string) (net.Conn, error) {
				near, far := net.Pipe()
				connections++
				go serveUntilIdle(far, c.timeout)
				return near, nil
			}
			for range 10 {
				assert.Equal(t, 200, send(t, client, "POST", "http://server", nil, nil).Status, c)
				time.Sleep(c.pause)
			}
			assert.Equal(t, c.connections, connections, c)
		})
	}
}

// serveUntilIdle ignores a request that crosses its close, which takes 5 ms to arrive.
func serveUntilIdle(c net.Conn, timeout time.Duration) {
	defer c.Close()
	r, closes := bufio.NewReader(c), time.Now().Add(time.Hour)
	for req, _ := next(r); req != nil && time.Until(closes) > 5*time.Millisecond; req, _ = next(r) {
		_, _ = io.WriteString(c, ok(""))
		closes = time.Now().Add(timeout)
		_ = c.SetReadDeadline(closes)
	}
}

func TestWhichConnectionsAreKept(t *testing.T) {
	for name, c := range map[string]struct {
		answer, login string
		connections   int
	}{
		"a plain one":       {"", "Basic a", 1},
		"a long keep-alive": {"Keep-Alive: max=5, timeout=600\r\n", "", 1},
		"none":              {"Keep-Alive: timeout=0\r\n", "", 3},
		"a close":           {"Connection: close\r\n", "", 3},
		"a login":           {"", "ntlm abc", 3},
	} {
		var connections atomic.Int32
		url := listen(t, func(conn net.Conn, r *bufio.Reader) {
			connections.Add(1)
			for req, _ := next(r); req != nil; req, _ = next(r) {
				_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n"+c.answer+"Content-Length: 1\r\n\r\nx")
			}
		})
		client := newClient(t)
		for range 3 {
			require.Equal(t, "x", send(t, client, "GET", url, nil, http.Header{"Authorization": {c.login}}).Body)
		}
		assert.EqualValues(t, c.connections, connections.Load(), name)
	}
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	url := listen(t, func(c net.Conn, r *bufio.Reader) {
		for req, body := next(r); req != nil; req, body = next(r) {
			_, _ = io.WriteString(c, ok(body))
		}
	})
	c := newClient(t)
	var calls sync.WaitGroup
	for i := range 16 {
		calls.Go(func() {
			for j := range 50 {
				text := strings.Repeat(fmt.Sprint(i, "-", j, ";"), 1+j*40)
				assert.Equal(t, text, send(t, c, "POST", url, strings.NewReader(text), nil).Body)
			}
			c.CloseIdleConnections()
		})
	}
	calls.Wait()
}
