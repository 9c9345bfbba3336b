package source

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// CORS answers preflight requests and adds cross-origin headers to responses.
type CORS struct {
	AllowOrigins     []string `json:"allowOrigins,omitempty"`
	AllowMethods     []string `json:"allowMethods,omitempty"`
	AllowHeaders     []string `json:"allowHeaders,omitempty"`
	ExposeHeaders    []string `json:"exposeHeaders,omitempty"`
	AllowCredentials bool     `json:"allowCredentials,omitempty"`
	// MaxAge is in seconds.
	MaxAge int32 `json:"maxAge,omitempty"`
	// Static gives every answer to an allowed origin all headers as they are written,
	// and takes any OPTIONS from one for a preflight, as ingress-nginx does. The origin
	// "*" is then sent as it is, and a wildcard stands for one label.
	Static bool `json:"static,omitempty"`
}

// answers reports whether the request is a preflight that goes no further.
func (c *CORS) answers(r *Request) bool {
	if c.Static {
		return r.Method == http.MethodOptions && c.staticOrigin(r) != ""
	}
	return isPreflight(r)
}

// staticOrigin returns the origin to allow, or "".
func (c *CORS) staticOrigin(r *Request) string {
	origin := r.Header.Get("Origin")
	for _, allowed := range c.AllowOrigins {
		switch {
		case allowed == "*":
			return allowed
		case strings.Count(allowed, ".") == strings.Count(origin, ".") && strings.Count(allowed, ":") == strings.Count(origin, ":") && originMatches(allowed, origin):
			return origin
		}
	}
	return ""
}

func (c *CORS) applyStatic(h http.Header, r *Request) {
	origin := c.staticOrigin(r)
	if origin != "*" {
		h.Add("Vary", "Origin")
	}
	if origin == "" {
		return
	}
	h.Set("Access-Control-Allow-Origin", origin)
	h.Set("Access-Control-Allow-Methods", strings.Join(c.AllowMethods, ", "))
	h.Set("Access-Control-Allow-Headers", strings.Join(c.AllowHeaders, ", "))
	h.Set("Access-Control-Max-Age", strconv.Itoa(int(c.MaxAge)))
	if c.AllowCredentials {
		h.Set("Access-Control-Allow-Credentials", "true")
	}
	if len(c.ExposeHeaders) > 0 {
		h.Set("Access-Control-Expose-Headers", strings.Join(c.ExposeHeaders, ", "))
	}
}

func isPreflight(r *Request) bool {
	return r.Method == http.MethodOptions && r.Header.Get("Origin") != "" && r.Header.Get("Access-Control-Request-Method") != ""
}

// apply replaces the cross-origin headers of an answer. A backend's own go,
// since they could allow what the route does not.
func (c *CORS) apply(h http.Header, r *Request) {
	if c.Static {
		c.applyStatic(h, r)
		return
	}
	maps.DeleteFunc(h, func(name string, _ []string) bool { return strings.HasPrefix(name, "Access-Control-") })
	exposed := strings.Join(c.ExposeHeaders, ", ")
	if c.AllowCredentials && slices.Contains(c.ExposeHeaders, "*") {
		// With credentials, a browser takes "*" for a name.
		exposed = strings.Join(slices.Sorted(maps.Keys(h)), ", ")
	}
	h.Add("Vary", "Origin")
	origin := r.Header.Get("Origin")
	if origin == "" || !slices.ContainsFunc(c.AllowOrigins, func(allowed string) bool { return originMatches(allowed, origin) }) {
		return
	}
	set := func(name, value string) {
		if value != "" {
			h.Set("Access-Control-"+name, value)
		}
	}
	set("Allow-Origin", origin)
	set("Expose-Headers", exposed)
	if c.AllowCredentials {
		set("Allow-Credentials", "true")
	}
	if !isPreflight(r) {
		return
	}
	listOrEcho := func(allowed []string, asked string) string {
		if slices.Contains(allowed, "*") {
			h.Add("Vary", asked)
			allowed = r.Header[asked]
		}
		return strings.Join(allowed, ", ")
	}
	set("Allow-Methods", listOrEcho(c.AllowMethods, "Access-Control-Request-Method"))
	set("Allow-Headers", listOrEcho(c.AllowHeaders, "Access-Control-Request-Headers"))
	if c.MaxAge > 0 {
		set("Max-Age", strconv.Itoa(int(c.MaxAge)))
	}
}

// originMatches compares scheme, host and port. A "*" at the start of the
// pattern's host stands for one or more labels.
func originMatches(pattern, origin string) bool {
	if pattern == "*" {
		return true
	}
	pattern, origin = normalOrigin(pattern), normalOrigin(origin)
	before, after, wild := strings.Cut(pattern, "*")
	if !wild {
		return pattern == origin
	}
	rest, hasScheme := strings.CutPrefix(origin, before)
	labels, hasSuffix := strings.CutSuffix(rest, after)
	return hasScheme && hasSuffix && labels != "" && strings.Trim(labels, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}

func normalOrigin(origin string) string {
	if origin = strings.ToLower(origin); strings.HasPrefix(origin, "https://") {
		return strings.TrimSuffix(origin, ":443")
	}
	return strings.TrimSuffix(origin, ":80")
}
