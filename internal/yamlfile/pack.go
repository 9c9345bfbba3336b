package yamlfile

import (
	"bytes"
	"compress/flate"
	"io"
	"sync"
)

// A Pack holds parts of one file in little memory, and keeps no other text of it alive.
type Pack struct {
	file  string
	text  []byte // compressed
	spans []span
}

type span struct {
	size, line int32 // within MaxFileSize
	form       form
}

var packers = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return w
}}

// NewPack returns a pack of the parts.
func NewPack(parts []Part) Pack {
	p := Pack{spans: make([]span, len(parts))}
	var text bytes.Buffer
	w := packers.Get().(*flate.Writer)
	defer packers.Put(w)
	w.Reset(&text)
	for i, part := range parts {
		p.file, p.spans[i] = part.file, span{int32(len(part.text)), int32(part.line), part.form}
		_, _ = w.Write(part.text) // a buffer takes all
	}
	_ = w.Close()
	p.text = bytes.Clone(text.Bytes())
	return p
}

// Parts returns what the pack was made of.
func (p Pack) Parts() []Part {
	r := flate.NewReader(bytes.NewReader(p.text))
	parts := make([]Part, len(p.spans))
	for i, s := range p.spans {
		parts[i] = Part{file: p.file, text: make([]byte, s.size), line: int(s.line), form: s.form}
		_, _ = io.ReadFull(r, parts[i].text) // NewPack has written it
	}
	return parts
}
