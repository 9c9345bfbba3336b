//go:build !linux

package link

func count(uintptr) (confirmed, sent int64) { return 0, 0 }
