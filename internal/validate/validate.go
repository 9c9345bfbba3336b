// Package validate has the API server's rules that Ingresses and Gateway API
// routes share. Each error quotes the value and says what it must be.
package validate

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"
)

// Host checks a host to match: a lower-case DNS name, which may start with "*.".
func Host(host string) error {
	if isIP(host) {
		return fmt.Errorf("%q is an IP address; use a DNS name, or no host at all", host)
	}
	return HostOrIP(host)
}

// HostOrIP is [Host] for a certificate's hosts, where an IPv4 address passes as
// a name.
func HostOrIP(host string) error {
	if len(host) > validation.DNS1123SubdomainMaxLength {
		return fmt.Errorf("a host of %d characters is too long; use at most %d", len(host), validation.DNS1123SubdomainMaxLength)
	}
	switch {
	case len(validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*."))) == 0:
		return nil
	case host == "*":
		return fmt.Errorf("%q is no host; leave the host out to match every one", host)
	}
	return fmt.Errorf("%q is no host; use a lower-case DNS name without a port, or a wildcard such as *.example.com", host)
}

func isIP(host string) bool {
	// Few names end in a digit, and the parser allocates when it fails.
	return host != "" && host[len(host)-1]-'0' <= 9 && netutils.ParseIPSloppy(host) != nil
}

// Name checks a DNS subdomain, as most objects' names are.
func Name(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%q is no DNS name; use up to 253 lower-case letters, digits, hyphens and dots", name)
	}
	return nil
}

// Label checks a DNS label, as the names of Services and Namespaces are.
func Label(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q is no DNS label; use up to 63 lower-case letters, digits and hyphens", name)
	}
	return nil
}

// Port checks a port number.
func Port(port int32) error { return Range(int(port), 1, 65535) }

// Range checks that n is between low and high, inclusive.
func Range(n, low, high int) error {
	if n < low || n > high {
		return fmt.Errorf("%d is out of range; use %d to %d", n, low, high)
	}
	return nil
}

// Absolute checks that a path starts with a slash.
func Absolute(path string) error {
	if !strings.HasPrefix(path, "/") {
		return fmt.Errorf("%q must start with a slash", path)
	}
	return nil
}

// Path checks the path of an exact or prefix match.
func Path(path string) error {
	for _, part := range [...]string{"//", "/./", "/../", "%2f", "%2F"} {
		if strings.Contains(path, part) {
			return fmt.Errorf("%q must not contain %q", path, part)
		}
	}
	for _, end := range [...]string{"/.", "/.."} {
		if strings.HasSuffix(path, end) {
			return fmt.Errorf("%q must not end with %q", path, end)
		}
	}
	return Absolute(path)
}
