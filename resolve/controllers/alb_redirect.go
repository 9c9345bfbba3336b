package controllers

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// A redirectConfig is an ALB's redirect action. A part that is empty, or that is just
// its own variable, stays as in the request.
type redirectConfig struct {
	Protocol, Host, Port, Path, StatusCode string
	Query                                  *string
}

// filter returns nil for a redirect that mixes variables with text.
func (c redirectConfig) filter() *source.Redirect {
	unless := func(text, same string) string {
		if text == same {
			return ""
		}
		return text
	}
	r := &source.Redirect{
		Status: map[string]int{"HTTP_301": http.StatusMovedPermanently, "HTTP_302": http.StatusFound}[c.StatusCode],
		Scheme: strings.ToLower(unless(c.Protocol, "#{protocol}")), Host: unless(c.Host, "#{host}"),
	}
	port, path, query := unless(c.Port, "#{port}"), unless(c.Path, "/#{path}"), ""
	if path != "" {
		r.Path = &source.PathRewrite{Type: source.RewriteFull, Value: path}
	}
	if c.Query != nil && *c.Query != "#{query}" {
		r.Query, query = c.Query, *c.Query
	}
	number, err := strconv.ParseUint(port, 10, 16)
	// With another scheme and no port it keeps the listener's, which a filter cannot say.
	if r.Port = int32(number); r.Status == 0 || strings.Contains(r.Scheme+r.Host+path+query, "#{") || err != nil && port+r.Scheme != "" {
		return nil
	}
	return r
}

// onlySecures reports whether a redirect leads to the same URL over HTTPS. The controller
// leaves such a rule out of its HTTPS listener, where it would loop.
func onlySecures(r *source.Redirect) bool {
	return *r == source.Redirect{Status: r.Status, Scheme: "https", Port: source.UsualDoor(true).Port}
}

// asRedirect gives a route its redirect, and reports whether it can be modelled. One that
// only secures must take all paths, and no other Ingress may share its load balancer.
func asRedirect(o *resolve.Object, route *source.IngressValues, c redirectConfig) bool {
	r := c.filter()
	if r == nil {
		return false
	}
	if onlySecures(r) {
		if route.Path != "/" || route.PathType != source.PathPrefix || o.Origin.Annotations.Has(albPrefix+"group.name") ||
			o.Origin.Annotations.Has(albPrefix+"conditions."+route.Targets[0].Name) {
			return false
		}
		r.FromScheme, r.Before, route.FailStatus = "http", source.PhaseCORS, http.StatusNotFound
	}
	route.Targets = nil
	route.AddFilters(source.Filter{Redirect: r})
	return true
}

// spreadRedirects moves each redirect that only secures onto the routes that it comes before,
// since requests over HTTPS go on to those. It stays for the paths that they leave.
func spreadRedirects(routes []source.IngressValues) (spread []source.IngressValues) {
	secures := func(route source.IngressValues) bool { return route.FailStatus == http.StatusNotFound }
	spread = slices.DeleteFunc(slices.Clone(routes), secures)
	for _, first := range routes {
		if !secures(first) {
			continue
		}
		hasRest := false
		for i := range spread {
			route := &spread[i]
			if order, _ := source.CompareInEntry(&first, route); order < 0 && (first.Host == "" || first.Host == route.Host) {
				route.Filters = slices.Concat(first.Filters[len(first.Filters)-1:], route.Filters)
			}
			hasRest = hasRest || route.Host == first.Host && route.Path == "/" && route.PathType == source.PathPrefix && len(route.Headers)+len(route.Query)+len(route.Method) == 0
		}
		if first.Default = true; !hasRest {
			spread = append(spread, first)
		}
	}
	return spread
}
