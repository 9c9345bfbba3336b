package foreign

import (
	"regexp"
	"slices"
	"strings"
)

// A Hint is what the key of an annotation suggests of its effect, where no
// vocabulary knows it.
type Hint int

// The hints, from the least effect to the most.
const (
	Bookkeeping Hint = iota // a tool's or a team's own notes
	Unclear                 // the key does not say
	Configures              // a proxy's setting, which another kind may have in its spec
	Tunes                   // changes requests or answers
	Restricts               // keeps requests out
)

var (
	// keepers are the domains, with those below them, of tools that touch no request.
	// DNS records and certificates are not compared, so their makers are among them.
	keepers = list(`kubectl.kubernetes.io app.kubernetes.io config.kubernetes.io config.k8s.io deployment.kubernetes.io endpoints.kubernetes.io
		applyset.kubernetes.io ingressclass.kubernetes.io external-dns.alpha.kubernetes.io external-dns.kubernetes.io dns.alpha.kubernetes.io
		helm.sh argoproj.io fluxcd.io fluxcd.controlplane.io weave.works cert-manager.io certmanager.k8s.io gardener.cloud checksum
		k14s.io carvel.dev cattle.io werf.io pulumi.com skaffold.dev tilt.dev spinnaker.io kpt.dev configmanagement.gke.io configsync.gke.io
		crossplane.io akuity.io keel.sh octopus.com harness.io gitlab.com github.com jenkins.io jenkins-x.io tekton.dev velero.io
		operator-sdk operatorframework.io opencontainers.org kyverno.io fairwinds.com kube-linter.io kube-score checkov.io
		prometheus.io datadoghq.com newrelic.com dynatrace.com grafana.com elastic.co opentelemetry.io pagerduty.com sentry.io
		backstage.io a8r.io gethomepage.dev hajimari.io stakater.com home-operations.com emberstack.com nuclio.io
		app.openshift.io template.openshift.io console.openshift.io`)
	// keptKeys are written by controllers as their status, are modelled, or guard the object itself.
	keptKeys = regexp.MustCompile(`^kubernetes\.io/(ingress\.class|tls-acme|change-cause)$|^openshift\.io/(host\.generated|generated-by)$` +
		`|^ingress\.kubernetes\.io/(backends|url-map|(https-)?(forwarding-rule|target-proxy)|ssl-cert|static-ip|redirect-url-map)$` +
		`|^networking\.gke\.io/(addresses|backend-services|firewalls|forwarding-rules|health-checks|ssl-certificates|target-https?-proxies|url-maps|last-reconcile-time|lb-(route|traffic)-extensions)$` +
		`|^cloud\.google\.com/neg|/ip-allocated-from-pool$|^gateway\.istio\.io/controller-version$|^routefeed/.*-(v\d|plan)` +
		`|^gateway\.networking\.k8s\.io/(generator|bundle-version|channel)$|/(delet(e|ion)|prune)-protect(ed|ion)$`)

	// Each of these has whole words, with a hyphen on both sides.
	restricting = wordsOf(`\w*auth(n|z|enticat\w+|ori[sz]\w+)?`, `oauth2|jwt|oidc|sso|saml|ldap|login|htpasswd|api-?keys?|waf\w*|modsecurity|firewall|acls?|mtls|csrf`,
		`(allow|white|deny|black|block)(ed)?-?(list\w*|ips?|cidrs?|sources?|users|groups|countries)|source-?(ranges?|ips?)|cidrs?`,
		`ip-?(filter|restrict|allow|deny|access)\w*|client-?(cert\w*|ca)|verify-client|access-(polic\w+|control|rules?)|security-?(polic\w+|groups?)|rate-?limit\w*|middlewares?`,
		`protected|(bot|ddos)-protection|passwords?|mfa|captcha|vpn-only|geo-?(block|fenc|restrict)\w*|restrict(ed)?-to`,
		`(allow|deny|block|require)(e?d)?-(from|login|domains?|e?mails?|groups?|roles?|teams?|networks?|scopes?|idp\w*)`)
	tuning = wordsOf(`rewrites?|redirects?|timeouts?|headers?|cors|body|retry|retries|sticky|stickiness|affinity|cookies?|hsts|cach(e|ing)|compress\w*|gzip`,
		`strip|mirror|canary|weights?|snippets?|rps|websockets?`)
	configuring = wordsOf(`tls|ssl|https?|grpc|protocols?|serversscheme|scheme|backends?|upstreams?|proxy|listen|entrypoints?|balanc\w+|lb|internal|private|public|funnel|exposed?|limits?`)
	operating   = wordsOf(`health\w*|probes?|logs?|logging|metrics|monitor\w*|trac(e|ing)|buffers?|buffering|certs?|certificates?|target-type|load-balancer-name`)
	noting      = wordsOf(`owners?|teams?|contacts?|maintainers?|authors?|e?mail|slack|oncall|description|docs?|documentation|runbook|dashboard|notes?|comments?|title|icon`,
		`version|revision|commit|sha|checksum|hash|build|release|chart|repo|repository|branch|git|pipeline|ticket|jira|cost|department|project|environment|tags?`,
		`(created|updated|modified|managed|deployed|generated|restarted|reviewed|applied)(-\w+)?|timestamp|status`)

	ofProxy   = regexp.MustCompile(`ingress|gateway|proxy|router|nginx|envoy|traefik|kong|contour|ambassador|apisix|higress|skipper|zalando|citrix|f5\.com|networking\.`)
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|[._/]`)
)

func wordsOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("-(" + strings.Join(patterns, "|") + ")-")
}

func hyphenated(name string) string {
	return "-" + strings.ToLower(wordStart.ReplaceAllString(name, "$1-$2")) + "-"
}

// HintOf judges an annotation by its key.
func HintOf(key string) Hint {
	domain, name, found := strings.Cut(key, "/")
	if !found {
		domain, name = "", key
	}
	isKeeper := func(keeper string) bool { return domain == keeper || strings.HasSuffix(domain, "."+keeper) }
	if slices.ContainsFunc(keepers, isKeeper) || keptKeys.MatchString(key) {
		return Bookkeeping
	}
	switch words := hyphenated(name); {
	case restricting.MatchString(words):
		return Restricts
	case operating.MatchString(words):
		return Unclear
	case tuning.MatchString(words):
		return Tunes
	case configuring.MatchString(words):
		return Configures
	case noting.MatchString(words) && IsOfProxy(key):
		return Unclear
	case noting.MatchString(words), domain == "":
		return Bookkeeping
	case restricting.MatchString(hyphenated(domain)):
		return Restricts
	case IsOfProxy(key):
		return Configures
	}
	return Unclear
}

var networks = regexp.MustCompile(`^[\s,"\[]*(([\d.]{7,}|[\da-fA-F]*:[\da-fA-F:]+)/\d+[\s,"\]]*)+$`)

// RestrictsByValue reports whether the value of an annotation shows a guard where its key
// does not: a list of networks, or a login among a proxy's settings.
func RestrictsByValue(key, value string) bool {
	return HintOf(key) != Bookkeeping && networks.MatchString(value) ||
		HintOf(key) == Configures && IsOfProxy(key) && loginCall.MatchString(value)
}

// loginCall matches a filter or a setting, as opposed to a name that has such a word in it.
var loginCall = regexp.MustCompile(`(?i)(auth|jwt|oidc|ratelimit|clientip|source)\w*["']?\s*[(:]`)

// IsOfProxy reports whether the prefix of an annotation seems to be a proxy's.
func IsOfProxy(key string) bool {
	domain, _, found := strings.Cut(key, "/")
	return found && ofProxy.MatchString(domain)
}

var onALBGroups = list(`inbound-cidrs security-groups security-group-prefix-lists mutual-authentication waf-acl-id web-acl-id wafv2-acl-arn wafv2-acl-name`)

// GuardsALBGroup reports whether an annotation restricts access to all Ingresses of its load balancer.
func GuardsALBGroup(key string) bool {
	name, ok := strings.CutPrefix(key, "alb.ingress.kubernetes.io/")
	return ok && slices.Contains(onALBGroups, name)
}

var reachWords = wordsOf(`internal|private|scheme|subnets?|(load-balancer|service)-type|addresses`)

// SuggestsReach reports whether a field or an annotation seems to say from where a
// load balancer can be reached.
func SuggestsReach(name string) bool {
	words := hyphenated(strings.NewReplacer("[", ".", "]", ".").Replace(name))
	return reachWords.MatchString(words) || restricting.MatchString(words)
}
