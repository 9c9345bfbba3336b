package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/routefeed/routefeed/internal/fault"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// An object is removed by deleting its document or its file. If it vanishes just
// as a fault appears in its place, it has been mangled instead, and is kept.

func (d *definition) identity() identity { return identity{d.watch, d.namespace, d.name} }

// lacksSpec reports whether an object of the Gateway API has none, which a server refuses.
func (o *object) lacksSpec() bool {
	if o.watch.Kind.Group != kinds.Gateway.Kind.Group {
		return false
	}
	spec := yamlfile.Field(o.node, "spec")
	return spec == nil || spec.ShortTag() == "!!null"
}

// succeed gives a file's new content what stays of the old: all of it if the new
// does not parse, and else the objects that a fault may hide.
func (c *content) succeed(old *content) {
	if len(c.errs) > 0 {
		c.definitions, c.foreign, c.findings, c.kept, c.tolerated = old.definitions, old.foreign, old.findings, old.kept, old.tolerated
		return
	}
	if c.tolerated = old.tolerated; len(old.kept) == 0 {
		c.tolerated = old.findings
	}
	switch {
	case c.documents == 0, fault.HasNew(c.findings, old.findings):
		c.keep(slices.Concat(old.definitions, old.kept))
	case fault.HasNew(c.findings, c.tolerated):
		c.keep(old.kept)
	}
}

// adopt gives a new, faulty file the objects of those that went as it came, as in a rename.
func (c *content) adopt(gone []definition) {
	isError := func(f source.Finding) bool { return f.Severity == source.Error }
	if c.signs == ofWatchedKind && len(c.errs) > 0 || slices.ContainsFunc(c.findings, isError) {
		c.keep(gone)
	}
}

func (c *content) keep(earlier []definition) {
	defined := make(map[identity]bool, len(c.definitions))
	for i := range c.definitions {
		defined[c.definitions[i].identity()] = true
	}
	for _, d := range slices.Backward(earlier) { // the last one has counted
		if !defined[d.identity()] {
			defined[d.identity()], c.kept = true, append(c.kept, d)
		}
	}
}

// electKept adds the kept objects that no file defines, and forgets the others.
func (st *state) electKept(winners map[identity]winner) {
	for _, name := range slices.Sorted(maps.Keys(st.files)) {
		file := st.files[name]
		// A new slice, since the last winners point into the old one.
		file.kept = slices.DeleteFunc(slices.Clone(file.kept), func(d definition) bool { return winners[d.identity()].definition != nil })
		for i := range file.kept {
			winners[file.kept[i].identity()] = winner{definition: &file.kept[i]}
		}
	}
}

// holdsBack reports whether a file cannot be used, and may have the guard of what other files add or drop.
func (st *state) holdsBack(file *loaded) bool {
	return !st.partial && file.hidesGuard && !file.isStray()
}

// revocable are the kinds whose deletion opens nothing, and must not wait: the address
// of an endpoint may soon be another's, and a Secret or a grant may have been withdrawn.
var revocable = []source.Kind{kinds.EndpointSlice.Kind, {Kind: "Endpoints"}, kinds.Pod.Kind, kinds.Secret.Kind, kinds.ReferenceGrant.Kind}

// holdBack undoes, while a file holds them back, the changes to routes and their Gateways, and
// the deletions that may open something. New endpoints, certificates and policies pass.
func (st *state) holdBack(winners map[identity]winner) {
	if !slices.ContainsFunc(slices.Collect(maps.Values(st.files)), st.holdsBack) {
		return
	}
	maps.DeleteFunc(winners, func(id identity, _ winner) bool {
		return id.watch.Routes || id.watch.Kind.Group == kinds.Gateway.Kind.Group && !slices.Contains(revocable, id.watch.Kind)
	})
	for id, old := range st.winners {
		if _, ok := winners[id]; !ok && !slices.Contains(revocable, id.watch.Kind) {
			winners[id] = old
		}
	}
}

// keptFindings has one for each file that kept objects were read from.
func keptFindings(name string, file *loaded) (findings []source.Finding) {
	counts := map[string]int{}
	for _, d := range file.kept {
		counts[d.batch.file]++
	}
	advice := "mend " + name
	if file.documents == 0 && len(file.errs) == 0 {
		advice = "the file holds no document; to remove them, delete it or write [] in it"
	}
	for from, n := range counts {
		findings = append(findings, source.Finding{Code: source.CodeInvalid, Severity: source.Error, Reason: source.ReasonOutdated, File: from,
			Message: fmt.Sprintf("objects that were last read here (%d) are missing, and stay in use: %s", n, advice)})
	}
	return findings
}

var errOutdated = errors.New("some files cannot be used as they are; see their findings")

// health returns an event if the feed has fallen behind the files, or has caught up.
func (st *state) health(found *listing) []source.Event {
	behind := len(found.unknown) > 0
	for _, file := range st.files {
		behind = behind || len(file.kept) > 0 || len(file.errs) > 0 && !file.isStray()
	}
	if behind == st.behind {
		return nil
	}
	if st.behind = behind; behind {
		return []source.Event{source.Health(errOutdated)}
	}
	return []source.Event{source.Health(nil)}
}
