package gatewayapi

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/source"
)

func (r *Rule) headerFilter(at *field.Path, f *gatewayv1.HTTPHeaderFilter) *source.HeaderFilter {
	h := &source.HeaderFilter{Set: r.headers(at.Child("set"), f.Set), Add: r.headers(at.Child("add"), f.Add)}
	twice := func(name string) {
		r.Check(at, fmt.Errorf("the header %q has more than one action; keep one of set, add and remove", name))
	}
	for _, added := range h.Add {
		if hasHeader(h.Set, added.Name) {
			twice(added.Name)
		}
	}
	list := at.Child("remove")
	if !r.Limit(list, len(f.Remove)) {
		return h
	}
	for i, name := range f.Remove {
		if err := headerName(name); err != nil {
			r.route.warn(list.Index(i), "%v", err) // no such header can arrive
			continue
		}
		if hasHeader(h.Set, name) || hasHeader(h.Add, name) {
			twice(name)
		}
		h.Remove = append(h.Remove, name)
	}
	return h
}

func (r *Rule) headers(list *field.Path, headers []gatewayv1.HTTPHeader) []source.Header {
	if len(headers) == 0 || !r.Limit(list, len(headers)) {
		return nil
	}
	all := make([]source.Header, 0, len(headers))
	for i, h := range headers {
		at, name := list.Index(i), string(h.Name)
		if hasHeader(all, name) {
			r.repeated(at, name)
			continue
		}
		r.Check(at.Child("name"), headerName(name))
		r.Check(at.Child("value"), headerValue(h.Value))
		all = append(all, source.Header{Name: name, Value: h.Value})
	}
	return all
}

func hasHeader(headers []source.Header, name string) bool {
	return slices.ContainsFunc(headers, func(h source.Header) bool { return strings.EqualFold(h.Name, name) })
}

const (
	maxCORSItems  = 64
	maxOrigin     = 253
	defaultMaxAge = 5
)

var originSyntax = regexp.MustCompile(`^https?://(\*|(\*\.)?[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*)(:[0-9]{1,5})?$`)

func (r *Rule) cors(at *field.Path, f *gatewayv1.HTTPCORSFilter) *source.CORS {
	c := &source.CORS{
		AllowOrigins:     plainStrings(f.AllowOrigins),
		AllowMethods:     plainStrings(f.AllowMethods),
		AllowHeaders:     plainStrings(f.AllowHeaders),
		ExposeHeaders:    plainStrings(f.ExposeHeaders),
		AllowCredentials: ptr.Deref(f.AllowCredentials, false),
		MaxAge:           cmp.Or(f.MaxAge, defaultMaxAge),
	}
	r.checkAllowed(at.Child("allowOrigins"), c.AllowOrigins, origin)
	r.checkAllowed(at.Child("allowMethods"), c.AllowMethods, func(method string) error { return OneOf(method, Methods...) })
	r.checkAllowed(at.Child("allowHeaders"), c.AllowHeaders, headerName)
	r.checkEach(at.Child("exposeHeaders"), c.ExposeHeaders, headerName)
	if c.MaxAge < 0 {
		r.Check(at.Child("maxAge"), errors.New("use at least 1 second"))
	}
	return c
}

func origin(text string) error {
	if !originSyntax.MatchString(text) {
		return fmt.Errorf("%q is no origin; use a scheme and a host without a path, such as https://app.example.com", text)
	}
	return Length(text, maxOrigin)
}

// checkAllowed checks a list that is either "*" alone or has valid values.
func (r *Rule) checkAllowed(list *field.Path, values []string, check func(string) error) {
	switch {
	case !slices.Contains(values, "*"):
		r.checkEach(list, values, check)
	case len(values) > 1:
		r.Check(list, errors.New(`"*" cannot stand beside other entries; keep one or the others`))
	}
}

func (r *Rule) checkEach(list *field.Path, values []string, check func(string) error) {
	if r.Check(list, limit(len(values), maxCORSItems)) {
		for i, value := range values {
			r.Check(list.Index(i), check(value))
		}
	}
}
