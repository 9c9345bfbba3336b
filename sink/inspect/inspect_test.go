package inspect_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/fixture"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/sinktest"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
)

func TestExplainNamesWhatDecided(t *testing.T) {
	in := load(t, gateway("edge", plainListener),
		httpRoute("cart", "a.test", onPath("PathPrefix", "/cart", "filters: [{type: URLRewrite, urlRewrite: {hostname: in.test, path: {type: ReplacePrefixMatch, replacePrefixMatch: /v2}}},"+
			" {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: Via, value: edge}]}}], "+toWeb), "matches: [{method: PUT}], "+toWeb, onPath("RegularExpression", "/far.*", toWeb)),
		httpRoute("copy", "a.test", onPath("PathPrefix", "/cart", toWeb)),
		httpRoute("broad", "*.test", toWeb),
		strings.Replace(httpRoute("orphan", "a.test", toWeb, onPath("Exact", "/far", toWeb)), "edge", "gone", 1))
	e := in.Explain(memory.Scope{}, httptest.NewRequest(http.MethodGet, "http://a.test/x/../cart/7?a=b", nil))
	assert.Equal(t, "default/web:80 as in.test/v2/7", e.String())
	assert.Equal(t, &inspect.Forwarded{Host: "in.test", Path: "/v2/7", Query: "a=b", Headers: []source.Header{{Name: "Via", Value: "edge"}}, Rewritten: true}, e.Destinations[0].Forwarded)
	var got []string
	for _, c := range e.Candidates {
		got = append(got, fmt.Sprint(c.Route.Origin.Name, " ", c.Verdict, " ", c.Rule))
		assert.NotEmpty(t, c.Message)
	}
	assert.Equal(t, []string{"cart mismatch method", "broad lost host", "copy conflict name", "orphan not-attached "}, got)
	assert.Contains(t, fmt.Sprint(e.Findings), "Gateway default/gone does not exist")
}

func TestInspectorFollowsAFeed(t *testing.T) {
	in, r := inspect.New(), fixture.NewRandom(1)
	feed := feedtest.Start(t, routefeed.To(in))
	var readers sync.WaitGroup
	defer readers.Wait()
	matched := 0
	for range 150 {
		readers.Go(func() {
			_, err := in.Check(t.Context())
			assert.NoError(t, err)
		})
		feed.Send(r.Put())
		for range 10 {
			request := r.Request()
			want, ok := feed.Table.Lookup(request)
			require.Equal(t, want.Route, in.Explain(memory.Scope{}, request).Route)
			if ok {
				matched++
			}
		}
	}
	assert.Greater(t, matched, 100)
}

func TestSinkContract(t *testing.T) {
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		in := inspect.New()
		return sinktest.Subject{Sink: in, State: func() ([]string, error) {
			findings, err := in.Check(t.Context())
			if err != nil {
				return nil, err
			}
			// Against an empty feed, every route that wins anything shows.
			routes, err := inspect.Diff(t.Context(), inspect.New(), in, inspect.DiffOptions{})
			var lines []string
			for _, d := range routes.Differences {
				line, _ := json.Marshal(d)
				lines = append(lines, string(line))
			}
			for _, f := range findings {
				lines = append(lines, f.String())
			}
			return lines, err
		}}
	})
}

func TestCheckRaisesNoAlarmOnTheGatewayAPIExamples(t *testing.T) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api").Output()
	require.NoError(t, err)
	examples, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "examples/standard/*"))
	require.NoError(t, err)
	require.Greater(t, len(examples), 10)
	for _, example := range examples {
		in := inspect.New()
		feedtest.Run(t, routefeed.To(in), routefeed.From(manifest.New(manifest.WithPaths(example), manifest.WithPartial())))
		findings, err := in.Check(t.Context())
		require.NoError(t, err)
		for _, f := range findings {
			if f.Severity != source.Note {
				assert.NotContains(t, []source.Code{inspect.CodeShadowed, inspect.CodeRedirectLoop, inspect.CodeMissingTLS, source.CodeUnmodelled}, f.Code, f.String())
			}
		}
	}
}

func TestExplainNamesFiltersThatItCannotFollow(t *testing.T) {
	in := load(t, gateway("edge", plainListener),
		httpRoute("site", "a.test", "filters: [{type: ExtensionRef, extensionRef: {group: a.test, kind: Auth, name: staff}}], "+toWeb))
	explanation := in.Explain(memory.Scope{}, httptest.NewRequest(http.MethodGet, "http://a.test/", nil))
	assert.Equal(t, "default/web:80 behind Auth staff [unread]", explanation.String())
}
