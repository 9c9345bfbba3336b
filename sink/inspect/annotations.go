package inspect

import (
	"slices"
	"strings"

	"github.com/routefeed/routefeed/resolve/group"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A vocabulary lists the annotations of one controller that bear on a request's
// fate, separated by spaces. A final star stands for any ending.
type vocabulary struct {
	prefix string
	// routing ones change where a request goes, or what it asks for there.
	routing string
	// access ones decide whether it is let through.
	access string
}

const (
	annotationField = "metadata.annotations["

	nginxPrefix = "nginx.ingress.kubernetes.io/"
	// nginxDialect is what resolve/nginx reads.
	nginxDialect = "use-regex rewrite-target canary canary-* app-root from-to-www-redirect ssl-redirect force-ssl-redirect " +
		"permanent-redirect* temporal-redirect* configuration-snippet server-snippet auth-snippet stream-snippet"
	nginxRouting = nginxDialect + " server-alias default-backend custom-http-errors ssl-passthrough upstream-vhost mirror-target"
	nginxAccess  = "auth-url auth-type auth-tls-secret whitelist-source-range allowlist-source-range denylist-source-range"
)

var vocabularies = []vocabulary{
	{nginxPrefix, nginxRouting, nginxAccess},
	{"ingress.kubernetes.io/", nginxRouting, nginxAccess},
	{"nginx.org/", "rewrites rewrite-target path-regex redirect-to-https mergeable-ingress-type location-snippets server-snippets", "basic-auth-secret"},
	{"alb.ingress.kubernetes.io/", "actions.* conditions.* transforms.* ssl-redirect use-regex-path-match group.name group.order", "auth-type inbound-cidrs"},
	{"traefik.ingress.kubernetes.io/", "router.middlewares router.priority router.pathmatcher router.entrypoints", ""},
	{"konghq.com/", "strip-path path methods headers.* host-aliases host-header rewrite regex-priority https-redirect-status-code", "plugins"},
	{"haproxy.org/", "path-rewrite request-redirect ssl-redirect ssl-passthrough route-acl set-host", "allow-list deny-list auth-type"},
	{"haproxy-ingress.github.io/", "rewrite-target path-type app-root redirect-to redirect-from* server-alias* blue-green-* ssl-redirect", "allowlist-source-range auth-url"},
	{"appgw.ingress.kubernetes.io/", "backend-path-prefix backend-hostname ssl-redirect rewrite-rule-set* hostname-extension", ""},
	{"k8s.apisix.apache.org/", "use-regex rewrite-target* http-to-https http-redirect", "allowlist-source-range blocklist-source-range auth-type"},
}

func lists(names, name string) bool {
	for listed := range strings.FieldsSeq(names) {
		if start, open := strings.CutSuffix(listed, "*"); listed == name || open && strings.HasPrefix(name, start) {
			return true
		}
	}
	return false
}

// unmodelled returns a finding for each annotation of a served object that bears
// on requests, unless a resolver has read it.
func unmodelled(report *sink.Report) (findings []source.Finding) {
	if report.Routes == 0 {
		return nil
	}
	for key, value := range report.Origin.Annotations.All() {
		i := slices.IndexFunc(vocabularies, func(v vocabulary) bool { return strings.HasPrefix(key, v.prefix) })
		// Switched off, an annotation asks for what happens without it.
		if value = strings.TrimSpace(value); i < 0 || value == "" || strings.EqualFold(value, "false") || modelled(report, key) {
			continue
		}
		f := source.Finding{
			Code: CodeUnmodelled, Severity: source.Warning, Field: annotationField + key + "]",
			Origin: report.Origin.Ref, File: report.Origin.File, Line: report.Origin.Line,
		}
		const effect = "this affects routing but is not modelled, so the controller may route otherwise than shown; "
		switch v, name := vocabularies[i], key[len(vocabularies[i].prefix):]; {
		case v.prefix == nginxPrefix && lists(nginxDialect, name):
			f.Message = effect + "read it with the nginx dialect (--dialect nginx)"
		case key == group.NameAnnotation || key == group.OrderAnnotation:
			f.Message = effect + "read it with the resolver named group"
		case lists(v.routing, name):
			f.Message = effect + "check by hand what it does to requests"
		case lists(v.access, name):
			f.Severity, f.Message = source.Note, "this restricts access and is not modelled, so the controller may refuse requests that are shown as served"
		default:
			continue
		}
		findings = append(findings, f)
	}
	return findings
}

func modelled(report *sink.Report, key string) bool {
	if key == group.NameAnnotation || key == group.OrderAnnotation {
		_, grouped := group.Fact.Get(report.Facts)
		return grouped
	}
	reading, _ := nginx.Fact.Get(report.Facts)
	return slices.Contains(reading.Modelled, key)
}
