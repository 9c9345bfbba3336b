package aside_test

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink/proxy/internal/aside"
)

func TestNoClientInheritsALoginThatIsBoundToAConnection(t *testing.T) {
	var loggedIn sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			loggedIn.Store(r.RemoteAddr, true)
		} else if _, ok := loggedIn.Load(r.RemoteAddr); !ok {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	transport := aside.NewTransport(nil, true)
	defer transport.CloseIdleConnections()
	ask := func(h http.Header) int {
		out, err := aside.NewRequest(t.Context(), &http.Request{Header: h}, http.MethodGet, server.URL)
		require.NoError(t, err)
		res, err := transport.RoundTrip(out)
		require.NoError(t, err)
		defer res.Body.Close()
		return res.StatusCode
	}
	assert.Equal(t, http.StatusOK, ask(http.Header{"Authorization": {"Negotiate ann"}}))
	assert.Equal(t, http.StatusUnauthorized, ask(nil))
}
