package controller

import (
	"strings"

	"github.com/routefeed/routefeed/source"
)

// IsNginx reports whether an entry, which may be nil, seems to be a class of ingress-nginx.
func IsNginx(e *source.Entry) bool {
	return e != nil && e.Listener == nil && (e.Controller == "k8s.io/ingress-nginx" || e.Controller == "" && strings.Contains(e.Class, "nginx"))
}

// DialectHint says that an answer may differ if routes of ingress-nginx have not been
// read its way, which leaves each owning its host. Otherwise it is empty.
func DialectHint(routes []*source.IngressValues) (hint string) {
	for _, route := range routes {
		switch {
		case route.OwnsHost:
			return ""
		case hint == "" && IsNginx(route.Entry):
			hint = "ingress-nginx may answer otherwise for the class " + route.Entry.Class + "; --dialect nginx reads Ingresses as it does"
		}
	}
	return hint
}
