//go:build unix && (race || !linux)

package relay

import "syscall"

const hasCalls = true

// These go through the scheduler, and tell the race detector that a read follows a write.

func read(fd uintptr, b []byte) (int, error)  { return syscall.Read(int(fd), b) }
func write(fd uintptr, b []byte) (int, error) { return syscall.Write(int(fd), b) }
