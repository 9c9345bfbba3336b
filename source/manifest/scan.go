package manifest

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
)

// A definition is one place where an object is written. It holds no decoded
// object: the batch is parsed again if that has to be sent.
type definition struct {
	watch            *source.Watch
	namespace, name  string
	batch            *batch
	ordinal, line    int
	content, layout  uint64
	selected, wanted bool
	lacksSpec        bool
}

// A content is what a file, or a run of its pieces, holds.
type content struct {
	definitions []definition
	foreign     []foreign.Object
	findings    []source.Finding
	errs        []error
	signs       signs
	// entries is nil unless the file is a kustomization; see entriesOf.
	entries []string
	// documents counts those that are not empty.
	documents int
	// unread is true if the file could not be read, which may pass by itself.
	unread bool
	// hidesRouting is true if an error is that of an encrypted route or guard.
	hidesRouting bool
	// kept are objects from earlier that a fault may hide, and tolerated the
	// findings that the file had before that; see keep.go.
	kept      []definition
	tolerated []source.Finding
}

// A scan parses files on all cores.
type scan struct {
	reader *reader
	// send, if set, gets the objects batch by batch, until an error shows.
	send   func(...source.Event)
	failed atomic.Bool

	mu       sync.Mutex
	load     Progress
	progress func(Progress)
}

func workers() *errgroup.Group {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	return &group
}

// run returns the content of each file, which is incomplete if ctx has ended.
func (s *scan) run(ctx context.Context, files []file) []content {
	for _, f := range files {
		s.load.Total += f.stamp.size
	}
	group := workers()
	batches, shown := make([][]*content, len(files)), make([]signs, len(files))
	for i, f := range files {
		if ctx.Err() != nil {
			break
		}
		data, err := f.read(ctx)
		_, tooLarge := errors.AsType[*yamlfile.Error](err)
		unread := err != nil && !tooLarge && f.once == nil
		s.advance(Progress{Total: int64(len(data)) - f.stamp.size})
		rest := len(data) // what is not in a piece counts with the last batch
		var pieces []piece
		if err == nil {
			data, err = yamlfile.Text(f.name, data)
			shown[i] = s.reader.signsIn(f, data)
		}
		if cause := whyOpaque(data); cause != "" {
			err = &yamlfile.Error{File: f.name, Message: cause}
		}
		if err == nil {
			pieces, err = s.reader.pieces(f.name, data)
		}
		if err != nil {
			s.fail(shown[i])
			batches[i] = []*content{{errs: []error{fileError(f.name, err)}, unread: unread}}
		}
		var broken atomic.Int64
		for todo := batchesOf(pieces); len(todo) > 0 && ctx.Err() == nil && broken.Load() < yamlfile.MaxErrors; todo = todo[1:] {
			b, size, result := todo[0], min(todo[0].size, rest), new(content)
			if len(todo) == 1 {
				size = rest
			}
			rest, batches[i] = rest-size, append(batches[i], result)
			group.Go(func() error {
				*result = s.parse(b, shown[i])
				broken.Add(int64(len(result.errs)))
				s.advance(Progress{Objects: len(result.definitions), Done: int64(size)})
				return nil
			})
		}
		s.advance(Progress{Done: int64(rest)})
	}
	_ = group.Wait() // errors are in the contents

	contents := make([]content, len(files))
	for i := range files {
		contents[i] = concat(batches[i])
		if contents[i].signs = shown[i]; contents[i].hidesRouting {
			contents[i].signs = ofWatchedKind
		}
	}
	return contents
}

func (s *scan) fail(shown signs) {
	if shown == ofWatchedKind {
		s.failed.Store(true)
	}
}

func (s *scan) parse(b *batch, shown signs) content {
	pieces := b.pieces()
	var c content
	var events []source.Event
	for i := 0; i < len(pieces) && len(c.errs) < yamlfile.MaxErrors; i++ {
		d := s.reader.read(&pieces[i])
		if d.err != nil {
			if c.hidesRouting = c.hidesRouting || d.hidesRouting; d.hidesRouting {
				shown = ofWatchedKind
			}
			s.fail(shown)
			c.errs = append(c.errs, d.err)
			continue
		}
		if !d.empty {
			c.documents++
		}
		if d.entries != nil {
			c.entries = d.entries
		}
		c.findings, c.foreign = append(c.findings, d.findings...), append(c.foreign, d.foreign...)
		for _, o := range d.objects {
			c.definitions = append(c.definitions, definition{
				watch: o.watch, namespace: o.namespace, name: o.name, batch: b, ordinal: len(c.definitions), line: o.node.Line,
				content: contentSum(o.node), layout: mix(layoutSum(o.node), headerSum(o.header)), selected: o.selected, wanted: o.wanted,
				lacksSpec: o.lacksSpec(),
			})
			if s.send != nil && o.wanted && !s.failed.Load() {
				events = append(events, o.event(d.file))
			}
		}
	}
	if len(events) > 0 {
		s.send(events...)
	}
	return c
}

func headerSum(h header) uint64 { return contentSum(stringNode(h.apiVersion)) }

func (s *scan) advance(by Progress) {
	if s.progress == nil || by == (Progress{}) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.load = Progress{s.load.Objects + by.Objects, s.load.Done + by.Done, s.load.Total + by.Total}
	s.progress(s.load)
}

// concat joins the batches of a file, and gives each of its hints once.
func concat(batches []*content) content {
	var all content
	count := 0
	for _, b := range batches {
		count += len(b.definitions)
	}
	all.definitions = slices.Grow(all.definitions, count)
	hinted := map[string]bool{}
	for _, b := range batches {
		all.definitions, all.errs = append(all.definitions, b.definitions...), append(all.errs, b.errs...)
		if all.foreign = append(all.foreign, b.foreign...); b.entries != nil {
			all.entries = b.entries
		}
		all.documents, all.unread = all.documents+b.documents, all.unread || b.unread
		all.hidesRouting = all.hidesRouting || b.hidesRouting
		for _, f := range b.findings {
			if !hinted[f.Message] {
				all.findings = append(all.findings, f)
				hinted[f.Message] = f.Code == CodeSkipped
			}
		}
	}
	all.errs = all.errs[:min(len(all.errs), yamlfile.MaxErrors)]
	return all
}
