package traefik

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
)

// A scene draws IngressRoutes and requests from small sets, so that they collide.
type scene struct {
	*rand.Rand
	manifests strings.Builder
	// priorities are taken. Traefik leaves the order of equal ones to chance.
	priorities map[int]bool
}

func pick[T any](s *scene, values ...T) T { return values[s.IntN(len(values))] }

func (s *scene) host() string {
	return fmt.Sprintf("%s.d%d.test", pick(s, "shop", "www", "api"), s.IntN(8))
}

func (s *scene) path() string {
	return pick(s, "/api", "/api/", "/api/v1", "/apiary", "/app", "/app/admin", "/a.b", "/static/css", "/a-b")
}

func (s *scene) hostTerm() string {
	switch domain := s.IntN(8); s.IntN(12) {
	case 0:
		return fmt.Sprintf("HostRegexp(`^%s\\.d%d\\.test$`)", pick(s, ".+", "[^.]+", "www"), domain)
	case 1:
		return fmt.Sprintf("Host(`*.d%d.test`)", domain)
	case 2:
		return fmt.Sprintf("(Host(`%s`) || Host(`%s`))", s.host(), strings.ToUpper(s.host()))
	}
	return fmt.Sprintf("Host(`%s`)", s.host())
}

func (s *scene) rule() string {
	terms := []string{s.hostTerm()}
	if s.IntN(40) == 0 {
		terms = []string{"Header(`X-Team`, `red`)"}
	}
	terms = append(terms, pick(s, "", "",
		fmt.Sprintf("PathPrefix(`%s`)", s.path()), fmt.Sprintf("PathPrefix(`%s`)", s.path()), fmt.Sprintf("Path(`%s`)", s.path()),
		fmt.Sprintf("(PathPrefix(`%s`) || Path(`%s`))", s.path(), s.path()),
		fmt.Sprintf("PathPrefix(`%s`) && !PathPrefix(`%s`)", pick(s, "/", "/a", "/api"), s.path()),
		fmt.Sprintf("!(Path(`%s`) || PathPrefix(`%s`))", s.path(), s.path()),
		fmt.Sprintf("PathRegexp(`%s`)", pick(s, `\.css$`, `^/api/v[0-9]+`, `admin|ary`, `(?i)^/APP`)),
	), pick(s, "", "", "", "", "", "Method(`post`)", "(Method(`GET`) || Method(`PUT`))", "Header(`x-team`, `blue`)", "HeaderRegexp(`X-Team`, `^re|ue$`)",
		"Query(`page`, `2`)", "Query(`debug`)", "QueryRegexp(`page`, `[0-9]`)", "ClientIP(`127.0.0.0/8`)"))
	return strings.Join(strings.FieldsFunc(strings.Join(terms, "\n"), func(r rune) bool { return r == '\n' }), " && ")
}

// middlewares are the specs, by name.
var middlewares = map[string]string{
	"strip":       `{stripPrefix: {prefixes: [/api/v1, /api, /app/]}}`,
	"strip-regex": `{stripPrefixRegex: {regex: ['/[a-z]+/v[0-9]+', '/static']}}`,
	"add":         `{addPrefix: {prefix: /inner}}`,
	"move":        `{chain: {middlewares: [{name: strip}, {name: add}]}}`,
	"replace":     `{replacePath: {path: /fixed}}`,
	"regex":       `{replacePathRegex: {regex: '^/api/(v[0-9])', replacement: '/version/$1/api'}}`,
	"regex-tail":  `{replacePathRegex: {regex: '/admin(.*)', replacement: '/root${1}'}}`,
	"https":       `{redirectScheme: {scheme: https, permanent: true}}`,
	"https-port":  `{redirectScheme: {scheme: https, port: "8443"}}`,
	"bare-domain": `{redirectRegex: {regex: '^https?://www\.([^/]+)/(.*)', replacement: 'https://${1}/${2}', permanent: true}}`,
	"request":     `{headers: {customRequestHeaders: {X-Added: one, X-Team: ""}}}`,
	"response":    `{headers: {customResponseHeaders: {X-Answer: outer, X-Pod: ""}, frameDeny: true, stsSeconds: 60}}`,
	"response-2":  `{headers: {customResponseHeaders: {X-Answer: inner}}}`,
	"local":       `{ipAllowList: {sourceRange: [127.0.0.0/8, 192.0.2.7]}}`,
	"remote":      `{ipAllowList: {sourceRange: [192.0.2.0/24]}}`,
	"basic":       `{basicAuth: {secret: users, removeHeader: true, headerField: X-User}}`,
	"basic-one":   `{basicAuth: {secret: one-user}}`,
	"forward":     `{forwardAuth: {address: 'http://` + loginAddress + `/check', authResponseHeaders: [X-User]}}`,
}

