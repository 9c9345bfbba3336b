package yamlfile

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// ReadFile is [ReadAll] of a file on disk.
func ReadFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return ReadAll(name, f)
}

// ReadAll reads r to its end. It refuses a file above [MaxFileSize] unread, and
// a stream once that has grown as large or has shown that it is no text.
func ReadAll(name string, r io.Reader) ([]byte, error) {
	const firstChunk, largestChunk = 4 << 10, 4 << 20
	size := int64(firstChunk)
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			if err := checkSize(name, info.Size()); err != nil {
				return nil, err
			}
			size = info.Size() + 1 // so that one chunk sees the end
		}
	}
	// Chunks hold a stream that is refused in its own size, not in twice that.
	var chunks [][]byte
	for total := int64(0); ; size = min(total, largestChunk) {
		chunk := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		n, err := chunk.ReadFrom(io.LimitReader(r, size))
		if err != nil {
			return nil, err
		}
		chunks, total = append(chunks, chunk.Bytes()), total+n
		switch err := checkSize(name, total); {
		case err != nil:
			return nil, err
		case n < size && len(chunks) == 1:
			return chunks[0], nil
		case n < size:
			return bytes.Join(chunks, nil), nil
		case bytes.Contains(chunk.Bytes(), make([]byte, 8)): // more than any encoding of text has in a row
			return nil, &Error{File: name, Message: "this is binary data, not YAML or JSON"}
		}
	}
}

func checkSize(name string, size int64) error {
	if size > MaxFileSize {
		return &Error{File: name, Message: fmt.Sprintf("the file is larger than the limit of %d GiB; split it", MaxFileSize>>30)}
	}
	return nil
}
