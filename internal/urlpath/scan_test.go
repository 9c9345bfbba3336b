package urlpath_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/urlpath"
)

func checkScan(t *testing.T, path string) {
	if _, plain := urlpath.Scan(path); plain != urlpath.IsPlain(path) {
		t.Fatalf("Scan(%q) says plain is %v", path, plain)
	}
	normal := urlpath.Normalize(path)
	var want uint64
	for i, c := range []byte(normal) {
		if c == '/' {
			want |= 1 << i
		}
	}
	if slashes, _ := urlpath.Scan(normal); slashes != want {
		t.Fatalf("the slashes of %q are %b, not %b", normal, want, slashes)
	}
}

func TestScanSeesEveryByteInEveryPlace(t *testing.T) {
	for _, length := range []int{1, 7, 8, 9, 15, 16, 23, 70} {
		for at := range length {
			for c := range 256 {
				for _, filler := range []string{"a", "/"} {
					path := []byte("/" + strings.Repeat(filler, length-1))
					path[at] = byte(c)
					checkScan(t, string(path))
				}
			}
		}
	}
	_, plain := urlpath.Scan("/a/long/enough.path")
	require.True(t, plain)
}

func FuzzScan(f *testing.F) {
	for path := range normalForms {
		f.Add(path)
	}
	f.Fuzz(checkScan)
}
