package proxy_test

import (
	"crypto/tls"
	"io"
	"net/http"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/sink/proxy"
)

func TestAClientThatLeavesEndsTheCallToItsBackend(t *testing.T) {
	const quick, held = "GET /quick HTTP/1.1\r\nHost: example.com\r\n\r\n", getRoot + "\r\n"
	for name, send := range map[string]func(wire){
		"first request": func(w wire) { _, _ = io.WriteString(w, held) },
		"later request": func(w wire) {
			_, _ = io.WriteString(w, quick)
			assert.Contains(t, w.head(), "200")
			_, _ = io.WriteString(w, held)
		},
		"pipelined": func(w wire) { _, _ = io.WriteString(w, quick+held) },
		"with a body": func(w wire) {
			_, _ = io.WriteString(w, "PUT / HTTP/1.1\r\nHost: example.com\r\nContent-Length: 1\r\n\r\nx")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			arrived := make(chan bool, 1)
			r.service("web", r.pod(func(w http.ResponseWriter, req *http.Request) {
				if req.URL.Path != "/quick" {
					arrived <- true
					hang(w, req)
				}
			}))
			r.route(toWeb)
			gate := r.limited(proxy.Server{})
			w := connect(t, r.address, "")
			send(w)
			<-arrived
			w.Close()
			awaitRequests(t, gate, 0)
		})
	}
}

// slowly serves a handler late enough for the server to have looked whether its client has left.
func slowly(t *testing.T, h http.HandlerFunc) (address string, arrived chan bool) {
	arrived = make(chan bool, 8)
	address, _ = serve(t, &proxy.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		runtime.Gosched() // as a wait for a backend does, so that net/http starts its read
		arrived <- true
		time.Sleep(150 * time.Millisecond)
		assert.NoError(t, r.Context().Err())
		h(w, r)
	})})
	return address, arrived
}

func TestLookingForADepartureLosesNoByteOfLaterRequests(t *testing.T) {
	address, arrived := slowly(t, func(w http.ResponseWriter, r *http.Request) { w.Header().Set("X-Asked", r.Method+" "+r.URL.Path) })
	request := func(line string) string { return line + " HTTP/1.1\r\nHost: example.com\r\n\r\n" }
	w := connect(t, address, request("GET /1")+request("GET /2"))
	<-arrived
	w.say(request("DELETE /3"))
	for _, line := range []string{"GET /1", "GET /2", "DELETE /3"} {
		assert.Contains(t, w.head(), "X-Asked: "+line+"\r\n")
	}
	w.say(request("GET /4"))
	assert.Contains(t, w.head(), "X-Asked: GET /4\r\n")
}

func TestLookingForADepartureLosesNoByteOfATunnel(t *testing.T) {
	address, arrived := slowly(t, func(w http.ResponseWriter, _ *http.Request) {
		if conn, buffered, err := http.NewResponseController(w).Hijack(); assert.NoError(t, err) {
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\n\r\n")
			_, _ = io.CopyN(conn, buffered, 5)
		}
	})
	for _, early := range []int{0, 2} {
		w := connect(t, address, getRoot+"\r\n")
		<-arrived
		w.say("hello"[:early])
		assert.Contains(t, w.head(), "101")
		w.say("hello"[early:])
		echoed, _ := io.ReadAll(w)
		assert.Equal(t, "hello", string(echoed))
	}
}

func TestAClientThatLeavesWithTLSEndsItsRequest(t *testing.T) {
	arrived, ended := make(chan bool), make(chan bool)
	address, _ := serve(t, &proxy.Server{
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{testcert.New(t, "edge").Pair}},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			close(arrived)
			hang(w, r)
			close(ended)
		})})
	conn, err := tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true})
	require.NoError(t, err)
	_, _ = io.WriteString(conn, getRoot+"\r\n")
	<-arrived
	require.NoError(t, conn.Close())
	select {
	case <-ended:
	case <-time.After(feedtest.Patience):
		assert.Fail(t, "the request goes on")
	}
}
