package urlpath_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/routefeed/routefeed/internal/match/urlpath"
)

func checkScan(t *testing.T, path string) {
	tidy := urlpath.IsTidy(path)
	if tidy != (strings.HasPrefix(path, "/") && !strings.Contains(path, "/.")) {
		t.Fatalf("IsTidy(%q) is %v", path, tidy)
	}
	if tidy {
		if decoded, _ := url.PathUnescape(urlpath.Of(&url.URL{Path: path})); decoded != path {
			t.Fatalf("normalising the tidy %q does more than escape it: %q", path, decoded)
		}
	}
	var want uint64
	for i, c := range []byte(path) {
		if c == '/' {
			want |= 1 << i
		}
	}
	if slashes := urlpath.Slashes(path); slashes != want {
		t.Fatalf("the slashes of %q are %b, not %b", path, want, slashes)
	}
}

func TestScanSeesEveryByteInEveryPlace(t *testing.T) {
	for _, length := range []int{1, 7, 8, 9, 17, 32, 33, 70} {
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
}

func FuzzScan(f *testing.F) {
	for path := range normalForms {
		f.Add(path)
	}
	f.Add("/a.b./.c")
	f.Fuzz(checkScan)
}
