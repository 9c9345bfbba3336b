package ui

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// policy lets the page load its own files and nothing else, and keeps any text
// from becoming markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// ServeHTTP implements [http.Handler]. The page is at "/", and its links are
// relative, so it also works under [http.StripPrefix].
func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	switch site := r.Header.Get("Sec-Fetch-Site"); {
	case !slices.Contains(p.hosts, bareHost(r.Host)) && !isLocal(r):
		fail(w, http.StatusForbidden, "this page answers only on localhost; forward its port, or allow this host name (routefeed --ui-host NAME)")
	case (site == "cross-site" || site == "same-site") && r.URL.Path != "/":
		fail(w, http.StatusForbidden, "other sites may link to this page, and not read from it")
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		fail(w, http.StatusMethodNotAllowed, "this page is read-only")
	default:
		p.mux.ServeHTTP(w, r)
	}
}

// isLocal reports whether a client on this machine has asked for this machine.
// A browser that a site has led here by DNS rebinding asks for that site's name,
// and a proxy on this machine speaks for others.
func isLocal(r *http.Request) bool {
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip"} {
		if r.Header.Get(name) != "" {
			return false
		}
	}
	host := bareHost(r.Host)
	return isLoopback(bareHost(r.RemoteAddr)) && (host == "localhost" || isLoopback(host))
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}

// bareHost drops the port, the brackets, the letter case and a final dot.
func bareHost(authority string) string {
	if _, err := netip.ParseAddr(authority); err != nil {
		authority = (&url.URL{Host: authority}).Hostname()
	}
	return strings.TrimSuffix(strings.ToLower(authority), ".")
}
