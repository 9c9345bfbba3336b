package source_test

import (
	"encoding/json"
	"net/netip"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/source"
)

func TestEqualMatchesHaveEqualIDs(t *testing.T) {
	id := func(v source.IngressValues) string {
		require.NoError(t, v.Normalize())
		return v.ItemID()
	}
	a, b := source.Predicate{Name: "x-a", Value: "1"}, source.Predicate{Name: "X-B", Value: "2"}
	assert.Equal(t,
		id(source.IngressValues{Host: "A.test.", Path: "/%61", Headers: []source.Predicate{a, b}, AnyDepth: true}),
		id(source.IngressValues{Host: "a.test", Path: "/a", Headers: []source.Predicate{b, a}, PathType: source.PathPrefix, Entry: &source.Entry{}}))

	seen := map[string]bool{}
	for _, v := range []source.IngressValues{
		{}, {Default: true}, {PathType: source.PathExact}, {Method: "GET"}, {Host: "*.a"}, {Host: "*.a", AnyDepth: true},
		{Headers: []source.Predicate{b}}, {Query: []source.Predicate{b}}, {Query: []source.Predicate{{Name: "X-B", Value: "2", Regexp: true}}},
		{Query: []source.Predicate{{Name: "X-B", Value: "2|query x-a|=1"}}}, {Query: []source.Predicate{b, a}},
		{GRPC: &source.GRPCMatch{Service: "a"}}, {GRPC: &source.GRPCMatch{Method: "a"}},
		{Entry: &source.Entry{Class: "a"}}, {Entry: &source.Entry{Group: "a"}}, {Entry: &source.Entry{Listener: &source.Listener{Name: "a"}}},
	} {
		assert.False(t, seen[id(v)], id(v))
		seen[id(v)] = true
	}
	assert.NotEqual(t, source.JoinID(`a\`, "b"), source.JoinID("a|b"))
}

func TestNormalizeRefuses(t *testing.T) {
	for want, v := range map[string]source.IngressValues{
		`host "a.test:80"`:  {Host: "a.test:80"},
		`host "a.*.test"`:   {Host: "a.*.test"},
		`host "*"`:          {Host: "*."},
		`host "."`:          {Host: "."},
		"missing closing )": {Path: "(", PathType: source.PathRegexp},
		`match on "q"`:      {Query: []source.Predicate{{Name: "q", Value: "[", Regexp: true}}},
		"unknown path type": {PathType: "Glob"},
		"negative weight":   {Targets: []source.Target{{Weight: -1}}},
	} {
		assert.ErrorContains(t, v.Normalize(), want)
	}
}

func TestPathRewrite(t *testing.T) {
	for _, c := range []struct{ match, value, path, want string }{
		{"/foo", "/xyz", "/foo/bar", "/xyz/bar"}, {"/foo/", "/xyz/", "/foo/bar", "/xyz/bar"}, {"/foo", "/xyz", "/foo", "/xyz"},
		{"/foo", "/xyz", "/foo/", "/xyz/"}, {"/foo", "", "/foo/bar", "/bar"}, {"/foo", "/", "/foo", "/"}, {"/", "/xyz", "/bar", "/xyz/bar"},
	} {
		rewrite := source.PathRewrite{Type: source.RewritePrefix, Value: c.value}
		assert.Equal(t, c.want, rewrite.Apply(&source.IngressValues{Path: c.match}, c.path), c)
	}
	groups := source.PathRewrite{Type: source.RewriteGroups, Value: "/v2/${2}"}
	assert.Equal(t, "/v2/a/b", groups.Apply(&source.IngressValues{Path: "/api(/|$)(.*)"}, "/api/a/b"))
}

func TestRedirectLocation(t *testing.T) {
	request := &url.URL{Scheme: "http", Host: "a.test:8080", RawQuery: "q=1"}
	for want, r := range map[string]source.Redirect{
		"http://b.test:8080/p?q=1": {Host: "b.test"},
		"https://a.test/p?q=1":     {Scheme: "https", FromScheme: "http"},
		"http://a.test/p":          {Port: 80, Query: new("")},
		"https://a.test:80/x?q=1":  {Scheme: "https", Port: 80, Path: &source.PathRewrite{Type: source.RewriteFull, Value: "/x"}},
		"":                         {Host: "b.test", FromScheme: "https"},
	} {
		got, ok := r.Location(&source.IngressValues{}, request, "/p")
		assert.Equal(t, want, got)
		assert.Equal(t, want != "", ok)
	}
}

func TestAttachmentsTravelAsJSON(t *testing.T) {
	type owner struct{ Team string }
	owners, counts := source.NewAttachment[owner]("example.com/owner"), source.NewAttachment[int]("example.com/count")
	var set source.Attachments
	owners.Set(&set, owner{"shop"})
	earlier := set
	counts.Set(&set, 3)
	_, ok := counts.Get(earlier)
	assert.False(t, ok, "copies are independent")

	text, err := json.Marshal(set)
	require.NoError(t, err)
	var arrived source.Attachments
	require.NoError(t, json.Unmarshal(text, &arrived))
	got, ok := owners.Get(arrived)
	assert.True(t, ok)
	assert.Equal(t, owner{"shop"}, got)
	again, err := json.Marshal(arrived)
	require.NoError(t, err)
	assert.JSONEq(t, `{"example.com/count": 3, "example.com/owner": {"Team": "shop"}}`, string(again))
}

func TestUsableEndpoints(t *testing.T) {
	ready := source.Endpoint{Address: netip.MustParseAddrPort("192.0.2.1:80"), Ready: true, Serving: true}
	leaving := source.Endpoint{Address: netip.MustParseAddrPort("192.0.2.2:80"), Serving: true, Terminating: true}
	starting := source.Endpoint{Address: netip.MustParseAddrPort("192.0.2.3:80")}
	assert.Equal(t, []source.Endpoint{ready}, (&source.Backend{Endpoints: []source.Endpoint{ready, leaving, starting}}).Usable())
	assert.Equal(t, []source.Endpoint{leaving}, (&source.Backend{Endpoints: []source.Endpoint{leaving, starting}}).Usable())
}

func TestCertificate(t *testing.T) {
	tls := []source.TLS{{Secret: "any"}, {Hosts: []string{"*.test"}, Secret: "wildcard"}, {Hosts: []string{"a.test"}, Secret: "named"}}
	for host, want := range map[string]string{"a.test": "named", "b.test": "wildcard", "c.b.test": "any"} {
		got, _ := (&source.IngressValues{Host: host, TLS: tls}).Certificate()
		assert.Equal(t, want, got.Secret, host)
	}
}
