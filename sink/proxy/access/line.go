package access

import (
	"strconv"
	"time"
	"unicode/utf16"
)

// maxText bounds what a client can put into one member of a line.
const maxText = 2048

// appendLine is written by hand, since package json and slog's handler each cost
// a tenth of a request.
func (l *Log) appendLine(b []byte, e *Entry) []byte {
	b = l.clock.append(append(b, `{"time":"`...), e.Start)
	b = append(b, '"')
	if e.Client.IsValid() {
		b = append(e.Client.WithZone("").AppendTo(append(b, `,"client":"`...)), '"')
	}
	b = text(b, `,"protocol":"`, e.Protocol)
	b = text(b, `,"method":"`, e.Method)
	b = text(b, `,"scheme":"`, e.Scheme)
	b = text(b, `,"host":"`, e.Host)
	b = text(b, `,"path":"`, e.Path)
	if l.Queries {
		b = text(b, `,"query":"`, e.Query)
	}
	if e.Status != 0 {
		b = number(b, `,"status":`, int64(e.Status))
	}
	b = text(b, `,"grpcStatus":"`, e.GRPCStatus)
	b = number(b, `,"received":`, e.Received)
	b = number(b, `,"sent":`, e.Sent)
	b = seconds(b, `,"duration":`, e.Duration)
	if e.Wait > 0 {
		b = seconds(b, `,"wait":`, e.Wait)
	}
	if o := &e.Object; o.Name != "" {
		b = append(escape(append(b, `,"route":"`...), o.Kind), ' ')
		b = append(qualified(b, o.Namespace, o.Name), '"')
		b = text(b, `,"rule":"`, e.Rule)
	}
	if id := &e.Backend; id.Name != "" {
		b = number(qualified(append(b, `,"backend":"`...), id.Namespace, id.Name), ":", int64(id.Port))
		if id.Subset != "" {
			b = escape(append(b, '/'), id.Subset)
		}
		b = append(b, '"')
	}
	b = text(b, `,"endpoint":"`, e.Endpoint)
	if e.Tries > 1 {
		b = number(b, `,"tries":`, int64(e.Tries))
	}
	b = text(b, `,"failure":"`, e.Failure)
	b = text(b, `,"userAgent":"`, e.UserAgent)
	return append(b, "}\n"...)
}

func text(b []byte, start, value string) []byte {
	if value == "" {
		return b
	}
	return append(escape(append(b, start...), value[:min(len(value), maxText)]), '"')
}

func qualified(b []byte, namespace, name string) []byte {
	if namespace != "" {
		b = append(escape(b, namespace), '/')
	}
	return escape(b, name)
}

func number(b []byte, start string, n int64) []byte {
	return strconv.AppendInt(append(b, start...), n, 10)
}

func seconds(b []byte, start string, d time.Duration) []byte {
	b = number(b, start, int64(d/time.Second))
	return fraction(b, int64(max(d, 0)%time.Second/time.Microsecond), 1e6)
}

// fraction appends a point and n, with as many digits as scale has zeros.
func fraction(b []byte, n, scale int64) []byte {
	point := len(b)
	b = strconv.AppendInt(b, scale+n, 10)
	b[point] = '.'
	return b
}

// escape leaves only printable ASCII, so that a line is also safe on a terminal.
func escape(b []byte, s string) []byte {
	plain := 0
	for plain < len(s) && isPlain(rune(s[plain])) {
		plain++
	}
	b = append(b, s[:plain]...)
	for _, c := range s[plain:] {
		switch {
		case isPlain(c):
			b = append(b, byte(c))
		case c == '"' || c == '\\':
			b = append(b, '\\', byte(c))
		default:
			for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), c) {
				const hex = "0123456789abcdef"
				b = append(b, '\\', 'u', hex[unit>>12], hex[unit>>8&15], hex[unit>>4&15], hex[unit&15])
			}
		}
	}
	return b
}

func isPlain(c rune) bool { return c >= ' ' && c <= '~' && c != '"' && c != '\\' }

// A clock formats each second once.
type clock struct {
	second int64
	text   []byte
}

func (c *clock) append(b []byte, t time.Time) []byte {
	if c.text == nil || t.Unix() != c.second {
		c.second, c.text = t.Unix(), t.UTC().AppendFormat(c.text[:0], "2006-01-02T15:04:05")
	}
	return append(fraction(append(b, c.text...), int64(t.Nanosecond()/1e6), 1e3), 'Z')
}
