package access_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink/proxy/access"
	"github.com/routefeed/routefeed/source"
)

func ExampleLog() {
	log := &access.Log{To: os.Stdout}
	log.Observe(context.Background(), &access.Entry{
		Start: time.Date(2026, 5, 4, 3, 2, 1, 7e6, time.UTC), Duration: 1500 * time.Microsecond, Client: netip.MustParseAddr("203.0.113.9"),
		Method: "GET", Path: "/cart", Query: "token=secret", Status: 200, Sent: 12,
		Series: access.Series{
			Object:  source.Ref{Kind: "HTTPRoute", Namespace: "shop", Name: "cart"},
			Backend: source.BackendID{Namespace: "shop", Name: "cart", Port: 80},
		},
	})
	_ = log.Close()
	// Output: {"time":"2026-05-04T03:02:01.007Z","client":"203.0.113.9","method":"GET","path":"/cart","status":200,"received":0,"sent":12,"duration":0.001500,"route":"HTTPRoute shop/cart","backend":"shop/cart:80"}
}

func FuzzAClientsTextStaysText(f *testing.F) {
	for _, text := range []string{`","status":500`, "a\nb\x1b[2J\x7f", "\xff\xc3", "é\u202e😀", `\`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = text[:min(len(text), 2048)]
		var out strings.Builder
		log := &access.Log{To: &out, Queries: true}
		log.Observe(t.Context(), &access.Entry{UserAgent: text, Query: text})
		require.NoError(t, log.Close())
		require.Regexp(t, `^[ -~]*\n$`, out.String())
		var line struct{ UserAgent, Query string }
		require.NoError(t, json.Unmarshal([]byte(out.String()), &line))
		require.Equal(t, string([]rune(text)), line.UserAgent)
		require.Equal(t, line.UserAgent, line.Query)
	})
}

func TestAWriterThatHangsCostsLinesAndNoTime(t *testing.T) {
	r, w := io.Pipe()
	log := &access.Log{To: w, Logger: slog.New(slog.DiscardHandler)}
	const lines = 6000
	for range lines {
		log.Observe(t.Context(), &access.Entry{Path: strings.Repeat("a", 2000)})
	}
	require.Positive(t, log.Dropped())
	go func() {
		for log.Close() != nil { // a slow machine needs more than one wait
			continue
		}
		w.Close()
	}()
	written, err := io.ReadAll(r)
	require.NoError(t, err)
	assert.Equal(t, lines, strings.Count(string(written), "\n")+int(log.Dropped()))
}

func TestAFileFollowsARotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "access.log")
	f, err := access.OpenFile(path)
	require.NoError(t, err)
	defer f.Close()
	_, _ = io.WriteString(f, "old\n")
	require.NoError(t, os.Rename(path, path+".1"))
	_, _ = io.WriteString(f, "new\n")
	for name, want := range map[string]string{path + ".1": "old\n", path: "new\n"} {
		got, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}
