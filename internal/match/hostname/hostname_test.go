package hostname_test

import (
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/internal/match/hostname"
)

func TestIntersect(t *testing.T) {
	for _, c := range [][3]string{
		{"", "", ""}, {"", "a.test", "a.test"}, {"*.test", "b.a.test", "b.a.test"}, {"*.test", "*.a.test", "*.a.test"},
		{"*.test", "*.test", "*.test"}, {"*.a.test", "a.test", "none"}, {"*.a.test", "ba.test", "none"}, {"a.test", "b.test", "none"},
	} {
		for _, pair := range [][2]string{{c[0], c[1]}, {c[1], c[0]}} {
			got, ok := hostname.Intersect(pair[0], pair[1])
			if !ok {
				got = "none"
			}
			assert.Equal(t, c[2], got, pair)
		}
	}
}

func TestSplit(t *testing.T) {
	for given, want := range map[string]string{
		"a.test": "a.test 0", "A.test.:8080": "A.test 8080", "a.test..": "a.test. 0", "a.test:": "a.test 0", "host1": "host1 0",
		"[::1]": "[::1] 0", "[::1]:80": "[::1] 80", "a:99999999999999999999": "a 0", "": " 0",
	} {
		host, port := hostname.Split(given)
		assert.Equal(t, want, host+" "+strconv.Itoa(int(port)), given)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("a.test.:8080")
	f.Add("[::1]:65536")
	f.Fuzz(func(t *testing.T, given string) {
		host, port := hostname.Split(given)
		assert.True(t, strings.HasPrefix(given, host))
		_, digits, _ := net.SplitHostPort(given)
		if want, err := strconv.ParseUint(digits, 10, 16); err == nil {
			assert.EqualValues(t, want, port)
		}
	})
}
