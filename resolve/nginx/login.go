package nginx

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

var loginMethod = regexp.MustCompile(`^(GET|HEAD|POST|PUT|PATCH|DELETE|CONNECT|OPTIONS|TRACE)?$`)

// externalLogin returns the Ingress's own or else the ConfigMap's, which may be nil,
// and where it is written.
func (ing *ingress) externalLogin(a keys) (login *policy.External, from keys, name string) {
	if login = a.externalLogin("auth-"); login == nil {
		if !a.flag("enable-global-auth", true) {
			return nil, a, ""
		}
		return ing.controller.login, ing.controller.placed(a), "global-auth-url"
	}
	if login.Cache != nil && a.matching("auth-cache-key", onlyVariables) == "" {
		login.Cache = nil // or one login would admit clients that the controller asks about
	}
	if name := "auth-method"; !loginMethod.MatchString(a.text(name)) {
		ing.guards = append(ing.guards, *a.refuse(name, "%q is not a method such as GET", a.text(name)))
	}
	if name := "auth-response-headers"; !wordList.MatchString(a.text(name)) {
		ing.guards = append(ing.guards, *a.refuse(name, "%q is not a list of header names", a.text(name)))
	}
	if name := "auth-proxy-set-headers"; a.text(name) != "" {
		headers, bad := ing.ownHeaderMap(a, name, false)
		login.Headers, ing.guards = append(login.Headers, headers...), append(ing.guards, bad...)
	}
	return login, a, "auth-url"
}

// externalLogin reads the keys that start with start.
func (a keys) externalLogin(start string) *policy.External {
	address := a.text(start + "url")
	if address == "" {
		return nil
	}
	login := &policy.External{
		URL: policy.Template(address), Method: policy.Template(a.text(start + "method")), ResponseHeaders: a.list(start + "response-headers"),
		SignIn:  signIn(a.matching(start+"signin", urlWithVariables), cmp.Or(a.matching(start+"signin-redirect-param", plainURL), "rd")),
		Cookies: policy.CookiesOnSuccess,
		Headers: []policy.Header{
			{Name: "X-Original-Url", Value: "$scheme://$http_host$request_uri"}, {Name: "X-Original-Method", Value: "$request_method"},
			{Name: "X-Sent-From", Value: "nginx-ingress-controller"}, {Name: "X-Real-Ip", Value: "$remote_addr"}, {Name: "X-Forwarded-For", Value: "$remote_addr"},
			{Name: "X-Auth-Request-Redirect", Value: policy.Template(cmp.Or(a.text(start+"request-redirect"), "$request_uri"))},
		},
	}
	if u, err := url.Parse(address); err == nil && !strings.Contains(u.Host, "$") {
		login.Headers = append(login.Headers, policy.Header{Name: "Host", Value: policy.Literal(u.Hostname())})
	}
	if login.Method != "" {
		login.Headers = append(login.Headers, policy.Header{Name: "X-Original-Uri", Value: "$request_uri"}, policy.Header{Name: "X-Scheme", Value: "$scheme"})
	}
	if a.flag(start+"always-set-cookie", false) {
		login.Cookies = policy.CookiesAlways
	}
	if name := start + "cache-key"; a.text(name) != "" {
		cache := &policy.Cache{Key: policy.Template(strings.ReplaceAll(a.text(name), "$remote_user", "$http_authorization")), Seconds: a.cacheTimes(start + "cache-duration")}
		if err := cache.Key.Validate(); err != nil || !strings.Contains(string(cache.Key), "$") {
			a.find(source.Warning, source.CodeUnsupported, name, "the login server is asked about every request, since this key has no variable or one that is not known")
		} else {
			login.Cache = cache
		}
	}
	return login
}

// signIn adds the way back to a sign-in URL, unless it has that parameter.
func signIn(address, parameter string) policy.Template {
	if address == "" {
		return ""
	}
	if address[0] == '/' {
		address = "$scheme://$host" + address
	}
	_, query, _ := strings.Cut(address, "?")
	values, _ := url.ParseQuery(query) // what can be read is enough
	separator := "&"
	switch {
	case values.Get(parameter) != "":
		return policy.Template(address)
	case len(values) == 0:
		separator = "?"
	}
	return policy.Template(address + separator + parameter + "=$scheme://$http_host$escaped_request_uri")
}

// cacheTimes reads a list such as "200 202 10m, 401 5m".
func (a keys) cacheTimes(name string) map[int]int {
	seconds, entries := map[int]int{}, a.list(name)
	if len(entries) == 0 {
		entries = []string{"200 202 401 5m"}
	}
	for _, entry := range entries {
		var statuses []int
		var total time.Duration
		for word := range strings.FieldsSeq(entry) {
			status, notStatus := strconv.Atoi(word)
			if span, notSpan := time.ParseDuration(word); notStatus == nil {
				statuses = append(statuses, status)
			} else if total += span; notSpan != nil {
				a.find(source.Warning, source.CodeUnsupported, name, "%q is left out: use ms, s, m or h", word)
			}
		}
		if len(statuses) == 0 {
			statuses = []int{200, 301, 302}
		}
		for _, status := range slices.DeleteFunc(statuses, func(status int) bool { return status == 0 }) {
			seconds[status] = int(total / time.Second)
		}
	}
	return seconds
}
