package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/few"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/source"
)

// Findings that belong to no object are put under these kinds.
const (
	fileKind  = "File"
	inputKind = "Input"
)

// updateFindings returns the changes to the findings on files and on the input.
func (st *state) updateFindings(found *listing, others *foreign.Set, routes, selected int) []source.Event {
	now := map[source.Ref][]source.Finding{}
	add := func(kind string, f source.Finding) {
		ref := source.Ref{Kind: kind, Name: f.File}
		now[ref] = append(now[ref], f)
	}
	failed := func(name string, err error) {
		cause, meanwhile := fileError(name, err), "what was last read here stays in use"
		if file := st.files[name]; file != nil && st.holdsBack(file) {
			meanwhile += ", and since it may hold a guard, no route changes"
		}
		add(fileKind, source.Finding{Code: source.CodeInvalid, Severity: source.Error, Reason: source.ReasonOutdated, File: name, Line: cause.Line,
			Message: cause.Message + " (until this is mended, " + meanwhile + ")"})
	}
	for _, f := range found.findings {
		add(fileKind, f)
	}
	for name, err := range found.unknown {
		failed(name, err)
	}
	var all []source.Finding
	for name, file := range st.files {
		for _, f := range file.findings {
			if file.isBystander(f) {
				if f.Severity = source.Note; f.Reason != reasonFileList {
					f.Reason, f.Message = reasonNoManifest, "this is no manifest, so it is not read"
				}
			}
			all = append(all, f)
		}
		all = append(all, keptFindings(name, file)...)
		if file.isStray() {
			cause := fileError(name, file.errs[0])
			all = append(all, source.Finding{Code: CodeSkipped, Severity: source.Warning, Reason: reasonStray, File: name, Line: cause.Line,
				Message: "this shows no sign of a kind that is read, and is left out since it does not parse: " + cause.Message})
			continue
		}
		for _, err := range file.errs {
			failed(name, err)
		}
	}
	for _, f := range fold(all) {
		add(fileKind, f)
	}
	if f, ok := unseenRoutes(others); ok {
		f.File = st.roots[0].name
		add(inputKind, f)
	}
	if f, ok := st.noRoutes(len(found.files), routes); ok && selected == 0 {
		add(inputKind, f)
	}

	var events []source.Event
	for ref, findings := range now {
		if !slices.Equal(findings, st.findings[ref]) {
			e := source.Unreadable(ref.GroupKind(), "", ref.Name, slices.Clone(findings)...)
			e.File = ref.Name
			events = append(events, e)
		}
	}
	for ref := range maps.Keys(st.findings) {
		if now[ref] == nil {
			events = append(events, source.Delete(ref.GroupKind(), "", ref.Name))
		}
	}
	st.findings = now
	return events
}

// noRoutes says why the input gives no route, unless the feed asks for none.
func (st *state) noRoutes(files, routes int) (source.Finding, bool) {
	var kinds []string
	for _, w := range st.reader.watches {
		if w.Routes {
			kinds = append(kinds, w.Kind.Kind)
		}
	}
	slices.Sort(kinds)
	f := source.Finding{Code: CodeNoRoutes, Severity: source.Warning, File: few.ListFunc(1, st.roots, func(r root) string { return r.name })}
	switch {
	case files == 0:
		f.Message = "no routes: the input has no file that ends in .yaml, .yml or .json"
	case routes == 0:
		f.Message = "no routes: the input holds no " + strings.Join(kinds, " or ")
	default:
		f.Message = fmt.Sprintf("no routes: the namespaces or the label selector leave out all that the input holds (%d)", routes)
	}
	return f, len(kinds) > 0
}
