package proxy

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strings"
	"sync"
	"time"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/internal/outside"
	"github.com/routefeed/routefeed/internal/relay"
	"github.com/routefeed/routefeed/sink/proxy/internal/http1"
)

// An http2Client is net/http's, made to send what the client for HTTP/1 would.
type http2Client struct{ *http.Transport }

func (p *Proxy) newHTTP2Client(config *tls.Config, dial outside.DialFunc) http2Client {
	var protocols http.Protocols
	protocols.SetHTTP1(config != nil)
	protocols.SetHTTP2(config != nil)
	protocols.SetUnencryptedHTTP2(config == nil)
	return http2Client{&http.Transport{
		DialContext:            dial,
		Protocols:              &protocols,
		TLSClientConfig:        config,
		TLSHandshakeTimeout:    10 * time.Second,
		ExpectContinueTimeout:  time.Second,
		DisableCompression:     true,
		MaxIdleConns:           p.idleConnections,
		MaxIdleConnsPerHost:    p.idleConnections,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
		HTTP2: &http.HTTP2Config{
			// Without pings, streams would go on joining a connection to a pod that is gone.
			SendPingTimeout: 5 * time.Minute,
			// So much of an answer is held for a client that does not read.
			MaxReceiveBufferPerStream: 64 << 10,
			WriteByteTimeout:          defaultPause,
		},
	}}
}

func (c http2Client) RoundTrip(r *http.Request) (*http.Response, error) {
	return c.Send(r, http1.Options{})
}

func (c http2Client) Send(r *http.Request, opts http1.Options) (*http.Response, error) {
	ctx := r.Context()
	if opts.Interim != nil {
		// The transport calls from a goroutine of its own, which may be late.
		var mu sync.Mutex
		returned := false
		defer func() {
			mu.Lock()
			defer mu.Unlock()
			returned = true
		}()
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{Got1xxResponse: func(status int, h textproto.MIMEHeader) error {
			mu.Lock()
			defer mu.Unlock()
			if !returned && status > http.StatusSwitchingProtocols {
				opts.Interim.Interim(status, http.Header(h))
			}
			return nil
		}})
	}
	out := r.WithContext(ctx)
	if _, ok := out.Header["User-Agent"]; !ok {
		out.Header["User-Agent"] = nil // or net/http would add its own
	}
	if path := out.URL.RawPath; path != "" && path != out.URL.EscapedPath() {
		u := *out.URL
		if out.URL = &u; strings.HasPrefix(path, "//") { // as Opaque, it would be taken for a host
			u.RawPath = urlpath.Normalize(path)
		} else {
			u.Opaque = path
		}
	}
	out.Body = detach(out.Body)
	if again := r.GetBody; again != nil {
		out.GetBody = func() (io.ReadCloser, error) {
			body, err := again()
			return detach(body), err
		}
	}
	return c.Transport.RoundTrip(out)
}

// A detached body can be closed while a read waits for the client. The transport
// needs that to end a stream, as when a gRPC server is done first.
type detached struct {
	*io.PipeReader
	start  sync.Once
	source io.ReadCloser
	pipe   *io.PipeWriter
}

func detach(body io.ReadCloser) io.ReadCloser {
	if body == nil || body == http.NoBody {
		return body
	}
	r, w := io.Pipe()
	return &detached{PipeReader: r, source: body, pipe: w}
}

func (d *detached) Read(b []byte) (int, error) {
	d.start.Do(func() {
		go func() {
			_, err := relay.Copy(d.pipe, d.source)
			_, _ = d.pipe.CloseWithError(err), d.source.Close()
		}()
	})
	return d.PipeReader.Read(b)
}

func (d *detached) Close() error {
	d.start.Do(func() { _ = d.source.Close() })
	return d.PipeReader.Close()
}
