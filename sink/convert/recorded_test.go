package convert_test

import (
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink/convert"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
)

var recorded = flag.String("recorded", "../../resolve/nginx/testdata/recorded", "a folder of small clusters, each with what ingress-nginx has answered there")

type recordedRow struct {
	Method, Scheme, Host, Target string
	Headers                      map[string]any
	Status                       int
	Backend                      string
}

// reaches reports whether a request can get to the pods that answered it. In the cases
// on balancing, those are named p1 and so on, and not after their Service.
func (row *recordedRow) reaches(t *testing.T, table *memory.Table) (bool, inspect.Outcome) {
	r, err := http.NewRequest(row.Method, row.Scheme+"://host"+row.Target, nil)
	require.NoError(t, err)
	r.Host = row.Host
	for name, values := range row.Headers {
		if text, ok := values.(string); ok {
			r.Header[http.CanonicalHeaderKey(name)] = strings.Split(text, "\n")
		}
	}
	o := inspect.Follow(table, memory.Scope{}, r)
	return slices.ContainsFunc(o.Destinations, func(d inspect.Destination) bool {
		return d.Forwarded != nil && d.Failure == "" && (d.Target.Name == row.Backend || pod.MatchString(row.Backend))
	}), o
}

var pod = regexp.MustCompile(`^p\d$`)

// replay converts the cases that have a wanted request with a plain path which ingress-nginx
// forwarded, or all cases if that is asked for, and holds the output to those requests.
func replay(t *testing.T, options convert.Options, allCases bool, wanted func(manifests string, row recordedRow) bool) {
	if testing.Short() {
		t.Skip("converts and proves the recorded cases")
	}
	files, err := filepath.Glob(filepath.Join(*recorded, "*.yaml"))
	require.NoError(t, err)
	require.Greater(t, len(files), 150)
	var cases, forwarded, same, exact int
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		answers, err := os.ReadFile(strings.TrimSuffix(file, "yaml") + "json")
		require.NoError(t, err)
		var rows []recordedRow
		require.NoError(t, json.Unmarshal(answers, &rows), file)
		rows = slices.DeleteFunc(rows, func(row recordedRow) bool {
			return row.Backend == "" || !plainPath.MatchString(row.Target) || !wanted(string(text), row)
		})
		if len(rows) == 0 && !allCases {
			continue
		}
		result := converted(t, string(text), options, asNginx())
		requireAccepted(t, result)
		if cases++; result.Proof.Exact() {
			exact++
		}
		table := tableOf(t, result)
		for _, row := range rows {
			forwarded++
			if ok, got := row.reaches(t, table); ok {
				same++
			} else {
				t.Logf("%s: %s://%s%s %v went to %s, and now: %s", filepath.Base(file), row.Scheme, row.Host, row.Target, row.Headers, row.Backend, got)
				assert.False(t, result.Proof.Exact(), "%s has a silent difference", file)
			}
		}
	}
	t.Logf("%d of %d requests reach the same Service; %d of %d cases are exact", same, forwarded, exact, cases)
	require.Positive(t, forwarded)
	assert.GreaterOrEqual(t, float64(same), 0.95*float64(forwarded))
}

func metDefaultCertificate(manifests string, row recordedRow) bool {
	return row.Scheme == "https" && !listsForTLS(manifests, row.Host)
}

func TestRecordedRequestsReachTheSameService(t *testing.T) {
	replay(t, edge, true, func(manifests string, row recordedRow) bool { return !metDefaultCertificate(manifests, row) })
}

func TestRecordedRequestsKeepTheDefaultCertificate(t *testing.T) {
	replay(t, convert.Options{GatewayClass: "edge", DefaultCertificate: "infra/default"}, false, metDefaultCertificate)
}

var tlsHosts = regexp.MustCompile(`(?s)\n  tls:\n.*?(\n---|\n  [a-z]|$)`)

func listsForTLS(manifests, host string) bool {
	_, parent, _ := strings.Cut(host, ".")
	listed := strings.FieldsFunc(strings.Join(tlsHosts.FindAllString(manifests, -1), " "), func(r rune) bool { return strings.ContainsRune(" \n[],'\"", r) })
	return slices.Contains(listed, host) || slices.Contains(listed, "*."+parent)
}
