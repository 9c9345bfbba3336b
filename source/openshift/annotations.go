package openshift

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/internal/rawspec"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// The router's annotations that are modelled.
const (
	prefix        = "haproxy.router.openshift.io/"
	allowList     = prefix + "ip_allowlist"
	oldAllowList  = prefix + "ip_whitelist"
	rewriteTarget = prefix + "rewrite-target"
	hstsHeader    = prefix + "hsts_header"
	rateLimit     = prefix + "rate-limit-connections"
)

// readFact lists the annotations that the adapter has applied or reported.
var readFact = source.NewAttachment[[]string]("openshift/annotations")

// readAnnotations adds their filters to the route, and returns the router's keys.
func readAnnotations(d *source.Draft, spec *routeSpec, annotations map[string]string, route *source.IngressValues) (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if !strings.HasPrefix(strings.TrimPrefix(key, "haproxy."), "router.openshift.io/") {
			continue
		}
		keys = append(keys, key)
		switch value, field := annotations[key], source.AnnotationField(key); {
		case value == "", key == oldAllowList && annotations[allowList] != "", strings.HasPrefix(key, rateLimit+"."):
		case key == allowList || key == oldAllowList:
			route.AddFilters(addressList(d, key, value))
		case key == rateLimit:
			if on, _ := strconv.ParseBool(value); on {
				limits := maps.Clone(annotations)
				maps.DeleteFunc(limits, func(other, _ string) bool { return !strings.HasPrefix(other, rateLimit+".") })
				guard := closed(d, field, "the router's limits on connections are not modelled")
				guard.Extension.Digest = rawspec.Digest(limits)
				route.AddFilters(guard)
			}
		case key == rewriteTarget && spec.endsHTTP():
			route.AddFilters(rewrite(d, urlpath.Normalize(cmp.Or(spec.Path, "/")), spec.Path == "", value))
		case key == hstsHeader && spec.TLS != nil && spec.endsHTTP() && httpguts.ValidHeaderFieldValue(value):
			route.AddFilters(source.Filter{ResponseHeaders: &source.HeaderFilter{Set: []source.Header{{Name: "Strict-Transport-Security", Value: value}}}})
		default:
			keys = keys[:len(keys)-1] // so that it is compared as any unread one
			d.Findf(source.Note, source.CodeUnmodelled, field, "this is not modelled, so the router may answer otherwise than shown")
		}
	}
	return keys
}

// endsHTTP reports whether the router sees the Route's requests.
func (s *routeSpec) endsHTTP() bool { return s.TLS == nil || s.TLS.Termination != passthrough }

// addressList skips a bad entry as the router does. Where that drops the whole
// list, and so admits everybody, this admits nobody.
func addressList(d *source.Draft, key, value string) source.Filter {
	var good []string
	field := source.AnnotationField(key)
	for entry := range strings.FieldsSeq(value) {
		if _, err := source.ParseNetwork(entry); err != nil {
			d.Findf(source.Warning, source.CodeInvalid, field, "%v; part the entries with spaces", err)
		} else {
			good = append(good, entry)
		}
	}
	if good == nil || value != strings.TrimSpace(value) {
		d.Findf(source.Error, source.CodeInvalid, field, "the router ignores a list that has no good entry or has space around it, and admits everybody; routefeed does not")
	}
	networks, _ := policy.ParseNetworks(good...)
	return policy.AddressList.Filter(source.AnnotationExtension(key), policy.Addresses{Allow: networks})
}

var plainPath = regexp.MustCompile(`^/(?:[\w\-.~!$&'()*+,;=:@/]|%[[:xdigit:]]{2})*$`)

// rewrite puts the target in the place of the path as a string, so "/a" to "/b/"
// makes "/b//c" of "/a/c".
func rewrite(d *source.Draft, path string, noPath bool, target string) source.Filter {
	if !plainPath.MatchString(target) {
		return closed(d, source.AnnotationField(rewriteTarget), "a target that is no plain path is not modelled")
	}
	if noPath {
		path = ""
	}
	edit := &source.PathRewrite{Type: source.RewritePrefix, Value: target}
	if strings.HasSuffix(path, "/") || target != "/" && strings.HasSuffix(target, "/") {
		pattern := regexp.QuoteMeta(path)
		if target == "/" {
			pattern += "/?"
		}
		edit = &source.PathRewrite{Type: source.RewriteGroups, Pattern: pattern + "(.*)", Value: strings.ReplaceAll(target, "$", "$$") + "${1}"}
	}
	return source.Filter{Rewrite: &source.Rewrite{Path: edit}}
}
