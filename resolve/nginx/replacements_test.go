package nginx_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/resolve/nginx"
)

func TestRedirectsAndCookiesAreMended(t *testing.T) {
	s := newStage(t, pods(t), nginx.WithConfigMap("edge", "controller"))
	s.Apply(backends("a"))
	s.configure("proxy-redirect-from: 'http://all/', proxy-redirect-to: 'https://$host/'")
	redirect := func(to string) []string {
		return []string{"proxy-redirect-from: http://pod/", "proxy-redirect-to: " + to}
	}
	cookies := []string{"proxy-cookie-path: /app/ /", "proxy-cookie-domain: .pod shop.test"}
	for _, c := range []struct {
		lines      []string
		sent, want string
	}{
		{nil, "Location: http://all/x", "https://h/x"},
		{[]string{"proxy-redirect-from: off"}, "Location: http://all/x", "http://all/x"},
		{redirect("https://shop.test/v1/"), "Location: http://pod/x?y", "https://shop.test/v1/x?y"},
		{redirect("https://shop.test/"), "Location: http://other/http://pod/", "http://other/http://pod/"},
		{redirect("/v1/"), "Location: http://pod/x", "http://h/v1/x"},
		{redirect("/v1/"), "Refresh: 5; url=http://pod/x", "5; url=/v1/x"},
		{cookies, "Set-Cookie: path=/app/; Path=/app/x; Domain=POD; Secure", "path=/app/; Path=/x; Domain=shop.test; Secure"},
		{cookies, "Set-Cookie: a=b; domain=.pod; path=/other", "a=b; domain=.shop.test; path=/other"},
		{cookies, "Set-Cookie: a=b; Domain=a.pod", "a=b; Domain=a.pod"},
	} {
		s.Put(ingress("a", append([]string{"Prefix h/ a"}, c.lines...)...))
		name, _, _ := strings.Cut(c.sent, ":")
		assert.Equal(t, c.want, s.ask(t, question{Host: "h", Headers: map[string]string{"X-Reply": c.sent}}).header.Get(name), c.sent)
		assert.Empty(t, problems(s.Feed), c.lines)
	}
	s.Put(ingress("a", "Prefix h/ a", "proxy-cookie-path: ~/a. /"))
	assert.Equal(t, []string{"a warning unsupported proxy-cookie-path"}, problems(s.Feed))
}

func TestOnlyABalancersChainIsPassedOnAsTheOriginal(t *testing.T) {
	const original = "X-Original-Forwarded-For"
	s := newStage(t, pods(t), nginx.WithConfigMap("edge", "controller"))
	s.Apply(backends("a"))
	s.configure("use-forwarded-headers: 'true', proxy-real-ip-cidr: 10.0.0.0/8")
	s.Put(ingress("a", "Prefix h/ a"))
	for peer, want := range map[string]string{"10.0.0.1": "192.0.2.1", "203.0.113.1": ""} {
		got := s.ask(t, question{Host: "h", Source: peer, Headers: map[string]string{"X-Forwarded-For": "192.0.2.1", original: "10.9.9.9"}})
		assert.Equal(t, want, got.Headers.Get(original), peer)
	}
}
