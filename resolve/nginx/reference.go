package nginx

import (
	"slices"
	"strings"

	"github.com/routefeed/routefeed/source"
)

// A support says what the dialect does with a key of ingress-nginx.
type support string

// The kinds of support.
const (
	done     support = "done"      // it has the same effect
	noEffect support = "no effect" // it changes no answer
	reported support = "reported"  // it is skipped, with a warning
	refused  support = "refused"   // it may restrict access, so its routes are not served
)

// A knownKey is an annotation, without its prefix, or a key of the controller's ConfigMap.
type knownKey struct {
	Name    string
	Support support
	// Note says what differs, or what to do instead.
	Note string

	// usual is a value that asks for what happens anyway.
	usual string
}

func (k knownKey) report(a keys) {
	if text := a.text(k.Name); k.Support == reported && text != "" && text != k.usual {
		a.find(source.Warning, source.CodeUnmodelled, k.Name, "this is skipped: %s", k.Note)
	}
}

// group takes names apart by space. "name=value" gives the usual value.
func group(how support, note, names string) (all []knownKey) {
	for name := range strings.FieldsSeq(names) {
		name, usual, _ := strings.Cut(name, "=")
		all = append(all, knownKey{Name: name, Support: how, Note: note, usual: usual})
	}
	return all
}

func sorted(groups ...[]knownKey) []knownKey {
	return slices.SortedFunc(slices.Values(slices.Concat(groups...)), func(a, b knownKey) int { return strings.Compare(a.Name, b.Name) })
}

func byName(all []knownKey) map[string]knownKey {
	index := map[string]knownKey{}
	for _, k := range all {
		index[k.Name] = k
	}
	return index
}

var (
	annotationsByName, configMapKeysByName = byName(annotationKeys), byName(configMapKeys)

	snippets = []string{"auth-snippet", "configuration-snippet", "modsecurity-snippet", "server-snippet", "stream-snippet"}
)

// sharedKeys are both annotations and keys of the ConfigMap.
var sharedKeys = slices.Concat(
	group(done, "", `ssl-redirect force-ssl-redirect preserve-trailing-slash use-port-in-redirects proxy-body-size custom-http-errors
		proxy-connect-timeout proxy-send-timeout proxy-read-timeout proxy-next-upstream proxy-next-upstream-timeout proxy-next-upstream-tries
		service-upstream whitelist-source-range denylist-source-range`),
	group(done, "for the routes of the Ingress, not for every route to its Service", `upstream-hash-by`),
	group(done, "ewma picks the endpoint with the fewest requests under way", `load-balance`),
	group(done, "plain text; a pattern is reported", `proxy-cookie-domain proxy-cookie-path proxy-redirect-from proxy-redirect-to`),
	group(noEffect, "bodies and answers are streamed", `client-body-buffer-size proxy-buffering proxy-buffer-size proxy-buffers-number
		proxy-busy-buffers-size proxy-max-temp-file-size proxy-request-buffering`),
	group(noEffect, "", `enable-opentelemetry opentelemetry-operation-name opentelemetry-trust-incoming-span`),
	group(reported, "bandwidth is not limited", `limit-rate=0 limit-rate-after=0`),
	group(reported, "backends are asked in HTTP/1.1", `proxy-http-version=1.1`),
	group(reported, "a hash picks among all endpoints", `upstream-hash-by-subset=false upstream-hash-by-subset-size`),
	group(reported, "redirects are absolute", `relative-redirects=false`),
	group(reported, "custom-http-errors also replaces a backend's answers", `disable-proxy-intercept-errors=false`),
	group(reported, "Go's TLS picks the ciphers", `ssl-ciphers`),
	group(refused, "ModSecurity is not run", `enable-modsecurity modsecurity-snippet`),
	group(refused, "snippets are not run", `server-snippet stream-snippet`),
)

