// Package grpckind tells gRPC from other HTTP.
package grpckind

import (
	"net/http"
	"strings"
)

// Is reports whether a header's content type is gRPC's, with any codec or parameter.
func Is(h http.Header) bool {
	rest, ok := strings.CutPrefix(h.Get("Content-Type"), "application/grpc")
	return ok && (rest == "" || rest[0] == '+' || rest[0] == ';')
}
