package manifest

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/few"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A state is what one run has read, and what the feed has been told of it.
type state struct {
	*Source
	stream *source.Stream
	reader *reader
	logger *slog.Logger

	// files has each file's last good content, with the errors of any later one.
	files map[string]*loaded

	winners  map[identity]winner
	findings map[source.Ref][]source.Finding
	assumed  map[source.Kind]bool
	behind   bool
}

type loaded struct {
	content
	stamp stamp
	// found is true for a file that was not named.
	found bool
	// hidesGuard is true if the text that cannot be used may hold one.
	hidesGuard bool
}

type identity struct {
	watch           *source.Watch
	namespace, name string
}

func (id identity) delete() source.Event { return source.Delete(id.watch.Kind, id.namespace, id.name) }

// A winner is the definition that counts, with a finding if there are others.
type winner struct {
	*definition
	duplicate *source.Finding
}

func (w winner) equal(other winner) bool {
	return other.definition != nil && w.batch.file == other.batch.file && w.content == other.content && w.layout == other.layout &&
		(w.duplicate == other.duplicate || w.duplicate != nil && other.duplicate != nil && *w.duplicate == *other.duplicate)
}

// load sends the objects as it parses them, then what only the whole shows.
func (st *state) load(ctx context.Context, found *listing) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(found.unknown)) {
		errs = append(errs, found.unknown[name])
	}
	s := &scan{reader: st.reader, send: st.stream.Send, progress: st.progress}
	s.failed.Store(len(errs) > 0)
	st.files = make(map[string]*loaded, len(found.files))
	for i, c := range s.run(ctx, found.files) {
		st.files[found.files[i].name] = &loaded{content: c, stamp: found.files[i].stamp, found: found.files[i].found}
		if !c.isStray() {
			errs = append(errs, c.errs...)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	winners := st.elect()
	if len(errs) > 0 {
		// A feed that can do without this source must not serve a part of it.
		var events []source.Event
		for id := range winners {
			events = append(events, id.delete())
		}
		st.stream.Send(events...)
		return yamlfile.Join(errs)
	}

	// Of an object's several definitions, the feed has whichever came last.
	var repeated []winner
	for _, w := range winners {
		if w.duplicate != nil {
			repeated = append(repeated, w)
		}
	}
	st.winners = winners
	events := slices.Concat(st.events(repeated), st.summary(found), []source.Event{source.Complete(source.Kind{})})
	if !st.watch {
		st.files, st.winners = nil, nil // the feed is about to need its most memory
	}
	st.stream.Send(events...)
	return nil
}

// update sends, in one step, how the files differ from what the feed has.
func (st *state) update(found *listing) {
	winners := st.elect()
	st.holdBack(winners)
	var changed []winner
	for id, w := range winners {
		if old := st.winners[id]; !w.equal(old) && (w.wanted || old.definition != nil && old.wanted) {
			changed = append(changed, w)
		}
	}
	events := st.events(changed)
	for i := range events {
		events[i].Refusable = true
		if w := changed[i]; w.lacksSpec && w.wanted && st.winners[w.identity()].definition != nil {
			events[i].Findings = append(events[i].Findings, source.Finding{Code: source.CodeInvalid, Severity: source.Error, Field: "spec",
				Line: w.line, Message: "is required; the file may be cut short"})
		}
	}
	for id, old := range st.winners {
		if _, ok := winners[id]; !ok && old.wanted {
			events = append(events, id.delete())
		}
	}
	st.winners = winners
	if events = slices.Concat(events, st.summary(found), st.health(found)); len(events) > 0 {
		st.logger.Debug("manifests changed", "events", len(events))
		st.stream.Send(events...)
	}
}

// elect picks each object's last definition by file name and line, which is the
// one that applying the files in that order would leave.
func (st *state) elect() map[identity]winner {
	count := 0
	for _, f := range st.files {
		count += len(f.definitions)
	}
	winners := make(map[identity]winner, count)
	losers := map[identity][]*definition{}
	for _, name := range slices.Sorted(maps.Keys(st.files)) {
		definitions := st.files[name].definitions
		for i := range definitions {
			d := &definitions[i]
			id := d.identity()
			if earlier, ok := winners[id]; ok {
				losers[id] = append(losers[id], earlier.definition)
			}
			winners[id] = winner{definition: d}
		}
	}
	for id, others := range losers {
		d := winners[id].definition
		winners[id] = winner{d, duplicateFinding(d, others)}
	}
	st.electKept(winners)
	return winners
}

func duplicateFinding(used *definition, others []*definition) *source.Finding {
	where := few.ListFunc(3, others, func(d *definition) string { return fmt.Sprintf("%s:%d", d.batch.file, d.line) })
	f := &source.Finding{Code: CodeDuplicate, Severity: source.Note, Line: used.line, Message: "is defined twice or more; an equal copy is at " + where}
	switch {
	case slices.ContainsFunc(others, func(d *definition) bool { return d.content != used.content }):
		f.Severity = source.Warning
		f.Message = "is defined twice or more, and this last definition replaces that at " + where + "; remove or rename one"
	case used.watch.Routes:
		// Files often repeat a Namespace on purpose, but not a route.
		f.Severity, f.Message = source.Warning, f.Message+"; remove one"
	}
	return f
}

// events decodes winners, parsing each batch once. It sorts them into the order of the result.
func (st *state) events(winners []winner) []source.Event {
	slices.SortFunc(winners, func(a, b winner) int {
		return cmp.Or(strings.Compare(a.batch.file, b.batch.file), a.line-b.line, a.ordinal-b.ordinal)
	})
	byBatch := map[*batch][]int{}
	for i, w := range winners {
		byBatch[w.batch] = append(byBatch[w.batch], i)
	}
	events := make([]source.Event, len(winners))
	group := workers()
	for b, indexes := range byBatch {
		group.Go(func() error {
			objects := st.reader.objectsOf(b)
			for _, i := range indexes {
				w := winners[i]
				if !w.wanted {
					events[i] = identity{w.watch, w.namespace, w.name}.delete()
					continue
				}
				if events[i] = objects[w.ordinal].event(b.file); w.duplicate != nil {
					events[i].Findings = append(events[i].Findings, *w.duplicate)
				}
			}
			return nil
		})
	}
	_ = group.Wait() // these batches have parsed before
	return events
}

// summary returns the changes to what is assumed and to the findings on files.
func (st *state) summary(found *listing) []source.Event {
	present, routes, selected := map[*source.Watch]bool{}, 0, 0
	for id, w := range st.winners {
		if present[id.watch] = true; id.watch.Routes {
			if routes++; w.selected {
				selected++
			}
		}
	}
	others := st.foreign()
	events := st.updateFindings(found, others, routes, selected)
	if st.unread {
		events = append(events, source.Relay(&source.Origin{Ref: source.Ref{Source: st.stream.Name, Kind: inputKind, Name: "unread objects"}}, others))
	}
	// What is not in the files may well be made by what is.
	unseen := slices.ContainsFunc(others.Objects, func(o foreign.Object) bool { return o.Role == foreign.Holder || o.Role == foreign.Unopened })
	encrypted := false
	for _, file := range st.files {
		encrypted = encrypted || slices.ContainsFunc(file.findings, func(f source.Finding) bool { return f.Reason == reasonEncryptedSecret })
	}
	if st.assumed == nil {
		st.assumed = map[source.Kind]bool{}
	}
	for _, w := range st.reader.watches {
		lacking := unseen || !present[st.reader.byKind[w.Kind]] || encrypted && w.Kind == kinds.Secret.Kind
		assumed := st.partial && !w.Routes && w.Kind != kinds.ReferenceGrant.Kind && lacking
		if assumed != st.assumed[w.Kind] {
			st.assumed[w.Kind] = assumed
			events = append(events, source.Assume(w.Kind, assumed))
		}
	}
	return events
}