var annotationKeys = sorted(sharedKeys,
	group(done, "", `use-regex app-root from-to-www-redirect permanent-redirect permanent-redirect-code temporal-redirect temporal-redirect-code
		canary canary-by-header canary-by-header-value canary-by-cookie canary-weight canary-weight-total default-backend
		allowlist-source-range blacklist-source-range satisfy auth-secret auth-secret-type auth-realm
		auth-method auth-signin auth-signin-redirect-param auth-response-headers auth-request-redirect auth-proxy-set-headers
		auth-cache-key auth-cache-duration auth-always-set-cookie enable-global-auth
		auth-tls-verify-client auth-tls-verify-depth auth-tls-error-page auth-tls-pass-certificate-to-upstream auth-tls-match-cn
		limit-rps limit-rpm limit-connections limit-burst-multiplier limit-allowlist limit-whitelist
		affinity-canary-behavior session-cookie-name session-cookie-path session-cookie-domain session-cookie-max-age session-cookie-expires
		session-cookie-samesite session-cookie-secure upstream-vhost x-forwarded-prefix
		proxy-ssl-secret proxy-ssl-name proxy-ssl-server-name proxy-ssl-verify
		enable-cors cors-allow-origin cors-allow-methods cors-allow-headers cors-expose-headers cors-allow-credentials cors-max-age
		custom-headers mirror-host mirror-request-body`),
	group(done, "variables other than $1 to $9 and $host close the route", `rewrite-target`),
	group(done, "names and wildcards; a pattern is reported", `server-alias`),
	group(done, "RE2 patterns", `canary-by-header-pattern`),
	group(done, "basic; digest closes the route", `auth-type`),
	group(done, "not to loopback or link-local addresses, or the proxy's own ports", `auth-url mirror-target`),
	group(done, "in Gateway mode; plain HTTP that is not redirected is refused", `auth-tls-secret`),
	group(done, "the cookies of ingress-nginx are not understood, so sessions start anew once", `affinity`),
	group(done, "a session stays for as long as its endpoint, as with persistent", `affinity-mode`),
	group(done, "FCGI closes the route", `backend-protocol`),
	group(done, "in Gateway mode; address lists hold for it too, and a login on the same Ingress closes it", passthrough),
	group(noEffect, "", `auth-keepalive auth-keepalive-requests auth-keepalive-share-vars auth-keepalive-timeout enable-access-log enable-rewrite-log
		http2-push-preload modsecurity-transaction-id fastcgi-index fastcgi-params-configmap`),
	group(reported, "the proxy manages its connections itself", `connection-proxy-header=keep-alive`),
	group(reported, "a session moves once its endpoint cannot be reached", `session-cookie-change-on-failure=true`),
	group(reported, "SameSite is sent to all browsers", `session-cookie-conditional-samesite-none=false`),
	group(reported, "Go's TLS picks the ciphers and versions, and any length of chain is accepted", `proxy-ssl-ciphers proxy-ssl-protocols proxy-ssl-verify-depth ssl-prefer-server-ciphers`),
	group(refused, "ModSecurity is not run", `enable-owasp-core-rules`),
	group(refused, "snippets are not run", `auth-snippet configuration-snippet`),
)

