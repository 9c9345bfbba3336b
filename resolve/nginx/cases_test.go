package nginx_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/source"
)

type (
	objects = []source.Object
	answers = map[string]string
)

type testCase struct {
	objects  objects
	answers  answers
	problems []string
}

func run(t *testing.T, cases map[string]testCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.Put(c.objects...)
			for request, want := range c.answers {
				assert.Equal(t, want, answer(t, f, request), request)
			}
			assert.ElementsMatch(t, c.problems, problems(f))
		})
	}
}

func TestPaths(t *testing.T) {
	run(t, map[string]testCase{
		"Exact and Prefix keep their meaning": {
			objects: objects{ingress("a", "Prefix h/api api", "Exact h/api/v1 v1")},
			answers: answers{"http://h/api/x": "api", "http://h/apix": "404", "http://h/API": "404", "http://h/api/v1": "v1", "http://h/api/v1/": "api"},
		},
		"ImplementationSpecific is Prefix": {
			objects: objects{ingress("a", "Specific h/ap text", "Specific h/ root", "Specific h/v1/ v1")},
			answers: answers{"http://h/ap/x": "text", "http://h/apix": "root", "http://h/v1": "301 http://h/v1/", "http://h//ap%2Fx": "text"},
		},
		"a pattern without use-regex is text": {
			objects:  objects{ingress("a", "Specific h/a/.* a")},
			answers:  answers{"http://h/a/x": "404", "http://h/a/.*": "a"},
			problems: []string{"a warning ambiguous 0.path"},
		},
		"patterns ignore case and are anchored at the start only": {
			objects: objects{ingress("a", "use-regex: true", "Specific h/v[0-9]+/ v", "Specific h/end$ end", `Specific h/q\Q+ quoted`)},
			answers: answers{"http://h/V12/x": "v", "http://h/x/v1/": "404", "http://h/end": "end", "http://h/ends": "404", "http://h/q+1": "quoted"},
		},
		"only the first alternative is anchored": {
			objects: objects{ingress("a", "rewrite-target: /$1$2", "Specific h/a(.)|/b(.) a")},
			answers: answers{"http://h/a1": "a /1", "http://h/x/a1": "404", "http://h/x/b2/b3": "a /2"},
		},
		"patterns spread over the host, and no further": {
			objects: objects{
				ingress("a", "use-regex: true", "Specific h/x.+ x"),
				ingress("b", "namespace other", "Exact h/exact exact", "Specific h/café cafe", "Exact i/exact exact", "Prefix h/ root"),
				ingress("c", "class second", "Exact h/zzzzzz second"),
			},
			answers: answers{"http://h/EXACTLY": "exact", "http://i/exactly": "404", "http://h/caf%C3%A9s": "cafe", "http://h/zzzzzzz": "root"},
		},
		"the longest pattern comes first, even before an exact path": {
			objects: objects{ingress("a", "use-regex: true", "Exact h/shop/cart cart", "Specific h/shop/[a-z]{4} four", "Prefix h/shop shop", "Prefix h/shop/ slash")},
			answers: answers{"http://h/shop/cart": "four", "http://h/shop/1": "slash", "http://h/shopping": "shop"},
		},
		"of two as long, the one that sorts last": {
			objects: objects{ingress("a", "use-regex: true", "Specific h/a/.* any", "Prefix h/a/bc named")},
			answers: answers{"http://h/a/bc": "named", "http://h/a/b": "any"},
		},
		"a bad pattern drops its path alone": {
			objects:  objects{ingress("a", "use-regex: true", "Specific h/( open", "Prefix h/ok ok")},
			answers:  answers{"http://h/ok": "ok", "http://h/x": "404"},
			problems: []string{"a error invalid 0.path"},
		},
		"a bad pattern with a guard closes what it may have meant": {
			objects:  objects{ingress("a", "use-regex: true", "auth-url: http://login", "Specific h/admin/( open"), ingress("b", "Prefix h/ b")},
			answers:  answers{"http://h/admin/x": "fails", "http://h/x": "b"},
			problems: []string{"a error invalid 0.path"},
		},
		"what RE2 lacks": {
			objects: objects{ingress("a", "rewrite-target: /$1", "Specific h/x/(?!admin)(.*) ahead", `Specific h/(a)\1 back`, "Specific h/(é+) wide")},
			answers: answers{"http://h/x/y": "ahead /y", "http://h/x/ADMIN": "404", "http://h/aa": "back /a", "http://h/%C3%A9": "wide /%C3%A9"},
		},
		"an escaped line break slips past no pattern": {
			objects: objects{ingress("a", "use-regex: true", "Specific h/admin$ end", "Specific h/private rest", "Prefix h/ root")},
			answers: answers{"http://h/admin%0A": "end", "http://h/private/%0Ax": "rest"},
		},
		"a bad flag counts as unset": {
			objects:  objects{ingress("a", "use-regex: yes", "Prefix h/a a")},
			answers:  answers{"http://h/ab": "404"},
			problems: []string{"a warning invalid use-regex"},
		},
		"snippets are refused": {
			objects:  objects{ingress("a", "configuration-snippet: return 403;", "server-snippet: return 403;", "Prefix h/ a")},
			answers:  answers{"http://h/": "fails"},
			problems: []string{"a warning unmodelled configuration-snippet", "a warning unmodelled server-snippet"},
		},
	})
}

