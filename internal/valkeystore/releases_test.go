package valkeystore

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/source"
)

type word string

func (w word) String() string { return string(w) }

// firstRelease reports whether a reader of the first release refuses the route:
// it knows no member but "extension", and goes through the filters in order.
func firstRelease(t *testing.T, route source.IngressValues) (refuses bool) {
	require.NoError(t, route.Normalize())
	data, err := encodeItem(&route)
	require.NoError(t, err)
	var old struct {
		Filters []struct{ Extension, Redirect *struct{} }
	}
	require.NoError(t, json.Unmarshal(data, &old))
	for _, f := range old.Filters {
		if f.Extension != nil || f.Redirect != nil {
			return f.Extension != nil
		}
	}
	return false
}

func TestTheFirstReleaseRefusesWhatItWouldServeWrongly(t *testing.T) {
	guard := source.NewGuard[word]("test/guard", source.PhaseLogin).Filter(source.Extension{Kind: "Login"}, "x")
	tuning := source.NewTuning[word]("test/tuning", source.PhaseEdit).Filter(source.Extension{}, "x")
	redirect := source.Filter{Redirect: &source.Redirect{Status: 302}}
	rewrite := source.Filter{Rewrite: &source.Rewrite{Path: &source.PathRewrite{Type: source.RewriteGroups, Value: "/${1}", Pattern: "/a/(.*)"}}}

	assert.True(t, firstRelease(t, source.IngressValues{Filters: []source.Filter{redirect, guard}}))
	assert.True(t, firstRelease(t, source.IngressValues{Filters: []source.Filter{rewrite}}))
	assert.False(t, firstRelease(t, source.IngressValues{Filters: []source.Filter{tuning}}))

	read := roundTrip(t, &source.Origin{}, &source.IngressValues{Filters: []source.Filter{rewrite}}).Items[0]
	assert.Equal(t, []source.Filter{rewrite}, read.(*source.IngressValues).Filters, "this release lifts the mark")
}

func TestRecordsOfOtherReleasesFailClosed(t *testing.T) {
	const plain, annotated = `{"kind":"Ingress","name":"a"}`, `{"kind":"Ingress","name":"a","annotations":{"nginx.ingress.kubernetes.io/auth-url":"http://login"}}`
	for name, c := range map[string]struct {
		origin, filters string
		guarded         bool
	}{
		"a plain route":                     {plain, `[]`, false},
		"a later kind of filter":            {plain, `[{"firewall":{}}]`, true},
		"a later kind beside a known one":   {plain, `[{"firewall":{},"cors":{}}]`, true},
		"an empty filter":                   {plain, `[{}]`, true},
		"a later need":                      {plain, `[{"extension":{"kind":"NewerReader","name":"teleport"}}]`, true},
		"a login that the publisher missed": {annotated, `[]`, true},
	} {
		o, err := standardTypes(t).Decode(Field(source.Ref{Kind: "Ingress", Name: "a"}),
			[]byte(`{"origin":`+c.origin+`,"items":{"route":[{"path":"/","filters":`+c.filters+`}]}}`))
		require.NoError(t, err, name)
		route := o.Items[0].(*source.IngressValues)
		require.NoError(t, route.Normalize())
		assert.Equal(t, c.guarded, route.Guarded(), name)
	}

	origin := &source.Origin{Annotations: source.NewLabels(map[string]string{"nginx.ingress.kubernetes.io/auth-url": "http://login"})}
	assert.False(t, roundTrip(t, origin, &source.IngressValues{}).Items[0].(*source.IngressValues).Guarded(), "this release's publisher has the last word")
}

func TestTheFirstReleaseRefusesOtherSpellingsOfAGuardedPath(t *testing.T) {
	guard := []source.Filter{{Extension: &source.Extension{Kind: "Login"}}}
	refused := func(route source.IngressValues, path string) bool {
		route.Host, route.Origin = "a.test", &source.Origin{}
		require.NoError(t, route.Normalize())
		assert.Len(t, roundTrip(t, route.Origin, &route).Items, 1, "this release needs no fence")
		var record Record
		require.NoError(t, record.Put(source.KeyOf(&route), &route))
		data, err := record.Encode([]byte("{}"))
		require.NoError(t, err)
		var old struct {
			Items struct{ Route []source.IngressValues }
		}
		require.NoError(t, json.Unmarshal(data, &old))
		for _, fence := range old.Items.Route[1:] {
			if fence.Host == route.Host && regexp.MustCompile("^(?:"+fence.Path+")$").MatchString(path) {
				return firstRelease(t, fence)
			}
		}
		return false
	}
	admin := source.IngressValues{Path: "/admin/x", Decoded: true, Filters: guard}
	for path, want := range map[string]bool{"//admin/x": true, "/admin//x": true, "/admin%2Fx": true, "/": false, "/a%20b": false} {
		assert.Equal(t, want, refused(admin, path), path)
	}
	assert.True(t, refused(source.IngressValues{Path: "/a:b", Decoded: true, Filters: guard}, "/a%3Ab"))
	assert.False(t, refused(source.IngressValues{Path: "/admin", Decoded: true}, "//admin"), "an open route")
	assert.False(t, refused(source.IngressValues{Path: "/admin", Filters: guard}, "//admin"), "one that every reader matches as it is spelled")
}
