package traefik

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

type headers struct {
	CustomRequestHeaders  map[string]string `json:"customRequestHeaders"`
	CustomResponseHeaders map[string]string `json:"customResponseHeaders"`

	STSSeconds              int    `json:"stsSeconds"`
	STSIncludeSubdomains    bool   `json:"stsIncludeSubdomains"`
	STSPreload              bool   `json:"stsPreload"`
	ForceSTSHeader          bool   `json:"forceSTSHeader"`
	FrameDeny               bool   `json:"frameDeny"`
	CustomFrameOptionsValue string `json:"customFrameOptionsValue"`
	ContentTypeNosniff      bool   `json:"contentTypeNosniff"`
	BrowserXSSFilter        bool   `json:"browserXssFilter"`
	CustomBrowserXSSValue   string `json:"customBrowserXSSValue"`
	ContentSecurityPolicy   string `json:"contentSecurityPolicy"`
	ReferrerPolicy          string `json:"referrerPolicy"`
	PermissionsPolicy       string `json:"permissionsPolicy"`

	AllowOrigins     []string `json:"accessControlAllowOriginList"`
	AllowMethods     []string `json:"accessControlAllowMethods"`
	AllowHeaders     []string `json:"accessControlAllowHeaders"`
	ExposeHeaders    []string `json:"accessControlExposeHeaders"`
	AllowCredentials bool     `json:"accessControlAllowCredentials"`
	MaxAge           int32    `json:"accessControlMaxAge"`
	AddVaryHeader    bool     `json:"addVaryHeader"` // a CORS filter always does
}

func (h *headers) apply(c *chain) error {
	request, err := editsOf(h.CustomRequestHeaders)
	if err != nil {
		return err
	}
	response, err := editsOf(h.response(c.route.Door("").Secure))
	if err != nil {
		return err
	}
	if request != nil {
		c.edited = true
		c.route.AddFilters(source.Filter{RequestHeaders: request})
	}
	if response != nil {
		c.responses = slices.Insert(c.responses, 0, source.Filter{ResponseHeaders: response})
	}
	if len(h.AllowOrigins) > 0 {
		// For a CORS filter a star within an origin is a wildcard, and one beside
		// credentials admits every site. For Traefik and browsers neither does.
		origins := slices.DeleteFunc(slices.Clone(h.AllowOrigins), func(o string) bool { return o != "*" && strings.Contains(o, "*") })
		c.route.AddFilters(source.Filter{CORS: &source.CORS{
			AllowOrigins: origins, AllowMethods: h.AllowMethods, AllowHeaders: h.AllowHeaders, ExposeHeaders: h.ExposeHeaders,
			AllowCredentials: h.AllowCredentials && !slices.Contains(origins, "*"), MaxAge: h.MaxAge,
		}})
	}
	return nil
}

func (h *headers) response(secure bool) map[string]string {
	all := map[string]string{}
	set := func(name, value string, wanted bool) {
		if wanted && value != "" {
			all[name] = value
		}
	}
	hsts := policy.HSTS{MaxAge: h.STSSeconds, Subdomains: h.STSIncludeSubdomains, Preload: h.STSPreload}
	set("Strict-Transport-Security", hsts.Header(), h.STSSeconds != 0 && (secure || h.ForceSTSHeader))
	set("X-Frame-Options", "DENY", h.FrameDeny)
	set("X-Frame-Options", h.CustomFrameOptionsValue, true)
	set("X-Content-Type-Options", "nosniff", h.ContentTypeNosniff)
	set("X-Xss-Protection", "1; mode=block", h.BrowserXSSFilter)
	set("X-Xss-Protection", h.CustomBrowserXSSValue, true)
	set("Content-Security-Policy", h.ContentSecurityPolicy, true)
	set("Referrer-Policy", h.ReferrerPolicy, true)
	set("Permissions-Policy", h.PermissionsPolicy, true)
	maps.Copy(all, h.CustomResponseHeaders)
	return all
}

// editsOf returns nil for no headers. An empty value removes one.
func editsOf(values map[string]string) (*source.HeaderFilter, error) {
	if len(values) == 0 {
		return nil, nil
	}
	edits := &source.HeaderFilter{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch value := values[name]; {
		case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf("the header %q has a bad name or value", name)
		case value == "":
			edits.Remove = append(edits.Remove, name)
		default:
			edits.Set = append(edits.Set, source.Header{Name: name, Value: value})
		}
	}
	return edits, nil
}

// editsHeader reports whether an earlier Middleware sets or removes a header of the request.
func (c *chain) editsHeader(name string) bool {
	is := func(other string) bool { return strings.EqualFold(other, name) }
	return slices.ContainsFunc(c.route.Filters, func(f source.Filter) bool {
		edits := f.RequestHeaders
		return edits != nil && (slices.ContainsFunc(edits.Remove, is) || slices.ContainsFunc(edits.Set, func(h source.Header) bool { return is(h.Name) }))
	})
}
