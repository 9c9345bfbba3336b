package nginx

import (
	"cmp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/resolve/internal/snippet"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

const serverSnippet = "server-snippet"

func (ing *ingress) readGuards(a keys) {
	ing.guards = slices.Concat(ing.guards, ing.controller.guards, ing.limits(a), ing.backendTLS(a))
	ing.hostGuards = ing.clientCertificate(a)
	// It is not known whether the controller runs snippets, unless its ConfigMap says so.
	ing.guardsByServerSnippet = (ing.controller.snippets || ing.controller.ref.Name == "") && snippet.MayGuard(a.text(serverSnippet))
	if strings.EqualFold(a.text("backend-protocol"), "fcgi") {
		ing.guards = append(ing.guards, *a.refuse("backend-protocol", "FastCGI is not supported"))
	}
	addresses, addressKey := ing.addresses(a)
	basic := ing.basicLogin(a)
	external, externalKeys, externalKey := ing.externalLogin(a)
	if addresses != nil {
		ing.withoutLogins = filterOf(addressKey.keys, addressKey.name, policy.AddressList, *addresses)
	}
	if a.choice("satisfy", "all", "any") == "any" && (basic != nil && external != nil || addresses != nil && (basic != nil || external != nil)) {
		if addresses != nil && addresses.Allow.IsZero() {
			addresses = nil // a deny list alone admits nobody
		}
		ing.logins = filterOf(a, "satisfy", policy.AnyLogin, policy.AnyOf{Addresses: addresses, Basic: basic, External: external})
		return
	}
	ing.logins = slices.Clone(ing.withoutLogins)
	if basic != nil {
		ing.logins = append(ing.logins, filterOf(a, "auth-type", policy.BasicLogin, *basic)...)
	}
	if external != nil {
		ing.logins = append(ing.logins, filterOf(externalKeys, externalKey, policy.ExternalLogin, *external)...)
	}
}

// A key is one of an Ingress or of the ConfigMap.
type key struct {
	keys
	name string
}

// addresses returns nil if there is no list. The annotations replace the ConfigMap's.
func (ing *ingress) addresses(a keys) (*policy.Addresses, key) {
	allow, badAllow := a.networks(ing.controller.addresses.Allow, "allowlist-source-range", "whitelist-source-range")
	deny, badDeny := a.networks(ing.controller.addresses.Deny, "denylist-source-range", "blacklist-source-range")
	if ing.guards = slices.Concat(ing.guards, badAllow, badDeny); allow.IsZero() && deny.IsZero() {
		return nil, key{}
	}
	from := key{ing.controller.placed(a), "whitelist-source-range"}
	for _, name := range []string{"denylist-source-range", "whitelist-source-range", "allowlist-source-range"} {
		if a.text(name) != "" {
			from = key{a, name}
		}
	}
	return &policy.Addresses{Allow: allow, Deny: deny}, from
}

// reference reads "NAME" or "NAMESPACE/NAME". One that leaves the namespace closes the routes.
func (ing *ingress) reference(a keys, name string) (policy.Secret, []source.Filter) {
	ref := policy.Secret{Name: a.text(name)}
	if namespace, rest, ok := strings.Cut(ref.Name, "/"); ok {
		ref = policy.Secret{Namespace: namespace, Name: rest}
	}
	switch {
	case ref.Name == "":
		return ref, []source.Filter{*a.refuse(name, "it names nothing")}
	case ref.Namespace == ing.Origin.Namespace:
		ref.Namespace = ""
	case ref.Namespace != "" && !ing.controller.crossNamespace:
		return ref, []source.Filter{*a.refuse(name, "%q is in another namespace, which ingress-nginx allows only with allow-cross-namespace-resources", a.text(name))}
	}
	return ref, nil
}

func (ing *ingress) basicLogin(a keys) *policy.Basic {
	switch a.text("auth-type") {
	case "":
		if a.text("auth-secret") != "" {
			a.ignore("auth-secret", `without auth-type this asks for no login; set that to "basic"`)
		}
	case "basic":
		secret, bad := ing.reference(a, "auth-secret")
		if ing.guards = append(ing.guards, bad...); bad == nil {
			return &policy.Basic{Secret: secret, KeyPerUser: a.text("auth-secret-type") == "auth-map", Realm: a.text("auth-realm")}
		}
	default:
		if !ing.dropped {
			ing.guards = append(ing.guards, *a.refuse("auth-type", "of the types of login, only basic is supported"))
		}
	}
	return nil
}

func (ing *ingress) clientCertificate(a keys) []source.Filter {
	const name = "auth-tls-secret"
	if a.text(name) == "" {
		if a.text("auth-tls-match-cn") != "" {
			a.ignore("auth-tls-match-cn", "without %s this checks nothing", name)
		}
		return nil
	}
	secret, bad := ing.reference(a, name)
	mode, subject := a.choice("auth-tls-verify-client", "on", "off", "optional", "optional_no_ca"), a.text("auth-tls-match-cn")
	if bad != nil || mode == "off" && subject == "" {
		return bad
	}
	return filterOf(a, name, policy.ClientCertificate, policy.Certificate{
		Secret: secret, Optional: mode == "optional", Unverified: mode == "optional_no_ca", Depth: cmp.Or(a.count("auth-tls-verify-depth", 1), 1),
		Subject: subject, ErrorPage: a.matching("auth-tls-error-page", plainURL), Forward: a.flag("auth-tls-pass-certificate-to-upstream", false),
	})
}

// backendTLS returns nothing without a Secret, as then ingress-nginx reads none of the keys.
func (ing *ingress) backendTLS(a keys) []source.Filter {
	const name = "proxy-ssl-secret"
	peer := policy.Peer{Verify: a.choice("proxy-ssl-verify", "on", "off") == "on", Name: a.text("proxy-ssl-name"), SendName: a.choice("proxy-ssl-server-name", "on", "off") == "on"}
	if a.text(name) == "" {
		if peer != (policy.Peer{}) {
			a.ignore(name, "without this, ingress-nginx ignores the other proxy-ssl annotations, and does not verify the backend")
		}
		return nil
	}
	secret, bad := ing.reference(a, name)
	if peer.Secret = &secret; bad != nil {
		return bad
	}
	return filterOf(a, name, policy.BackendTLS, peer)
}

func (ing *ingress) limits(a keys) []source.Filter {
	var exempt policy.Networks
	var filters []source.Filter
	if a.text("limit-allowlist")+a.text("limit-whitelist") != "" {
		exempt, filters = a.networks(exempt, "limit-allowlist", "limit-whitelist")
	}
	multiplier := a.count("limit-burst-multiplier", 5)
	for _, period := range []struct {
		name    string
		seconds int
	}{{"limit-rps", 1}, {"limit-rpm", 60}} {
		if n := a.count(period.name, 0); n > 0 {
			// nginx counts the burst on top of the request that is due.
			rate := policy.Rate{Requests: n, Seconds: period.seconds, Burst: min(n*multiplier+1, 1e9), Exempt: exempt, Status: ing.controller.rateStatus}
			filters = append(filters, filterOf(a, period.name, policy.RateLimit, rate)...)
		}
	}
	if n := a.count("limit-connections", 0); n > 0 {
		filters = append(filters, filterOf(a, "limit-connections", policy.ConnectionLimit, policy.Connections{Max: n, Exempt: exempt, Status: ing.controller.connectionStatus})...)
	}
	return filters
}
