//go:build unix

package descriptors

import (
	"math"
	"sync"
	"syscall"
)

var limit = sync.OnceValue(func() int {
	var l syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &l) != nil {
		return math.MaxInt32
	}
	return int(min(l.Cur, math.MaxInt32))
})
