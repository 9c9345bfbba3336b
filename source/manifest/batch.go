package manifest

import "github.com/routefeed/routefeed/internal/yamlfile"

// batchSize is how many bytes one goroutine parses at a time, and so bounds how
// many decoded objects exist at once.
const batchSize = 32 << 10

// A batch is a run of a file's pieces. It is packed, since it stays for as long as
// an object in it may have to be sent again.
type batch struct {
	file      string
	inherited header
	pack      yamlfile.Pack
	size      int
}

// batchesOf packs all pieces at once, so that the file's text can go before any is parsed.
func batchesOf(pieces []piece) (batches []*batch) {
	var parts []yamlfile.Part
	for len(pieces) > 0 {
		b := &batch{file: pieces[0].file, inherited: pieces[0].inherited}
		for parts = parts[:0]; len(pieces) > 0 && b.size < batchSize && pieces[0].inherited == b.inherited; pieces = pieces[1:] {
			parts, b.size = append(parts, pieces[0].Part), b.size+pieces[0].Size()
		}
		b.pack, batches = yamlfile.NewPack(parts), append(batches, b)
	}
	return batches
}

func (b *batch) pieces() (pieces []piece) {
	for _, part := range b.pack.Parts() {
		pieces = append(pieces, piece{part, b.file, b.inherited})
	}
	return pieces
}

// objectsOf returns the objects of a batch, as their definitions' ordinals count them.
func (r *reader) objectsOf(b *batch) (objects []object) {
	for _, p := range b.pieces() {
		if d := r.read(&p); d.err == nil {
			objects = append(objects, d.objects...)
		}
	}
	return objects
}
