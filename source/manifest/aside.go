package manifest

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// mayRoute is false for Namespaces, Secrets and the like, which files often repeat.
func (d *definition) mayRoute() bool {
	return d.selected && (d.watch.Kind.Group != "" || d.watch.Kind == kinds.Service.Kind)
}

// replaced returns the definitions that another one hides, as that of one environment does the next's.
func (st *state) replaced() (all []foreign.Aside) {
	for _, name := range slices.Sorted(maps.Keys(st.files)) {
		for _, d := range st.files[name].definitions {
			if w := st.winners[d.identity()]; w.duplicate != nil && w.content != d.content && d.mayRoute() {
				all = append(all, foreign.Aside{Key: fmt.Sprint(d.content), Finding: source.Finding{
					Origin: source.Ref{Group: d.watch.Kind.Group, Kind: d.watch.Kind.Kind, Namespace: d.namespace, Name: d.name}, File: name, Line: d.line,
					Message: fmt.Sprintf("this was not compared, since %s:%d replaces it; compare one environment at a time, or pass --exclude", w.batch.file, w.line),
				}})
			}
		}
	}
	return all
}

// entriesOf returns the files and folders beside a kustomization from which it takes objects.
func entriesOf(kustomization *yaml.Node) []string {
	entries := []string{}
	for _, key := range [...]string{"resources", "bases", "components"} {
		for _, path := range elements(kustomization, key) {
			first, _, _ := strings.Cut(filepath.ToSlash(filepath.Clean(path.Value)), "/")
			entries = append(entries, first)
		}
	}
	return entries
}

// unlisted returns the files and folders that were read, though the kustomization beside them leaves them out.
func (st *state) unlisted() (all []foreign.Aside) {
	names, kustomizations := slices.Sorted(maps.Keys(st.files)), map[string]string{}
	for _, name := range names {
		if st.files[name].entries != nil && isKustomizationFile(name) {
			kustomizations[filepath.Dir(name)] = name
		}
	}
	seen := map[string]bool{}
	for _, name := range names {
		file := st.files[name]
		if !file.found || !slices.ContainsFunc(file.definitions, func(d definition) bool { return d.mayRoute() }) &&
			!slices.ContainsFunc(file.foreign, func(o foreign.Object) bool { return o.Role != foreign.Other && o.Role != foreign.Unopened }) {
			continue
		}
		for path := filepath.Clean(name); path != filepath.Dir(path) && !seen[path]; path = filepath.Dir(path) {
			seen[path] = true
			folder, entry := filepath.Dir(path), filepath.Base(path)
			if k := kustomizations[folder]; k != "" && !slices.Contains(st.files[k].entries, entry) {
				all = append(all, foreign.Aside{Key: entry, Finding: source.Finding{File: k,
					Message: fmt.Sprintf("this does not list %s, which was read all the same; compare kustomize:%s instead", entry, folder)}})
			}
		}
	}
	return all
}
