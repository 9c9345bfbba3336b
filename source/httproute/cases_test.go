package httproute_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/testing/adaptertest"
)

const (
	web       = `backendRefs: [{name: web, port: 80}]`
	catchAll  = "*/ -> web:80"
	toWeb     = "rules: [{" + web + "}]\n"
	redirect  = `{type: RequestRedirect, requestRedirect: {}}`
	rewrite   = `{type: URLRewrite, urlRewrite: {}}`
	stripPath = `{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /}}}`
)

func unsupportedValue(field string) string { return "error invalid spec" + field + " UnsupportedValue" }

func cases() []adaptertest.Case { return slices.Concat(routeCases(), keptRules(), droppedRules()) }

func routeCases() []adaptertest.Case {
	var sixteenHosts []string
	for i := range 16 {
		sixteenHosts = append(sixteenHosts, fmt.Sprintf("h%d/ -> web:80", i))
	}
	return []adaptertest.Case{{
		Name: "no rules", Spec: `parentRefs: [{name: edge}]`, Routes: []string{"*/ ->"},
	}, {
		Name: "empty rules", Spec: `rules: []`, Findings: []string{unsupportedValue(".rules")},
	}, {
		Name: "absent and empty matches", Spec: `rules: [{}, {matches: []}, {matches: [{}, {path: {}}, {path: {type: Exact}}]}]`,
		Routes: []string{"*/ ->", "*/ ->", "*/ ->", "*/ ->", "*/ (Exact) ->"},
	}, {
		Name: "every hostname and match",
		Spec: `hostnames: [a.example, '*.b.example', a.example]
rules: [{matches: [{path: {value: /x}}, {method: POST}], ` + web + `}]`,
		Routes: []string{"a.example/x -> web:80", "*.b.example/x -> web:80", "POST a.example/ -> web:80", "POST *.b.example/ -> web:80"},
	}, {
		Name: "IP hostname", Spec: toWeb + `hostnames: [10.0.0.1, a.example]`, Admitted: true,
		Routes: []string{"a.example/ -> web:80"}, Findings: []string{unsupportedValue(".hostnames[0]")},
	}, {
		Name: "no valid hostname", Spec: toWeb + `hostnames: ['*', '']`,
		Findings: []string{unsupportedValue(".hostnames[0]"), unsupportedValue(".hostnames[1]")},
	}, {
		Name: "too many hostnames", Spec: toWeb + `hostnames: ` + adaptertest.List(17, "h#"),
		Routes: sixteenHosts, Findings: []string{unsupportedValue(".hostnames")},
	}, {
		Name: "too many rules", Spec: `rules: ` + adaptertest.List(17, "{"+web+"}"),
		Routes: slices.Repeat([]string{catchAll}, 16), Findings: []string{unsupportedValue(".rules[16]")},
	}, {
		Name: "most matches", Spec: `rules: ` + adaptertest.List(2, `{matches: `+adaptertest.List(64, "{}")+`}`),
		Routes: slices.Repeat([]string{"*/ ->"}, 128),
	}, {
		Name: "too many matches in all", Spec: `rules: ` + adaptertest.List(3, `{matches: `+adaptertest.List(43, "{}")+`}`),
		Routes: slices.Repeat([]string{"*/ ->"}, 86), Findings: []string{unsupportedValue(".rules[2]")},
	}, {
		Name: "bad parent", Spec: toWeb + `parentRefs: [{name: '', namespace: A, sectionName: A, port: 0}]`, Routes: []string{catchAll},
		Findings: []string{
			unsupportedValue(".parentRefs[0].name"), unsupportedValue(".parentRefs[0].namespace"),
			unsupportedValue(".parentRefs[0].sectionName"), unsupportedValue(".parentRefs[0].port"),
		},
	}, {
		Name: "repeated parent", Spec: toWeb + `parentRefs: [{name: edge}, {name: edge}]`,
		Routes: []string{catchAll}, Findings: []string{"warning invalid spec.parentRefs[1]"},
	}, {
		Name: "parent with and without its namespace", Spec: toWeb + `parentRefs: [{name: edge}, {name: edge, namespace: default}]`,
		Routes: []string{catchAll},
	}, {
		Name: "repeated rule name", Spec: `rules: [{name: a}, {name: a}]`, Admitted: true,
		Routes: []string{"*/ ->", "*/ ->"}, Findings: []string{"warning invalid spec.rules[1].name"},
	}, {
		Name: "defaults of filters",
		Spec: `rules:
- filters: [` + redirect + `, {type: CORS, cors: {allowOrigins: ['*']}}]
- matches: [{headers: [{name: a, value: b}], queryParams: [{name: a, value: b}]}]
  filters: [` + stripPath + `, {type: RequestMirror, requestMirror: {backendRef: {name: m, port: 1}, fraction: {numerator: 5}}}]`,
		Routes: []string{"*/ ->", "*/ ->"},
	}, {
		Name: "all faults of a rule at once", Spec: `rules: [{matches: [{method: get}], backendRefs: [{name: a, port: 1, weight: -1}], timeouts: {request: 1d}}]`,
		Findings: []string{
			unsupportedValue(".rules[0].matches[0].method"), unsupportedValue(".rules[0].backendRefs[0].weight"),
			unsupportedValue(".rules[0].timeouts.request"),
		},
	}}
}

