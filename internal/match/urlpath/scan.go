package urlpath

import (
	"strings"

	"github.com/routefeed/routefeed/internal/match/word"
)

// IsTidy reports whether a path starts with a slash and has no segment that
// starts with a dot. Normalising such a path, if it is not escaped, at most
// escapes some of its bytes.
func IsTidy(path string) bool {
	if path == "" || path[0] != '/' {
		return false
	}
	for {
		dot := strings.IndexByte(path[1:], '.')
		if dot < 0 {
			return true
		}
		if path[dot] == '/' {
			return false
		}
		path = path[dot+1:]
	}
}

// Slashes returns a word whose bit i is set if path[i] is a slash.
func Slashes(path string) (slashes uint64) {
	switch n := len(path); {
	case n < 8:
		for i := range n {
			if path[i] == '/' {
				slashes |= 1 << i
			}
		}
		return slashes
	case n > 32:
		return Slashes(path[:32]) | Slashes(path[32:min(n, 64)])<<32
	}
	second, third, fourth := word.Cover(len(path))
	return slashesIn(word.At(path, 0)) | slashesIn(word.At(path, second))<<(second&63) |
		slashesIn(word.At(path, third))<<(third&63) | slashesIn(word.At(path, fourth))<<(fourth&63)
}

func slashesIn(w uint64) uint64 { return word.Gather(word.Equal(w, '/')) }
