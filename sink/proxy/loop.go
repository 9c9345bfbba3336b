package proxy

import (
	"crypto/rand"
	"hash/maphash"
	"net/http"
	"strconv"
	"strings"
)

// A request may well pass the proxy twice, as through a login service that sends
// it on. It loops if it comes back unchanged, or again and again.
const (
	loopHeader = "Cdn-Loop" // RFC 8586
	maxPasses  = 4
	mirrorMark = "mirror"
)

// A loopGuard marks the requests that one proxy sends, and knows them again.
type loopGuard struct {
	prefix string
	seed   maphash.Seed
}

func newLoopGuard() loopGuard {
	return loopGuard{"routefeed-" + strings.ToLower(rand.Text()[:10]) + "; pass=", maphash.MakeSeed()}
}

// markOf returns the mark for a request to the verdict's target, or false if it loops.
func (x *exchange) markOf() (string, bool) {
	g, t := &x.proxy.loops, x.verdict.Target
	sum := maphash.Comparable(g.seed, [...]string{x.asked.Method, x.asked.Host, x.asked.Path, x.asked.Query, t.Namespace, t.Name})
	mark := string(strconv.AppendUint(append(make([]byte, 0, 48), g.prefix...), sum, 16))
	passes := 0
	for earlier := range tokens(x.request.Header[loopHeader]) {
		if pass, ours := strings.CutPrefix(earlier, g.prefix); ours {
			if passes++; passes == maxPasses || earlier == mark || pass == mirrorMark {
				return "", false
			}
		}
	}
	return mark, true
}

// mark comes after the filters, which therefore cannot hide a loop.
func (x *exchange) mark(h http.Header, mark []string) {
	if earlier := x.request.Header[loopHeader]; earlier != nil {
		mark = []string{strings.Join(earlier, ", ") + ", " + mark[0]}
	}
	h[loopHeader] = mark
}
