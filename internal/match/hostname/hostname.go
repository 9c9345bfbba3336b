// Package hostname compares host patterns: a name, a wildcard such as
// "*.example.com", or the empty pattern, which covers every host.
package hostname

import (
	"math"
	"strings"
)

// IsWildcard reports whether pattern starts with a wildcard label.
func IsWildcard(pattern string) bool { return strings.HasPrefix(pattern, "*.") }

// Specificity is greater for the pattern that takes precedence on a host that
// both cover: a name, then the longer wildcard, then the empty pattern.
func Specificity(pattern string) int {
	switch {
	case pattern == "":
		return 0
	case IsWildcard(pattern):
		return len(pattern) - 1
	}
	return math.MaxInt
}

// Matches reports whether pattern covers host, both in lower case. A wildcard
// stands for exactly one label, or with anyDepth for one or more.
func Matches(pattern string, anyDepth bool, host string) bool {
	if !IsWildcard(pattern) {
		return pattern == "" || pattern == host
	}
	labels, ok := strings.CutSuffix(host, pattern[1:])
	return ok && labels != "" && (anyDepth || !strings.Contains(labels, "."))
}

// Intersect returns the pattern for the hosts that a and b both cover, with
// wildcards of any depth.
func Intersect(a, b string) (string, bool) {
	switch {
	case Matches(a, true, b):
		return b, true
	case Matches(b, true, a):
		return a, true
	}
	return "", false
}

// Split separates a Host header into the name, without one final dot, and the
// port, which is 0 if absent or out of range. Letter case is kept.
func Split(hostport string) (host string, port int32) {
	host = hostport
	i := len(host) - 1
	for i >= 0 && host[i]-'0' <= 9 {
		i--
	}
	if i >= 0 && host[i] == ':' {
		for _, digit := range []byte(host[i+1:]) {
			if port = port*10 + int32(digit-'0'); port > math.MaxUint16 {
				port = 0
				break
			}
		}
		host = host[:i]
	}
	if n := len(host) - 1; n >= 0 && host[n] == '.' {
		host = host[:n]
	}
	return host, port
}
