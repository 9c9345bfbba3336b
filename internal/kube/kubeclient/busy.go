package kubeclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/routefeed/routefeed/internal/pause"
)

// whileBusy repeats a read for as long as the server answers "too many
// requests", as it does while it fills its cache of a kind, and never sooner
// than the server asks. It replaces client-go's retries, which would also hide a
// lost connection for ten seconds.
func whileBusy[T any](ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	pauses := pause.Schedule{First: 50 * time.Millisecond, Longest: 4 * time.Second}.Backoff()
	var asked atomic.Int64
	ctx = context.WithValue(ctx, retryAfter{}, &asked)
	for {
		result, err := read(ctx)
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err // callers name the request more briefly
		}
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("no answer in time: %w", err)
		}
		if !apierrors.IsTooManyRequests(err) || !pause.Sleep(ctx, max(pauses.Step(), time.Duration(asked.Load())*time.Second)) {
			return result, err
		}
	}
}

// retryAfter hands that header to whileBusy. An error of client-go lacks it if
// the answer has a Status as its body.
type retryAfter struct{ next http.RoundTripper }

func (r retryAfter) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := r.next.RoundTrip(req)
	if asked, ok := req.Context().Value(retryAfter{}).(*atomic.Int64); ok && err == nil {
		seconds, _ := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 16) // zero without one
		asked.Store(seconds)
	}
	return resp, err
}

func (r retryAfter) WrappedRoundTripper() http.RoundTripper { return r.next }
