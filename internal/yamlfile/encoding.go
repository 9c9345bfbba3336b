package yamlfile

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var (
	newline       = []byte("\n")
	byteOrderMark = []byte("\ufeff")
)

// toUTF8 returns a file's text in UTF-8, with plain line ends and no byte order
// mark. It does not change data.
func toUTF8(name string, data []byte) ([]byte, error) {
	if wide := wideEncoding(data); wide != nil {
		var err error
		if data, err = wide.NewDecoder().Bytes(data); err != nil {
			return nil, &Error{File: name, Message: fmt.Sprintf("%v; save the file as UTF-8", err)}
		}
	}
	data = replace(replace(data, "\r\n", "\n"), "\r", "\n")
	// Files that were joined by cat have a mark at the start of each.
	data = replace(bytes.TrimPrefix(data, byteOrderMark), "\n\ufeff", "\n")
	// An editor that took the file for Latin-1 has saved the mark as three letters.
	data = bytes.TrimPrefix(data, []byte("ï»¿"))
	// DOS tools end a file with Ctrl-Z.
	data = bytes.TrimSuffix(data, []byte{0x1a})

	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return data, nil
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(data[at:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return nil, &Error{name, 1 + bytes.Count(data[:at], newline), whyNotUTF8(data, at)}
		}
		at += size
	}
}

func whyNotUTF8(data []byte, at int) string {
	switch {
	case bytes.HasPrefix(data, []byte("\x1f\x8b")), bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return "the file is compressed; unpack it first"
	case at > 0 && len(data) > at+3 && (data[at] == 0 && data[at+1] != 0 && data[at+2] == 0 || data[at] == 0xff && data[at+1] == 0xfe):
		return "the file goes on in UTF-16 here, as after PowerShell's >>; save the whole file as UTF-8"
	}
	return fmt.Sprintf("byte 0x%02X is not UTF-8 text; save the whole file as UTF-8", data[at])
}

// wideEncoding recognises UTF-16 and UTF-32 by a byte order mark, or by the
// zero bytes of a first character in ASCII. The mark stays in the decoded text.
func wideEncoding(data []byte) encoding.Encoding {
	if len(data) < 2 {
		return nil
	}
	little := data[0] == 0xff && data[1] == 0xfe || data[0] != 0 && data[1] == 0
	switch {
	case len(data) >= 4 && little && data[2] == 0 && data[3] == 0:
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case len(data) >= 4 && data[0] == 0 && data[1] == 0 && data[3] != 0:
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case little:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case data[0] == 0xfe && data[1] == 0xff || data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// replace is bytes.ReplaceAll without the copy when nothing changes.
func replace(data []byte, old, with string) []byte {
	if !bytes.Contains(data, []byte(old)) {
		return data
	}
	return bytes.ReplaceAll(data, []byte(old), []byte(with))
}
