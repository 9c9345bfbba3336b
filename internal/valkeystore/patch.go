package valkeystore

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
)

// Large is the size from which a record travels in the log as a patch. Publisher
// and readers keep the last bytes of such records.
const Large = 32 << 10

// A patch builds a record from its last version.
type patch struct {
	Parts []patchPart `json:"parts"`
	// Sum is the SHA-256 of the outcome.
	Sum []byte `json:"sum"`
}

// A patchPart is a range of bytes in the last version, followed by new text.
type patchPart struct {
	At   int    `json:"at,omitempty"`
	Len  int    `json:"len,omitempty"`
	Text string `json:"text,omitempty"`
}

// betweenElements cuts a record into its endpoints, its routes and so on.
var betweenElements = []byte("},{")

// Diff returns the patch from one version of a record to the next, or nil if
// that would save little.
func Diff(old, next []byte) []byte {
	if len(old) < Large || len(next) == 0 {
		return nil
	}
	places, at := map[string]int{}, 0
	for piece := range bytes.SplitAfterSeq(old, betweenElements) {
		places[string(piece)] = at
		at += len(piece)
	}
	sum := sha256.Sum256(next)
	p := patch{Sum: sum[:]}
	var part patchPart
	var text []byte
	flush := func() {
		part.Text = string(text)
		p.Parts, text = append(p.Parts, part), nil
	}
	for piece := range bytes.SplitAfterSeq(next, betweenElements) {
		switch at, known := places[string(piece)]; {
		case len(text) == 0 && bytes.HasPrefix(old[part.At+part.Len:], piece):
			part.Len += len(piece)
		case known:
			flush()
			part = patchPart{At: at, Len: len(piece)}
		default:
			text = append(text, piece...)
		}
	}
	flush()
	data, _ := json.Marshal(p) // cannot fail
	if len(data) > len(next)/2 {
		return nil
	}
	return data
}

var errPatch = errors.New("a patch does not fit the record")

// maxRecord is the longest value that a server stores.
const maxRecord = 512 << 20

// Patch returns the next version of a record.
func Patch(old, data []byte) ([]byte, error) {
	var p patch
	if err := json.Unmarshal(data, &p); err != nil {
		return nil, err
	}
	next := make([]byte, 0, len(old)+len(data))
	for _, part := range p.Parts {
		if part.At < 0 || part.Len < 0 || part.Len > len(old)-part.At || len(next) > maxRecord {
			return nil, errPatch
		}
		next = append(append(next, old[part.At:part.At+part.Len]...), part.Text...)
	}
	if sum := sha256.Sum256(next); !bytes.Equal(sum[:], p.Sum) {
		return nil, errPatch
	}
	return next, nil
}

// LargeRecords are the last bytes of the records that patches apply to, by field.
type LargeRecords map[string][]byte

// Note takes a record's new bytes. Empty ones are a deletion.
func (l LargeRecords) Note(field string, record []byte) {
	if delete(l, field); len(record) >= Large {
		l[field] = record
	}
}
