package nginx

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
	"github.com/routefeed/routefeed/source/reach"
)

// inherited has the keys that the ConfigMap sets for all, and an annotation for one Ingress.
type inherited struct {
	sslRedirect, forceSSLRedirect bool
	keepSlash, portInRedirects    bool
	maxBody                       int64
	errorStatuses                 []int
	upstream                      policy.Upstream
	replacements                  replacements
	// retriesUnsafe comes from the ConfigMap alone.
	retriesUnsafe bool
}

var builtIn = inherited{
	sslRedirect: true, maxBody: 1 << 20,
	upstream: policy.Upstream{
		Timeouts: reach.Timeouts{Connect: 5 * time.Second, Send: time.Minute, Read: time.Minute},
		Failover: &policy.Failover{Tries: 3, OnError: true, OnTimeout: true},
	},
}

// with returns the settings as some keys change them.
func (s inherited) with(a keys) inherited {
	s.sslRedirect, s.forceSSLRedirect = a.flag("ssl-redirect", s.sslRedirect), a.flag("force-ssl-redirect", s.forceSSLRedirect)
	s.keepSlash, s.portInRedirects = a.flag("preserve-trailing-slash", s.keepSlash), a.flag("use-port-in-redirects", s.portInRedirects)
	s.maxBody, s.errorStatuses = a.size("proxy-body-size", s.maxBody), a.statuses("custom-http-errors", s.errorStatuses)

	u, t := &s.upstream, &s.upstream.Timeouts
	t.Connect, t.Send, t.Read = a.seconds("proxy-connect-timeout", t.Connect), a.seconds("proxy-send-timeout", t.Send), a.seconds("proxy-read-timeout", t.Read)
	u.ClusterIP, u.Failover = a.flag("service-upstream", u.ClusterIP), a.failover(*u.Failover, s.retriesUnsafe)
	hashBy := policy.Template(a.text("upstream-hash-by"))
	if err := hashBy.Validate(); err != nil {
		a.find(source.Warning, source.CodeUnsupported, "upstream-hash-by", "this is skipped: %v", err)
	} else {
		u.HashBy = cmp.Or(hashBy, u.HashBy)
	}
	switch a.choice("load-balance", "round_robin", "ewma") {
	case "ewma":
		u.Balancer = reach.LeastLatency
	case "round_robin":
		u.Balancer = ""
	}
	switch protocol := a.choiceInAnyCase("backend-protocol", "http", "https", "grpc", "grpcs", "auto_http", "fcgi"); protocol {
	case "auto_http":
		u.ClientScheme = true
	case "https", "grpc", "grpcs":
		u.Scheme = reach.Scheme(protocol)
	}
	return s
}

func (a keys) failover(f policy.Failover, unsafe bool) *policy.Failover {
	const name = "proxy-next-upstream"
	f.Tries, f.Within, f.Unsafe = a.count(name+"-tries", f.Tries), a.seconds(name+"-timeout", f.Within), f.Unsafe || unsafe
	if a.text(name) == "" {
		return &f
	}
	next := policy.Failover{Tries: f.Tries, Within: f.Within, Unsafe: unsafe}
	for word := range strings.FieldsSeq(a.text(name)) {
		switch status, err := strconv.Atoi(strings.TrimPrefix(word, "http_")); {
		case word == "off":
			return &policy.Failover{Tries: f.Tries}
		case word == "error" || word == "invalid_header":
			next.OnError = true
		case word == "timeout":
			next.OnTimeout = true
		case word == "non_idempotent":
			next.Unsafe = true
		case err == nil && strings.HasPrefix(word, "http_"):
			next.Statuses = append(next.Statuses, status)
		default:
			a.ignore(name, "%q is no condition, so the whole value is ignored", word)
			return &f
		}
	}
	return &next
}
