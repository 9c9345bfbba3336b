package yamlfile

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var newline = []byte("\n")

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
// a stream once that has grown as large.
func ReadAll(name string, r io.Reader) ([]byte, error) {
	limited := io.LimitReader(r, MaxFileSize+1)
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Size() > MaxFileSize {
			return nil, tooLarge(name)
		} else if err == nil && info.Mode().IsRegular() {
			whole := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead)) // spares a second copy
			_, err := whole.ReadFrom(limited)
			return whole.Bytes(), err
		}
	}
	data, err := io.ReadAll(limited)
	if len(data) > MaxFileSize {
		return nil, tooLarge(name)
	}
	return data, err
}

func tooLarge(name string) error {
	return &Error{File: name, Message: fmt.Sprintf("the file is larger than the limit of %d GiB; split it", MaxFileSize>>30)}
}

// Text returns a file's text in UTF-8, with plain line ends. As for kubectl, a file
// is UTF-8 unless its byte order mark says UTF-16. With an error it returns the
// text as far as it can be told.
func Text(name string, data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return data, &Error{File: name, Message: err.Error()}
	}
	// YAML has three line ends, and allows a mark before each document.
	for _, end := range []string{"\r\n", "\r", "\n\ufeff"} {
		if bytes.Contains(text, []byte(end)) {
			text = bytes.ReplaceAll(text, []byte(end), newline)
		}
	}
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return text, nil
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(text[at:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return text, &Error{name, 1 + bytes.Count(text[:at], newline), fmt.Sprintf(
				"byte 0x%02X is no text in UTF-8, nor in UTF-16 with a byte order mark; save the whole file as UTF-8", text[at])}
		}
		at += size
	}
}
