package apisix_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/apisixtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/apisix"
	"github.com/routefeed/routefeed/source"
)

func syncOnce(t *testing.T, address string, key apisix.Key, opts ...apisix.Option) error {
	s, err := apisix.New(address, key, opts...)
	require.NoError(t, err)
	return s.Apply(t.Context(), batch(true, backend("cart")))
}

func TestRetriesAreFastThenSlow(t *testing.T) {
	needs := start(t).sink.Needs()
	assert.True(t, needs.Remote && needs.LeaderOnly)
	assert.Equal(t, time.Second, needs.Backoff(5))
	assert.Equal(t, time.Minute, needs.Backoff(6))
}

func TestTheKeyIsReadForEachBatch(t *testing.T) {
	server := apisixtest.Start(t)
	file := filepath.Join(t.TempDir(), "key")
	s, err := apisix.New(server.URL+"/apisix/admin/", apisix.KeyFromFile(file))
	require.NoError(t, err)
	require.ErrorContains(t, s.Apply(t.Context(), batch(true)), "no such file")
	for content, want := range map[string]string{"\n": "empty", "secret\nmore": "one line", "s\x00e\x00": "UTF-8", "secret": "401"} {
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		err := s.Apply(t.Context(), batch(true))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
		assert.False(t, sink.IsPermanent(err))
	}
	wide := "\xff\xfe" + strings.Join(strings.Split(apisixtest.Key+"\r\n", ""), "\x00") + "\x00" // as PowerShell saves it
	for _, content := range []string{"\ufeff" + apisixtest.Key + "\r\n", wide} {
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		require.NoError(t, s.Apply(t.Context(), batch(true)))
	}

	require.ErrorContains(t, syncOnce(t, server.URL, apisix.KeyFromEnv("TEST_APISIX_KEY")), "not set")
	t.Setenv("TEST_APISIX_KEY", apisixtest.Key)
	require.NoError(t, syncOnce(t, server.URL, apisix.KeyFromEnv("TEST_APISIX_KEY")))
}

func TestOddAnswersFailTheBatchWithoutTheKey(t *testing.T) {
	elsewhere := apisixtest.Start(t)
	for want, answer := range map[string]http.HandlerFunc{
		"500 Internal Server Error: bad [key]": func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusInternalServerError)
			fmt.Fprintf(w, `{"error_msg": "bad %s"}`, r.Header.Get("X-API-KEY"))
		},
		`malformed HTTP response "[key]"`: func(w http.ResponseWriter, r *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); assert.NoError(t, err) {
				fmt.Fprintln(conn, r.Header.Get("X-API-KEY"))
				conn.Close()
			}
		},
		"307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL+r.RequestURI, http.StatusTemporaryRedirect)
		},
		"404":             http.NotFound,
		"allow_admin":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) },
		"not a list":      func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"API of APISIX 3": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"count": 0, "node": {"nodes": []}}`) },
	} {
		server := httptest.NewServer(answer)
		err := syncOnce(t, server.URL, key)
		server.Close()
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), apisixtest.Key)
	}
	assert.Empty(t, elsewhere.Requests())
}

func TestAnOutageEndsTheBatchEarly(t *testing.T) {
	r := start(t)
	r.sync()
	r.SetKey("rotated")
	var backends []*source.Backend
	for i := range 100 {
		backends = append(backends, backend(fmt.Sprint("b", i)))
	}
	require.ErrorContains(t, r.sink.Apply(t.Context(), batch(false, backends...)), "401")
	assert.Less(t, len(r.Writes()), 20)
}

func TestAPrivateCA(t *testing.T) {
	target, err := url.Parse(apisixtest.Start(t).URL)
	require.NoError(t, err)
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(target))
	defer front.Close()
	require.ErrorContains(t, syncOnce(t, front.URL, key), "certificate")
	require.NoError(t, syncOnce(t, front.URL, key, apisix.WithTransport(front.Client().Transport)))
}

func TestNewRefusesBadSettings(t *testing.T) {
	for _, address := range []string{"", "secret:9180", "ftp://secret", "http://a:secret@b", "http://a?api_key=secret", "http://secret\n"} {
		_, err := apisix.New(address, key)
		require.ErrorContains(t, err, "url: ")
		assert.NotContains(t, err.Error(), "secret")
	}
	for want, opt := range map[string]apisix.Option{"owner: ": apisix.WithOwner("a_b"), "resync: ": apisix.WithResync(-1), "retry: ": apisix.WithRetry(0, 0)} {
		_, err := apisix.New("http://apisix.example", key, opt)
		require.ErrorContains(t, err, want)
	}
}
