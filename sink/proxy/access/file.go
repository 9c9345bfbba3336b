package access

import (
	"os"
	"sync"
)

// A File appends to a path. If the file there has been moved or deleted, as by a
// rotation, it starts a new one.
type File struct {
	path string

	mu   sync.Mutex
	file *os.File
	info os.FileInfo
}

// OpenFile opens or creates a file that only its owner and group may read.
func OpenFile(path string) (*File, error) {
	f := &File{path: path}
	if err := f.open(); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) open() error {
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return err
	}
	if f.file != nil {
		_ = f.file.Close()
	}
	f.file = file
	f.info, err = file.Stat()
	return err
}

// Write implements [io.Writer].
func (f *File) Write(lines []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if now, err := os.Stat(f.path); err != nil || !os.SameFile(now, f.info) {
		_ = f.open() // or else the old file is better than none
	}
	return f.file.Write(lines)
}

// Close implements [io.Closer].
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.file.Close()
}
