package h2

import (
	"io"
	"net/http"
	"sync"

	"github.com/routefeed/routefeed/internal/relay"
)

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
