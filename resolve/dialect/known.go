package dialect

import (
	"slices"
	"strings"
)

var list = strings.Fields

// Nginx is the vocabulary of ingress-nginx. Do not change this variable.
var Nginx = Vocabulary{
	Prefix: "nginx.ingress.kubernetes.io/",
	Guard: list(`auth-url auth-type auth-secret auth-tls-secret auth-tls-match-cn
		allowlist-source-range whitelist-source-range denylist-source-range blacklist-source-range
		enable-modsecurity enable-owasp-core-rules modsecurity-snippet
		configuration-snippet server-snippet auth-snippet stream-snippet`),
	Route: list(`use-regex rewrite-target canary canary-* app-root from-to-www-redirect ssl-redirect force-ssl-redirect
		permanent-redirect* temporal-redirect* server-alias default-backend custom-http-errors ssl-passthrough
		upstream-vhost mirror-target`),
	Tune: list(`affinity affinity-mode affinity-canary-behavior session-cookie-* upstream-hash-by* load-balance service-upstream
		auth-realm auth-secret-type auth-method auth-signin auth-signin-redirect-param auth-response-headers auth-request-redirect
		auth-proxy-set-headers auth-cache-key auth-cache-duration auth-always-set-cookie enable-global-auth satisfy
		auth-tls-verify-client auth-tls-verify-depth auth-tls-error-page auth-tls-pass-certificate-to-upstream
		limit-rps limit-rpm limit-connections limit-burst-multiplier limit-allowlist limit-whitelist limit-rate limit-rate-after
		backend-protocol proxy-body-size proxy-connect-timeout proxy-send-timeout proxy-read-timeout proxy-next-upstream* proxy-ssl-*
		proxy-cookie-domain proxy-cookie-path proxy-redirect-from proxy-redirect-to proxy-http-version connection-proxy-header
		x-forwarded-prefix enable-cors cors-* custom-headers mirror-host mirror-request-body disable-proxy-intercept-errors
		preserve-trailing-slash use-port-in-redirects relative-redirects ssl-ciphers ssl-prefer-server-ciphers`),
	Inert: list(`client-body-buffer-size proxy-buffering proxy-buffer-size proxy-buffers-number proxy-busy-buffers-size
		proxy-max-temp-file-size proxy-request-buffering auth-keepalive* enable-access-log enable-rewrite-log enable-opentelemetry
		opentelemetry-* http2-push-preload modsecurity-transaction-id fastcgi-index fastcgi-params-configmap`),
	Reader: "the nginx dialect (--dialect nginx)",
}

// known has the controllers whose guards every feed recognises: logins, address
// lists, client certificates, firewalls, and snippets or plugins that may hold any.
var known = []Vocabulary{
	Nginx,
	{ // ingress-nginx's earlier prefix, which HAProxy Ingress, Voyager and Traefik 1 read too
		Prefix: "ingress.kubernetes.io/",
		Guard:  slices.Concat(Nginx.Guard, haproxyIngressGuards, list(`basic-auth-secret`)),
		Route:  Nginx.Route,
	},
	{
		Prefix: "nginx.org/",
		Guard:  list(`basic-auth-secret policies location-snippets server-snippets`),
		Route:  list(`rewrites rewrite-target path-regex redirect-to-https mergeable-ingress-type`),
	},
	{Prefix: "nginx.com/", Guard: list(`jwt-key policies`)},
	{Prefix: "appprotect.f5.com/", Guard: list(`app-protect-enable app-protect-policy`)},
	{Prefix: "appprotectdos.f5.com/", Guard: list(`app-protect-dos-resource`)},
	{
		Prefix: "alb.ingress.kubernetes.io/",
		Guard: list(`auth-type inbound-cidrs security-groups security-group-prefix-lists mutual-authentication jwt-validation
			waf-acl-id web-acl-id wafv2-acl-arn wafv2-acl-name`),
		Route: list(`actions.* conditions.* transforms.* ssl-redirect use-regex-path-match group.name group.order`),
	},
	{
		Prefix: "traefik.ingress.kubernetes.io/",
		Guard:  list(`router.middlewares router.tls.options whitelist-source-range auth-type auth-url`),
		Route:  list(`router.priority router.pathmatcher router.entrypoints`),
	},
	{
		Prefix: "konghq.com/",
		Guard:  list(`plugins`),
		Route:  list(`strip-path path methods headers.* host-aliases host-header rewrite regex-priority https-redirect-status-code`),
	},
	{Prefix: "plugins.konghq.com", Guard: []string{""}},
	{
		Prefix: "haproxy.org/",
		Guard:  haproxyGuards,
		Route:  list(`path-rewrite request-redirect ssl-redirect ssl-passthrough route-acl set-host`),
	},
	{Prefix: "haproxy.com/", Guard: haproxyGuards},
	{
		Prefix: "haproxy-ingress.github.io/",
		Guard:  haproxyIngressGuards,
		Route:  list(`rewrite-target path-type app-root redirect-to redirect-from* server-alias* blue-green-* ssl-redirect`),
	},
	{Prefix: "haproxy.router.openshift.io/", Guard: list(`ip_whitelist ip_allowlist`)},
	{
		Prefix: "appgw.ingress.kubernetes.io/",
		Guard:  list(`waf-policy-for-path appgw-ssl-profile`),
		Route:  list(`backend-path-prefix backend-hostname ssl-redirect rewrite-rule-set* hostname-extension`),
	},
	{
		Prefix: "k8s.apisix.apache.org/",
		Guard:  list(`allowlist-source-range blocklist-source-range auth-type auth-uri enable-csrf plugin-config-name http-allow-methods http-block-methods`),
		Route:  list(`use-regex rewrite-target* http-to-https http-redirect`),
	},
	{Prefix: "zalando.org/", Guard: list(`skipper-filter skipper-predicate skipper-routes aws-waf-web-acl-id aws-load-balancer-security-group`)},
	{Prefix: "ingress.pomerium.io/", Guard: list(`policy allowed_* allow_any_authenticated_user`)},
	{Prefix: "higress.io/", Guard: list(`auth-type auth-url auth-tls-secret whitelist-source-range blacklist-source-range`)},
	{Prefix: "ingress.appscode.com/", Guard: list(`auth-type auth-tls-secret whitelist-source-range`)},
}

var (
	haproxyGuards        = list(`allow-list deny-list whitelist blacklist auth-type auth-secret client-ca backend-config-snippet frontend-config-snippet`)
	haproxyIngressGuards = list(`allowlist-source-range whitelist-source-range denylist-source-range auth-url auth-secret auth-tls-secret
		oauth waf config-backend`)
)
