package request_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/request"
)

// Reports print a request's URL for the user to try, so it must read back.
func FuzzURLReadsBack(f *testing.F) {
	f.Add("get", "a.test/cart?x=1#top", "X-A: 1")
	f.Add("", "wss://user:secret@[::1]:8443/%2f/../a b", "Accept:")
	f.Fuzz(func(t *testing.T, method, url, header string) {
		first, err := request.New(method, url, header)
		if err != nil || len(first.Header) == 0 { // a Host header may say anything
			return
		}
		assert.Nil(t, first.URL.User)
		second, err := request.New(first.Method, first.URL.String())
		require.NoError(t, err)
		assert.Equal(t, first.Host, second.Host)
		assert.Equal(t, first.URL.RequestURI(), second.URL.RequestURI())
	})
}