func (s *scene) middlewares() (refs []map[string]string) {
	names := []string{
		pick(s, "", "", "", "", "", "", "local", "remote", "basic", "basic-one", "forward", "bare-domain"),
		pick(s, "", "", "", "strip", "strip-regex", "add", "move", "replace", "regex", "regex-tail"),
		pick(s, "", "", "request", "response"),
		pick(s, "", "", "", "", "", "", "response-2", "https", "https-port", "basic", "remote"),
	}
	for i, name := range names {
		if name != "" && (i == 0 || name != names[0]) {
			refs = append(refs, map[string]string{"name": name})
		}
	}
	return refs
}

func (s *scene) add(format string, args ...any) { fmt.Fprintf(&s.manifests, "\n---\n"+format, args...) }

// service adds one whose pod has the address 10.1.route.number.
func (s *scene) service(route, number int) map[string]any {
	name := fmt.Sprintf("app-%d-%d", route, number)
	s.add(`{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {ports: [{name: web, port: 80, targetPort: 8080}]}}`, name)
	s.add(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %s, labels: {kubernetes.io/service-name: %[1]s}}, addressType: IPv4,
 ports: [{name: web, port: 8080}], endpoints: [{addresses: [10.1.%d.%d], conditions: {ready: true, serving: true}}]}`, name, route, number)
	return map[string]any{"name": name, "port": pick[any](s, 80, "web"), "weight": 1 + s.IntN(4)}
}

func (s *scene) ingressRoute(i int) {
	services := []map[string]any{s.service(i, 1)}
	switch s.IntN(12) {
	case 0:
		services = append(services, s.service(i, 2))
		services[0]["weight"] = s.IntN(3)
	case 1:
		s.add(`{apiVersion: traefik.io/v1alpha1, kind: TraefikService, metadata: {name: split-%d}, spec: {weighted: {services: %s}}}`,
			i, jsonOf([]any{s.service(i, 2), s.service(i, 3)}))
		services = append(services, map[string]any{"kind": "TraefikService", "name": fmt.Sprint("split-", i), "weight": 2})
	}
	route := map[string]any{"kind": "Rule", "services": services, "middlewares": s.middlewares()}
	rule, priority := s.rule(), 1+s.IntN(300)
	explicit := s.IntN(4) == 0
	for !explicit && s.priorities[len(rule)] || explicit && s.priorities[priority] {
		rule, priority = rule+" ", priority+1
	}
	if route["match"] = rule; explicit {
		route["priority"] = priority
	} else {
		priority = len(rule)
	}
	s.priorities[priority] = true
	spec := map[string]any{"routes": []any{route}, "entryPoints": pick(s, []string{}, []string{"web"}, []string{"websecure"}, []string{"web", "websecure"})}
	if s.IntN(4) == 0 {
		spec["tls"] = map[string]string{"secretName": "certificate"}
	}
	s.add(`{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: route-%d}, spec: %s}`, i, jsonOf(spec))
}

func jsonOf(v any) []byte {
	text, _ := json.Marshal(v) // of maps and strings
	return text
}

func (s *scene) request() *http.Request {
	host := pick(s, "", "", "", "", "", "", "", "x.") + s.host()
	path := pick(s, "/", s.path(), s.path(), s.path()+"x", strings.TrimSuffix(s.path(), "/")+pick(s, "/v2/list", "/main.css", "/admin/users", "/caf%C3%A9"))
	r, _ := http.NewRequest(pick(s, "GET", "GET", "POST", "PUT"), pick(s, "http://", "https://")+host+path+pick(s, "", "", "?page=2", "?debug", "?page=x&a=%20"), nil)
	if team := pick(s, "", "", "red", "blue", "green"); team != "" {
		r.Header.Set("X-Team", team)
	}
	if password := pick(s, "", "wrong", "secret", "secret"); password != "" {
		r.SetBasicAuth("user", password)
	}
	return r
}
