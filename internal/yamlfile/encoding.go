package yamlfile

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var newline = []byte("\n")

// wideEncodings have UTF-32 first, since its little-endian mark starts with UTF-16's.
var wideEncodings = []struct {
	mark string
	encoding.Encoding
}{
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.ExpectBOM)},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)},
}

// toUTF8 returns a file's text in UTF-8, with plain line ends and no byte order
// mark. A file is UTF-8 unless its mark says otherwise. It does not change data.
func toUTF8(name string, data []byte) ([]byte, error) {
	for _, wide := range wideEncodings {
		if bytes.HasPrefix(data, []byte(wide.mark)) {
			var err error
			if data, err = wide.NewDecoder().Bytes(data); err != nil {
				return nil, &Error{File: name, Message: fmt.Sprintf("%v; save the file as UTF-8", err)}
			}
			break
		}
	}
	data = replace(replace(data, "\r\n", "\n"), "\r", "\n")
	// Files that were joined by cat have a mark at the start of each.
	data = replace(bytes.TrimPrefix(data, []byte("\ufeff")), "\n\ufeff", "\n")
	return data, checkText(name, data)
}

// checkText refuses what is not text in UTF-8.
func checkText(name string, data []byte) error {
	// These letters are valid, and would silently become part of the first key.
	if bytes.HasPrefix(data, []byte("ï»¿")) {
		return &Error{name, 1, "the file starts with ï»¿, a byte order mark that was read as Latin-1; remove those three letters"}
	}
	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return nil
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(data[at:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return &Error{name, 1 + bytes.Count(data[:at], newline), fmt.Sprintf("byte 0x%02X is not UTF-8 text, "+
				"and no byte order mark at the file's start names another encoding, such as UTF-16; save the whole file as UTF-8", data[at])}
		}
		at += size
	}
}

// replace is bytes.ReplaceAll without the copy when nothing changes.
func replace(data []byte, old, with string) []byte {
	if !bytes.Contains(data, []byte(old)) {
		return data
	}
	return bytes.ReplaceAll(data, []byte(old), []byte(with))
}
