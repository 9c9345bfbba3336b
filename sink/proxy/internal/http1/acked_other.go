//go:build !linux

package http1

func acknowledged(uintptr) int64 { return 0 }