func TestHosts(t *testing.T) {
	run(t, map[string]testCase{
		"no fall-through": {
			objects: objects{
				ingress("a", "Prefix a.test/only a", "Prefix *.test/wild wild"),
				ingress("b", "use-regex: true", "Prefix /long/and/ranked hostless"), ingress("c", "default fallback"),
			},
			answers: answers{
				"http://a.test/only": "a", "http://a.test/wild": "404", "http://a.test/long/and/ranked": "404", "http://b.test/wild": "wild",
				"http://b.test/long/and/ranked": "404", "http://c.b.test/long/and/ranked": "hostless", "http://c.b.test/x": "fallback",
			},
		},
		"a default backend covers the hosts of its Ingress": {
			objects:  objects{ingress("a", "default fallback", "Prefix h/a a", "Prefix /b b")},
			answers:  answers{"http://h/b": "fallback", "http://i/b": "b", "http://i/x": "404"},
			problems: []string{"a warning ambiguous spec.defaultBackend"},
		},
	})
}

func TestRewrites(t *testing.T) {
	run(t, map[string]testCase{
		"groups": {
			objects: objects{ingress("a", "rewrite-target: /v2/$2x", "Specific h/api(/|$)(.*) api"), ingress("b", "Exact h/other other")},
			answers: answers{"http://h/API/Users": "api /v2/Usersx", "http://h/api": "api /v2/x", "http://h/apis": "404", "http://h/others": "other"},
		},
		"without groups the whole path goes": {
			objects: objects{ingress("a", "rewrite-target: /", "Prefix h/app app")},
			answers: answers{"http://h/app/main.js": "app /"},
		},
		"a path that is its own target is left alone": {
			objects: objects{ingress("a", "rewrite-target: /", "Prefix h/ root"), ingress("b", "Exact h/e e")},
			answers: answers{"http://h/ex": "root"},
		},
		"a missing group is empty": {
			objects:  objects{ingress("a", "rewrite-target: /$1/$2", "Specific h/a/(.*) a", "default fallback")},
			answers:  answers{"http://h/a/x": "a /x/", "http://h/b": "fallback //"},
			problems: []string{"a warning invalid 0.path"},
		},
		"a URL redirects": {
			objects: objects{ingress("a", "rewrite-target: https://new.test/$1", "Specific h/old/(.*) a")},
			answers: answers{"http://h/old/x?q=1": "302 https://new.test/x?q=1"},
		},
		"what cannot be modelled fails": {
			objects: objects{
				ingress("a", "rewrite-target: /$uri", "Prefix h/a a"), ingress("b", "rewrite-target: /x?id=$1", "Specific h/b(.*) b"),
				ingress("c", "rewrite-target: https://$uri/x", "Prefix h/c c"),
			},
			answers:  answers{"http://h/a": "fails", "http://h/b": "b", "http://h/c": "fails"},
			problems: []string{"a error invalid rewrite-target", "b warning invalid rewrite-target", "c error invalid rewrite-target"},
		},
	})
}