var configMapKeys = sorted(sharedKeys,
	group(done, "", `hsts hsts-max-age hsts-include-subdomains hsts-preload http-redirect-code no-tls-redirect-locations no-auth-locations
		enable-real-ip proxy-real-ip-cidr forwarded-for-header compute-full-forwarded-for
		block-cidrs global-auth-url global-auth-method global-auth-signin global-auth-signin-redirect-param global-auth-response-headers
		global-auth-request-redirect global-auth-cache-key global-auth-cache-duration global-auth-always-set-cookie
		limit-req-status-code limit-conn-status-code retry-non-idempotent add-headers proxy-set-headers hide-headers
		global-allowed-response-headers enable-underscores-in-headers generate-request-id proxy-add-original-uri-header strict-validate-path-type`),
	group(done, "only from the peers in proxy-real-ip-cidr", `use-forwarded-headers`),
	group(done, "the size bounds each header", `large-client-header-buffers`),
	group(done, "a Secret in another namespace also needs a ReferenceGrant", `allow-cross-namespace-resources`),
	group(done, "the routes of an Ingress with a snippet answer 503 if this is true, and otherwise 404", `allow-snippet-annotations`),
	group(noEffect, "logs and traces", `access-log-params access-log-path http-access-log-path stream-access-log-path error-log-path error-log-level
		enable-access-log-for-default-backend enable-auth-access-log disable-access-log disable-http-access-log disable-stream-access-log skip-access-log-urls
		log-format-escape-none log-format-escape-json log-format-upstream log-format-stream enable-syslog syslog-host syslog-port debug-connections
		jaeger-collector-host jaeger-collector-port jaeger-endpoint jaeger-service-name jaeger-propagation-format jaeger-sampler-type jaeger-sampler-param
		jaeger-sampler-host jaeger-sampler-port jaeger-trace-context-header-name jaeger-debug-header jaeger-baggage-header jaeger-trace-baggage-header-prefix
		opentelemetry-config otlp-collector-host otlp-collector-port otel-max-queuesize otel-schedule-delay-millis otel-max-export-batch-size
		otel-service-name otel-sampler otel-sampler-parent-based otel-sampler-ratio nginx-status-ipv4-whitelist nginx-status-ipv6-whitelist`),
	group(noEffect, "the workings of nginx", `client-header-buffer-size http2-max-field-size http2-max-header-size http2-max-requests http2-max-concurrent-streams
		keep-alive keep-alive-requests enable-multi-accept max-worker-connections max-worker-open-files map-hash-bucket-size server-name-hash-max-size
		server-name-hash-bucket-size proxy-headers-hash-max-size proxy-headers-hash-bucket-size variables-hash-bucket-size variables-hash-max-size reuse-port
		ssl-dh-param ssl-session-cache ssl-session-cache-size ssl-session-tickets ssl-session-ticket-key ssl-session-timeout ssl-buffer-size ssl-early-data
		enable-aio-write worker-processes worker-cpu-affinity worker-shutdown-timeout enable-serial-reloads lua-shared-dicts grpc-buffer-size-kb
		upstream-keepalive-connections upstream-keepalive-time upstream-keepalive-timeout upstream-keepalive-requests disable-ipv6-dns
		server-tokens allow-backend-server-header default-type proxy-ssl-location-only proxy-protocol-header-timeout geoip2-autoreload-in-minutes
		brotli-level brotli-min-length brotli-types gzip-disable gzip-level gzip-min-length gzip-types`),
	group(reported, "answers are not compressed", `use-gzip=false enable-brotli=false`),
	group(reported, "there are no GeoIP variables", `use-geoip=false use-geoip2=false`),
	group(reported, "this is a setting of the proxy's listeners; see its flags", `use-proxy-protocol=false forwarded-for-proxy-protocol-header bind-address disable-ipv6=false
		use-http2=true client-header-timeout client-body-timeout ignore-invalid-headers=true ssl-reject-handshake=false enable-ocsp=false ssl-ecdh-curve ssl-protocols`),
	group(reported, "streams have their own settings", `proxy-stream-timeout proxy-stream-next-upstream proxy-stream-next-upstream-timeout proxy-stream-next-upstream-tries proxy-stream-responses`),
	group(reported, "limits count by the client's address", `limit-conn-zone-variable=$binary_remote_addr`),
	group(reported, "the host is taken from X-Forwarded-Host", `forwarded-host-header=X-Forwarded-Host`),
	group(reported, "annotations are not screened by it; use an admission policy", `annotations-risk-level=Critical annotation-value-word-blocklist`),
	group(reported, "set it on each Ingress", `app-root`),
	group(refused, "ModSecurity is not run", `enable-owasp-modsecurity-crs`),
	group(refused, "snippets are not run", `main-snippet http-snippet location-snippet global-auth-snippet`),
	group(refused, "clients are not blocked by their headers", `block-user-agents block-referers`),
)
