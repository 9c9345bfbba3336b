package jsonlines_test

import (
	"context"
	"io"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/jsonlines"
	"github.com/routefeed/routefeed/sink"
)

func TestAFullPipeDoesNotHoldUpAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		defer r.Close()
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			_, _ = r.Read(make([]byte, 1))
			cancel()
		}()
		require.ErrorIs(t, jsonlines.Sink{Out: w}.Apply(ctx, &sink.Batch{Complete: true}), context.Canceled)
	})
}