func TestRedirects(t *testing.T) {
	run(t, map[string]testCase{
		"TLS on the host redirects to HTTPS": {
			objects: objects{
				ingress("a", "tls h", "Prefix h/a a"), ingress("b", "Prefix h/b b", "Prefix i/b b", "Prefix h/.well-known/acme-challenge/t solver"),
				ingress("c", "ssl-redirect: false", "Prefix h/c c"), ingress("d", "force-ssl-redirect: true", "rewrite-target: /", "Prefix j/d d"),
			},
			answers: answers{
				"http://h:8080/a?q": "308 https://h/a?q", "https://h/a": "a", "http://h/b": "308 https://h/b", "http://i/b": "b", "http://h/c": "c",
				"http://h/.well-known/acme-challenge/t": "solver", "http://j/d/x": "308 https://j/d/x", "https://j/d/x": "d /",
			},
		},
		"permanent and temporal": {
			objects: objects{
				ingress("a", "tls h", "permanent-redirect: https://new.test:8443/p?from=h", "Prefix h/a a"),
				ingress("b", "temporal-redirect: http://new.test", "Prefix h/b b"),
				ingress("c", "permanent-redirect: https://new.test/", "permanent-redirect-code: 308", "Prefix h/c c"),
				ingress("d", "temporal-redirect: https://t.test", "temporal-redirect-code: 307", "permanent-redirect: https://p.test", "Prefix h/d d"),
			},
			answers: answers{
				"http://h/a/x?q": "301 https://new.test:8443/p?from=h", "https://h/b/x?q": "302 http://new.test",
				"http://h/c/x?q": "308 https://new.test/", "http://h/d": "307 https://t.test",
			},
			problems: []string{"d warning invalid permanent-redirect"},
		},
		"bad values": {
			objects: objects{
				ingress("a", "permanent-redirect: new.test", "Prefix h/a a"), ingress("b", "permanent-redirect: https://$host/x", "Prefix h/b b"),
				ingress("c", "permanent-redirect: https://new.test", "permanent-redirect-code: 200", "Prefix h/c c"), ingress("d", "app-root: app", "Prefix h/ d"),
			},
			answers: answers{"http://h/a": "fails", "http://h/b": "d", "http://h/c": "301 https://new.test", "http://h/": "d"},
			problems: []string{
				"a error invalid permanent-redirect", "b error invalid permanent-redirect", "c warning invalid permanent-redirect-code", "d warning invalid app-root",
			},
		},
		"app-root is that of the longest path": {
			objects: objects{
				ingress("a", "created 3", "app-root: /late", "Prefix h/a a"), ingress("b", "created 1", "app-root: /app", "tls h", "Prefix h/b b"),
				ingress("c", "created 2", "app-root: /app", "use-regex: true", "Specific h/.* c"),
			},
			answers:  answers{"http://h:81/?q": "302 http://h:81/app", "https://h/": "302 https://h/app", "https://h/app": "c"},
			problems: []string{"a warning conflict app-root"},
		},
		"from and to www": {
			objects: objects{
				ingress("a", "from-to-www-redirect: true", "Prefix a.test/ a", "Prefix www.b.test/ b", "Prefix c.test/ c", "Prefix *.d.test/ d"),
				ingress("b", "from-to-www-redirect: true", "Prefix a.test/b a"), ingress("c", "Prefix www.c.test/own own"),
			},
			answers: answers{"https://www.a.test/x?q": "308 https://a.test:443/x?q", "http://b.test/x": "308 http://www.b.test:80/x", "http://www.c.test/x": "404"},
		},
	})
}

