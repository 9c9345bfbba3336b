package nginx_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
)

// A row is a request, and what ingress-nginx has made of it.
type row struct {
	question
	Status                          int
	Location, Backend, BackendPath  string
	ResponseHeaders, BackendHeaders map[string]string
	Times                           int
	CookieFrom                      *int
	Tally                           map[string]int
}

// differences has the rows, by case and index, that are knowingly answered otherwise.
var differences = map[string]string{
	"f-basic 17":             "DES, which reads eight characters of a password, is not supported",
	"f-cors-origins 8":       "an origin that only ends like an allowed one is not allowed",
	"f-headers 4":            "a stranger's X-Forwarded-Prefix is removed",
	"f-headers 11":           "a backend's long header is passed on",
	"h-alias-regex 0":        "an alias cannot be a pattern",
	"h-canary-cookie 6":      "of a cookie that is sent twice, always counts",
	"h-canary-cookie-full 6": "of a cookie that is sent twice, always counts",
	"h-canary-header 9":      "of a header that is sent twice, the first counts",
	"h-canary-header-full 8": "of a header that is sent twice, the first counts",
	"h-encoded-prefix 23":    "a hidden dot segment is refused",
	"h-encoded-regex 23":     "a hidden dot segment is refused",
	"h-encoded-rewrite 23":   "a hidden dot segment is refused",
	"h-encoded-regex 27":     "a pattern reads past a line break",
	"h-encoded-rewrite 27":   "a pattern reads past a line break",
	"h-encoded-rewrite 34":   "an empty query is kept",
	"h-rewrite-empty 0":      "a request without a backend is not rewritten",
	"h-rewrite-empty 9":      "a request without a backend is not rewritten",
	"h-rewrite-empty 4":      "a rewritten path starts with a slash",
	"h-rewrite-empty 6":      "a rewritten path starts with a slash",
	"h-rewrite-relative 0":   "a rewritten path starts with a slash",
	"h-rewrite-url 5":        "an escaped question mark stays in the path",
}

var (
	answerHeaders  = regexp.MustCompile(`^(www-authenticate|access-control-.*|strict-transport-security)$`)
	backendHeaders = regexp.MustCompile(`^(host|authorization|x-user|x-mail|x-forwarded-prefix|x-forwarded-host|x-code|x-scheme|x-real-ip|x-service-name)$`)
	podName        = regexp.MustCompile(`p\d$`)
	dotSegment     = regexp.MustCompile(`/\.\.?(/|$)`)
)

// gist returns what is compared of an answer. Which pod of several comes first is chance.
func (r row) gist(withHeaders bool) string {
	text := fmt.Sprintln(r.Status, r.Location, podName.ReplaceAllString(r.Backend, "pod"))
	if path, _ := url.PathUnescape(strings.Split(r.Target, "?")[0]); !dotSegment.MatchString(path) { // which no backend of ours gets
		text += r.BackendPath + "\n"
	}
	list := func(headers map[string]string, wanted *regexp.Regexp) {
		for _, name := range slices.Sorted(maps.Keys(headers)) {
			if withHeaders && wanted.MatchString(name) && (r.Backend != "errors" || !strings.HasPrefix(name, "x-forwarded") && name != "x-scheme" && name != "x-real-ip") {
				text += name + ": " + strings.ReplaceAll(headers[name], ", ", ",") + "\n"
			}
		}
	}
	list(r.ResponseHeaders, answerHeaders)
	list(r.BackendHeaders, backendHeaders)
	return text
}

func rowOf(q question, got reply) row {
	flat := func(h http.Header) map[string]string {
		all := map[string]string{}
		for name, values := range h {
			all[strings.ToLower(name)] = strings.Join(values, ",")
		}
		return all
	}
	return row{
		question: q, Status: got.status, Location: got.header.Get("Location"), Backend: got.Backend, BackendPath: got.Target,
		ResponseHeaders: flat(got.header), BackendHeaders: flat(got.Headers),
	}
}

