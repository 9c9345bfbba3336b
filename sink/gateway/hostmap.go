package gateway

import (
	"strings"
	"sync"

	"github.com/routefeed/routefeed/internal/match/hostname"
)

// A hostMap holds values by name, by wildcard, or under the empty pattern. It
// is safe for concurrent use, and reading takes no lock.
type hostMap[T any] struct{ m sync.Map }

// slot files a wildcard under its suffix, so that finding it builds no string.
func slot(pattern string) string { return strings.TrimPrefix(pattern, "*") }

func (h *hostMap[T]) set(pattern string, value *T) { h.m.Store(slot(pattern), value) }
func (h *hostMap[T]) delete(pattern string)        { h.m.Delete(slot(pattern)) }

func (h *hostMap[T]) at(key string) *T {
	value, _ := h.m.Load(key)
	typed, _ := value.(*T)
	return typed
}

// fallback returns the value of the empty pattern, or nil.
func (h *hostMap[T]) fallback() *T { return h.at("") }

// maxHost is the length of the longest name in the DNS.
const maxHost = 253

// find returns the value of the most specific name or wildcard that covers a
// host, or nil. A wildcard covers one label, or with anyDepth one or more.
func (h *hostMap[T]) find(host string, anyDepth bool) *T {
	for i := range len(host) {
		isName, isSuffix := i == 0 && host[0] != '.', i > 0 && host[i] == '.'
		if (isName || isSuffix) && len(host)-i <= maxHost {
			if value := h.at(host[i:]); value != nil {
				return value
			}
		}
		if isSuffix && !anyDepth {
			break
		}
	}
	return nil
}

// hostOf returns the name in a Host header or in SNI, as the table reads it.
func hostOf(authority string) string {
	host, _ := hostname.Split(authority)
	return strings.ToLower(host)
}
