//go:build !linux

package http1

func unacknowledged(uintptr) int64 { return 0 }