func TestTheRecordedAnswers(t *testing.T) {
	files, err := filepath.Glob("testdata/recorded/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	dial := pods(t)
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		t.Run(name, func(t *testing.T) {
			if name == "f-timeouts" && testing.Short() {
				t.Skip("it waits for seconds")
			}
			t.Parallel()
			var rows []row
			require.NoError(t, json.Unmarshal([]byte(read(t, file)), &rows))
			s := newStage(t, dial, nginx.WithDefaultServer())
			s.Apply(read(t, strings.TrimSuffix(file, "json")+"yaml"))
			if name == "f-limit" {
				return // its rows depend on the clock; see TestLimits
			}
			replies := make([]reply, len(rows))
			for i, want := range rows {
				if want.CookieFrom != nil {
					want.Headers["Cookie"], _, _ = strings.Cut(replies[*want.CookieFrom].header.Get("Set-Cookie"), ";")
				}
				want.BackendPath = fromLatin1(want.BackendPath)
				replies[i] = s.ask(t, want.question)
				id, got := fmt.Sprint(name, " ", i), rowOf(want.question, replies[i])
				switch why, differs := differences[id]; {
				case want.Times > 0:
					s.checkTally(t, want, replies, i)
				case differs:
					assert.NotEqual(t, want.gist(true), got.gist(true), "%s no longer differs: %s", id, why)
					assert.False(t, got.Status == http.StatusOK && (want.Status == http.StatusUnauthorized || want.Status == http.StatusForbidden), "%s is let in", id)
				case assert.Equal(t, want.gist(name[0] == 'f'), got.gist(name[0] == 'f'), "%s: %s %.80s", id, want.Host, want.Target) && name[0] == 'h':
					s.checkTools(t, got)
				}
			}
		})
	}
}

// fromLatin1 undoes how the recordings spell bytes.
func fromLatin1(text string) string {
	var raw []byte
	for _, r := range text {
		raw = append(raw, byte(r))
	}
	return string(raw)
}

func read(t *testing.T, file string) string {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(data)
}

// checkTally holds many requests to the same kinds of answer as the recording has: one
// backend where that has one, and else each of its own.
func (s *stage) checkTally(t *testing.T, want row, replies []reply, i int) {
	if want.CookieFrom != nil && len(want.Tally) == 1 && !strings.Contains(t.Name(), "shared") {
		assert.Equal(t, replies[*want.CookieFrom].Backend, replies[i].Backend, "the session has moved")
	} else if want.CookieFrom != nil {
		return // ingress-nginx follows a cookie also on routes without affinity
	}
	seen, times := map[string]bool{}, 20
	if len(want.Tally) > 1 {
		times = 5000 // a share of 1% is missed once in 1e21 runs
	}
	for n := 0; n < times && (len(seen) < len(want.Tally) || len(want.Tally) == 1); n++ {
		got := s.ask(t, want.question)
		seen[fmt.Sprint(got.status, " ", got.Backend)] = true
	}
	kinds := func(keys []string) []string {
		for i, key := range keys {
			keys[i] = podName.ReplaceAllString(strings.TrimSuffix(key, "None"), "pod")
		}
		return keys
	}
	assert.ElementsMatch(t, kinds(slices.Collect(maps.Keys(want.Tally))), kinds(slices.Collect(maps.Keys(seen))), "row %d", i)
}

// checkTools holds what match, explain, test and diff see to the proxy's answer.
func (s *stage) checkTools(t *testing.T, got row) {
	r := got.request(t)
	if r == nil || got.Status == http.StatusServiceUnavailable || got.Status == http.StatusBadGateway {
		return // that takes a server, or endpoints
	}
	outcome := inspect.Follow(s.table, memory.Scope{Scheme: got.Scheme}, r)
	if !outcome.Matched {
		assert.Contains(t, []int{http.StatusNotFound, http.StatusBadRequest}, got.Status, got.Target)
		return
	}
	assert.True(t, slices.ContainsFunc(outcome.Destinations, func(d inspect.Destination) bool {
		if f := d.Forwarded; f != nil && d.Status == 0 {
			return d.Target.Name == got.Backend && strings.HasPrefix(got.BackendPath, f.Path)
		}
		return d.Status == got.Status && d.Location == got.Location
	}), "%s%s: the tools say %s, and the proxy %s", got.Host, got.Target, outcome, got.gist(false))
}
