package proxy

import (
	"hash/fnv"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/source/reach"
)

func hashOf(text string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text))
	return h.Sum64()
}

// hashKey returns the text that picks a request's endpoint. A request without
// the header, cookie or parameter is hashed on its client's address. It returns
// false for a hash that the proxy cannot compute.
func (x *exchange) hashKey(hash reach.Hash) (string, bool) {
	var key string
	switch hash.On {
	case hashSteered:
		return x.steering().HashKey, true
	case reach.HashHeader:
		key = x.request.Header.Get(hash.Key)
	case reach.HashCookie:
		key = x.cookie(hash.Key)
	case reach.HashVariable:
		key = x.variable(hash.Key)
	case reach.HashVariables:
		key = os.Expand(hash.Key, x.variable)
	default:
		return "", false
	}
	if key == "" {
		key = x.clientAddress()
	}
	return key, true
}

func (x *exchange) cookie(name string) string {
	if c, err := x.request.Cookie(name); err == nil {
		return c.Value
	}
	return ""
}

func (x *exchange) variable(name string) string {
	if value := variableNamed(name); value != nil {
		return value(x)
	}
	return ""
}

// variableNamed returns how to compute an nginx variable, or nil.
func variableNamed(name string) func(*exchange) string {
	switch family, member, _ := strings.Cut(name, "_"); family {
	case "arg":
		return func(x *exchange) string { return x.request.URL.Query().Get(member) }
	case "cookie":
		return func(x *exchange) string { return x.cookie(member) }
	case "http":
		return func(x *exchange) string { return x.request.Header.Get(strings.ReplaceAll(member, "_", "-")) }
	}
	return variables[name]
}

var variables = map[string]func(*exchange) string{
	"uri":          func(x *exchange) string { return x.asked.Path },
	"request_uri":  func(x *exchange) string { return x.request.URL.RequestURI() },
	"query_string": func(x *exchange) string { return x.request.URL.RawQuery },
	"remote_addr":  (*exchange).clientAddress,
	"remote_port":  func(x *exchange) string { return strconv.Itoa(int(x.client.Port())) },
	"server_name":  func(x *exchange) string { return x.route.Host },
	"host":         func(x *exchange) string { return strings.ToLower((&url.URL{Host: x.request.Host}).Hostname()) },
	"server_addr": func(x *exchange) string {
		if local, ok := x.request.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
			return local.IP.String()
		}
		return ""
	},
}
