//go:build !unix

package http1

const canProbe = false

func isSilent(uintptr) bool { return false }