// keptRules have a finding, and still their route.
func keptRules() []adaptertest.Case {
	var all []adaptertest.Case
	for _, c := range []struct {
		rule, targets, finding string
		admitted               bool
	}{
		{`backendRefs: [{name: a}, {name: b, port: 1}]`, " !a:0 b:1", "error invalid @.backendRefs[0].port BackendNotFound", false},
		{`backendRefs: [{name: a, port: 0}]`, " !a:0", "error invalid @.backendRefs[0].port BackendNotFound", false},
		{`backendRefs: [{name: '', port: 1}]`, " !:1", "error invalid @.backendRefs[0].name BackendNotFound", false},
		{`backendRefs: [{name: a, namespace: '', port: 1}]`, " !a:1", "error invalid @.backendRefs[0].namespace BackendNotFound", false},
		{`backendRefs: [{name: a, kind: Bucket}]`, " !a:0", "error unsupported @.backendRefs[0] InvalidKind", true},
		{`backendRefs: [{name: a, group: example.com, port: 1}]`, " !a:1", "error unsupported @.backendRefs[0] InvalidKind", true},
		{`filters: [{type: RequestMirror, requestMirror: {backendRef: {name: a, kind: Bucket}}}], ` + web, " web:80", "error unsupported @.filters[0].requestMirror.backendRef InvalidKind", true},
		{`filters: [{type: ExtensionRef, extensionRef: {group: g, kind: K, name: auth}}]`, "", "warning unsupported @.filters[0].extensionRef InvalidKind", true},
		{`filters: [{type: Future}]`, "", "warning unsupported @.filters[0] UnsupportedValue", false},
		{`matches: [{headers: [{name: a, value: b}, {name: A, value: c}]}]`, "", "warning invalid @.matches[0].headers[1]", true},
		{`matches: [{queryParams: [{name: a, value: b}, {name: a, value: c}]}]`, "", "warning invalid @.matches[0].queryParams[1]", false},
		{headers(`set: [{name: a, value: b}, {name: A, value: c}]`), "", "warning invalid @.filters[0].requestHeaderModifier.set[1]", true},
		{headers(`remove: ['a b']`), "", "warning invalid @.filters[0].requestHeaderModifier.remove[0]", true},
		{rewritePath(`type: ReplaceFullPath, replaceFullPath: '/a?b'`), "", "warning ambiguous @.filters[0].urlRewrite.path.replaceFullPath", true},
	} {
		all = append(all, adaptertest.Case{
			Name: c.rule, Spec: "rules: [{" + c.rule + "}]", Admitted: c.admitted,
			Routes: []string{"*/ ->" + c.targets}, Findings: []string{strings.Replace(c.finding, "@", "spec.rules[0]", 1)},
		})
	}
	return all
}

func filter(filterType, member, body string) string {
	return fmt.Sprintf("filters: [{type: %s, %s: {%s}}]", filterType, member, body)
}

func headers(body string) string {
	return filter("RequestHeaderModifier", "requestHeaderModifier", body)
}
func redirectTo(body string) string  { return filter("RequestRedirect", "requestRedirect", body) }
func rewritePath(body string) string { return filter("URLRewrite", "urlRewrite", "path: {"+body+"}") }
func cors(body string) string        { return filter("CORS", "cors", body) }
func mirror(body string) string {
	return filter("RequestMirror", "requestMirror", "backendRef: {name: m, port: 1}, "+body)
}

