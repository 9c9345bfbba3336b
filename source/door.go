package source

import (
	"cmp"
	"net"
	"strconv"
	"strings"
)

// A Door is a scheme and a port that requests come in by.
type Door struct {
	Secure bool
	Port   int32
}

// UsualDoor returns HTTPS on port 443, or HTTP on port 80.
func UsualDoor(secure bool) Door {
	if secure {
		return Door{true, 443}
	}
	return Door{false, 80}
}

// Door returns the listener's scheme and port. One that is only assumed speaks
// HTTPS on port 443, and HTTP on any other or an unknown one.
func (l *Listener) Door() Door {
	secure := l.Protocol == HTTPS || l.Assumed && l.Port == UsualDoor(true).Port
	return Door{secure, cmp.Or(l.Port, UsualDoor(secure).Port)}
}

// Scheme returns "http" or "https".
func (d Door) Scheme() string {
	if d.Secure {
		return "https"
	}
	return "http"
}

// Authority returns the host with the port, unless that is the scheme's usual one.
func (d Door) Authority(host string) string {
	return strings.TrimSuffix(net.JoinHostPort(host, strconv.Itoa(int(d.Port))), ":"+strconv.Itoa(int(UsualDoor(d.Secure).Port)))
}
