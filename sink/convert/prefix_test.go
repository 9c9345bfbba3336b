package convert_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/sink/convert"
)

var (
	regex    = annotations{"use-regex": "true"}
	stripOne = annotations{"rewrite-target": "/$1"}
	stripTwo = annotations{"rewrite-target": "/$2"}
)

func guarded(with annotations) annotations {
	all := annotations{"whitelist-source-range": "10.0.0.0/8"}
	maps.Copy(all, with)
	return all
}

// at returns an Ingress with one path.
func at(name, path, service string, with annotations) string {
	return ingress("a/"+name, with, "", "a.test "+path+" Specific "+service)
}

func TestPrefixesKeepTheirPatternsRequests(t *testing.T) {
	const behind = " behind allow only 10.0.0.0/8"
	type test struct {
		text string
		want map[string]string
	}
	tests := map[string]test{
		"the bare path keeps its guard": {
			at("api", "/api/(.*)", "api", stripOne) + at("web", "/", "web", guarded(nil)),
			map[string]string{"/api": "a/web:80" + behind + " (RoutePolicy web)", "/api/x": "a/api:80 as a.test/x"},
		},
		"so does the slash after it": {
			at("api", "/api/(.+)", "api", stripOne) + at("web", "/", "web", guarded(nil)),
			map[string]string{"/api/": "a/web:80" + behind + " (RoutePolicy web)", "/api/x": "a/api:80 as a.test/x"},
		},
		"the root stays where it went": {
			at("api", "/api(/|$)(.*)", "api", stripTwo) + at("web", "/.+", "web", nil) + at("home", "/", "home", nil),
			map[string]string{"/": "a/home:80", "/x": "a/web:80"},
		},
		"a guard leaves the rule beneath it open, and keeps its spellings": {
			at("hooks", "/app/hooks(/|$)(.*)", "hooks", stripTwo) + at("app", "/app", "web", guarded(nil)) + at("web", "/", "web", nil),
			map[string]string{
				"/app/hooks/x": "a/hooks:80 as a.test/x", "/x": "a/web:80", "/app/x": "a/web:80" + behind + " (RoutePolicy app)",
				"/APP/x": "a/web:80" + behind + " (RoutePolicy app)", "/appx": "a/web:80" + behind + " (RoutePolicy app)",
			},
		},
		"a guard beside a rewrite stays a pattern": {
			at("api", "/api(/|$)(.*)", "api", stripTwo) + at("docs", "/apidocs", "docs", guarded(nil)),
			map[string]string{"/APIdocs": "a/docs:80" + behind + " (RoutePolicy docs)"},
		},
	}
	for _, all := range []string{"/*", "/(.*)?", "/.+", "/(.+)"} {
		tests["the catch-all "+all[1:]] = test{
			at("api", "/api(/|$)(.*)", "api", guarded(stripTwo)) + at("web", all, "web", nil),
			map[string]string{"/api/x": "a/api:80 as a.test/x" + behind + " (RoutePolicy api)", "/x": "a/web:80"},
		}
	}
	for name, c := range tests {
		t.Run(name, func(t *testing.T) {
			result := converted(t, c.text, edge, asNginx())
			requireAccepted(t, result)
			table := tableOf(t, result)
			for path, want := range c.want {
				assert.Equal(t, want, outcome(t, table, "http://a.test"+path), "%s\n%s", path, result.YAML())
			}
		})
	}
}

func TestPortableTakesAStarredSlashForAPrefix(t *testing.T) {
	result := converted(t, at("api", "/api/*", "api", regex)+at("web", "/*", "web", regex), edgeWith(func(o *convert.Options) { o.Portable = true }), asNginx())
	assert.Empty(t, result.Proof.Features)
}

func TestAGuardThatNeverHeldIsLeftOutWithADoubt(t *testing.T) {
	result := converted(t, at("api", "/api(/|$)(.*)", "api", stripTwo)+at("admin", "/api/admin", "admin", guarded(nil)), edge, asNginx())
	assert.Equal(t, "a/api:80 as a.test/admin", outcome(t, tableOf(t, result), "http://a.test/api/admin"))
	assert.Contains(t, fmt.Sprint(result.Proof.Doubts), "it and its guard are not converted")
}

func TestOtherSpellingsAreRefusedOnlyIfTheyWouldPassTheGuard(t *testing.T) {
	api := at("api", "/api(/|$)(.*)", "api", guarded(stripTwo))
	result := converted(t, api+at("web", "/", "api", nil), edge, asNginx())
	requireAccepted(t, result)
	assert.Contains(t, outcome(t, tableOf(t, result), "http://a.test/API/x"), "fails with 500")
	assert.Contains(t, string(result.YAML()), "is meant to answer 500, and can stay")
	assert.NotContains(t, string(result.YAML()), "TODO")

	for _, other := range []string{"", at("web", "/", "web", nil), at("web", "/", "api", guarded(nil))} {
		assert.NotContains(t, string(converted(t, api+other, edge, asNginx()).YAML()), "RegularExpression", other)
	}
}