// droppedRules have a bad rule between two good ones.
func droppedRules() []adaptertest.Case {
	var all []adaptertest.Case
	add := func(reason string, admitted bool, rules [][2]string) {
		for _, r := range rules {
			all = append(all, adaptertest.Case{
				Name: r[0][:min(len(r[0]), 120)], Spec: "rules: [{" + web + "}, {" + r[0] + "}, {" + web + "}]", Admitted: admitted,
				Routes: []string{catchAll, catchAll}, Findings: []string{"error invalid spec.rules[1]." + r[1] + " " + reason},
			})
		}
	}
	add("UnsupportedValue", true, [][2]string{
		{`matches: [{}, {path: {type: RegularExpression, value: "/(a\n"}}]`, "matches[1].path.value"},
		{`matches: [{headers: [{type: RegularExpression, name: a, value: '(?!b)'}]}]`, "matches[0].headers[0].value"},
		{`matches: [{queryParams: [{type: RegularExpression, name: a, value: '['}]}]`, "matches[0].queryParams[0].value"},
		{`matches: [{headers: [{name: a, value: "b\n"}]}]`, "matches[0].headers[0].value"},
		{headers(`add: [{name: a, value: "b\r\nc: d"}]`), "filters[0].requestHeaderModifier.add[0].value"},
		{headers(`set: [{name: a, value: b}], remove: [A]`), "filters[0].requestHeaderModifier"},
		{headers(`set: [{name: a, value: b}], add: [{name: a, value: c}]`), "filters[0].requestHeaderModifier"},
	})
	add("UnsupportedValue", false, [][2]string{
		{`name: A`, "name"},
		{`matches: ` + adaptertest.List(65, "{}"), "matches"},
		{`matches: [{path: {type: Prefix}}]`, "matches[0].path.type"},
		{`matches: [{path: {value: a}}]`, "matches[0].path.value"},
		{`matches: [{path: {value: ''}}]`, "matches[0].path.value"},
		{`matches: [{path: {value: /a/../b}}]`, "matches[0].path.value"},
		{`matches: [{path: {type: Exact, value: '/a b'}}]`, "matches[0].path.value"},
		{`matches: [{path: {value: '/a%zz'}}]`, "matches[0].path.value"},
		{`matches: [{path: {value: /` + strings.Repeat("a", 1024) + `}}]`, "matches[0].path.value"},
		{`matches: [{headers: [{type: Prefix, name: a, value: b}]}]`, "matches[0].headers[0].type"},
		{`matches: [{headers: [{name: ':path', value: b}]}]`, "matches[0].headers[0].name"},
		{`matches: [{queryParams: [{name: a, value: ''}]}]`, "matches[0].queryParams[0].value"},
		{`matches: [{headers: ` + adaptertest.List(17, "{name: h#, value: v}") + `}]`, "matches[0].headers"},
		{`backendRefs: ` + adaptertest.List(17, "{name: b#, port: 1}"), "backendRefs"},
		{`backendRefs: [{name: a, port: 1, weight: 1000001}]`, "backendRefs[0].weight"},
		{`backendRefs: [{name: a, port: 1, ` + redirectTo(`port: 0`) + `}]`, "backendRefs[0].filters[0].requestRedirect.port"},
		{`filters: ` + adaptertest.List(17, "{type: RequestMirror, requestMirror: {backendRef: {name: m, port: 1}}}"), "filters"},
		{`filters: [{urlRewrite: {}}]`, "filters[0].type"},
		{`filters: [{type: URLRewrite}]`, "filters[0]"},
		{`filters: [{type: URLRewrite, urlRewrite: {}, cors: {}}]`, "filters[0].cors"},
		{redirectTo(`scheme: ftp`), "filters[0].requestRedirect.scheme"},
		{redirectTo(`statusCode: 200`), "filters[0].requestRedirect.statusCode"},
		{redirectTo(`hostname: '*.example'`), "filters[0].requestRedirect.hostname"},
		{rewritePath(`type: Regex`), "filters[0].urlRewrite.path.type"},
		{rewritePath(`type: ReplaceFullPath, replacePrefixMatch: /`), "filters[0].urlRewrite.path"},
		{`matches: [{}, {}], filters: [` + stripPath + `]`, "filters[0].urlRewrite.path"},
		{`matches: [{path: {type: Exact}}], filters: [` + stripPath + `]`, "filters[0].urlRewrite.path"},
		{mirror(`percent: 101`), "filters[0].requestMirror.percent"},
		{mirror(`percent: 1, fraction: {numerator: 1}`), "filters[0].requestMirror"},
		{mirror(`fraction: {numerator: 101}`), "filters[0].requestMirror.fraction"},
		{mirror(`fraction: {numerator: 0, denominator: 0}`), "filters[0].requestMirror.fraction"},
		{cors(`allowOrigins: ['https://a.example/']`), "filters[0].cors.allowOrigins[0]"},
		{cors(`allowMethods: ['*', GET]`), "filters[0].cors.allowMethods"},
		{cors(`exposeHeaders: ['a b']`), "filters[0].cors.exposeHeaders[0]"},
		{cors(`maxAge: -1`), "filters[0].cors.maxAge"},
		{`timeouts: {request: 1.5s}`, "timeouts.request"},
		{`timeouts: {request: 1s, backendRequest: 2s}`, "timeouts.backendRequest"},
	})
	add("IncompatibleFilters", false, [][2]string{
		{`filters: [` + redirect + `, ` + rewrite + `]`, "filters"},
		{`filters: [` + rewrite + `, ` + rewrite + `]`, "filters[1]"},
		{`filters: [` + redirect + `], ` + web, "filters[0]"},
	})
	return all
}