func TestCanaries(t *testing.T) {
	primary := ingress("main", "Prefix h/ main")
	canary := func(name string, lines ...string) source.Object {
		return ingress(name, append(lines, "canary: true", "Prefix h/ "+name)...)
	}
	run(t, map[string]testCase{
		"header, then cookie, then weight": {
			objects: objects{primary, canary("new", "created 1", "canary-by-header: x-canary", "canary-by-cookie: beta", "canary-weight: 20")},
			answers: answers{
				"http://h/": "main=80 new=20", "http://h/ | X-Canary: other": "main=80 new=20", "http://h/ | Cookie: nobeta=always; beta=alwaysx": "main=80 new=20",
				"http://h/ | X-Canary: always | Cookie: beta=never": "new", "http://h/ | X-Canary: never | Cookie: beta=always": "main",
				"http://h/ | X-Canary: other | Cookie: a=1; beta=always; b=2": "new", "http://h/ | Cookie: beta=never": "main",
			},
		},
		"a value comes before a pattern": {
			objects: objects{primary, canary("new", "canary-by-header: Region", "canary-by-header-value: eu", "canary-by-header-pattern: us")},
			answers: answers{"http://h/ | Region: eu": "new", "http://h/ | Region: us": "main", "http://h/ | Region: always": "main"},
		},
		"a pattern is not anchored": {
			objects: objects{primary, canary("new", "canary-by-header: Region", "canary-by-header-pattern: ^eu|west")},
			answers: answers{"http://h/ | Region: eu-1": "new", "http://h/ | Region: us-west-1": "new", "http://h/ | Region: neu": "main"},
		},
		"another total, from another namespace": {
			objects: objects{primary, canary("new", "namespace other", "canary-weight: 5", "canary-weight-total: 1000")},
			answers: answers{"http://h/": "main=995 new=5"},
		},
		"it inherits from its primary, and gives nothing to the host": {
			objects: objects{
				ingress("main", "rewrite-target: /$1", "Specific h/a/(.*) main", "Specific h/a/b/c/(.*) deep"), ingress("plain", "Exact i/e e"),
				ingress("new", "canary: true", "canary-by-header: C", "rewrite-target: /x", "tls i", "Specific h/a/(.*) new", "Exact i/e new"),
			},
			answers: answers{"http://h/a/1 | C: always": "new /1", "http://h/a/b/c/1 | C: always": "deep /1", "http://i/ex": "404", "http://i/e": "e"},
		},
		"only the oldest counts": {
			objects:  objects{primary, canary("a", "created 2", "canary-weight: 10"), canary("b", "created 1", "canary-weight: 100")},
			answers:  answers{"http://h/": "main=0 b=100"},
			problems: []string{"a warning conflict 0"},
		},
		"without a primary it gets nothing": {
			objects:  objects{ingress("main", "Exact h/ main"), canary("new", "canary-weight: 100")},
			answers:  answers{"http://h/": "main", "http://h/x": "404"},
			problems: []string{"new warning not-attached 0"},
		},
		"bad values": {
			objects: objects{
				primary, canary("new", "canary-weight: 150", "canary-weight-total: 10", "canary-by-cookie: a b", "canary-by-header: C", "canary-by-header-pattern: a++"),
				ingress("off", "canary-weight: 5", "Prefix i/ off"),
			},
			answers: answers{"http://h/": "main=0 new=100", "http://i/": "off"},
			problems: []string{
				"new warning invalid canary-weight", "new warning invalid canary-weight-total", "new warning invalid canary-by-cookie",
				"new warning unsupported canary-by-header-pattern", "off warning invalid canary",
			},
		},
	})
}
