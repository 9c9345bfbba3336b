package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
)

// A root is one input that the user named.
type root struct {
	name string
	tree tree // nil for a reader
	// once reads a reader or a pipe, which yields its text only one time.
	once func() ([]byte, error)
}

// A listing is what the roots hold at one moment.
type listing struct {
	files    []file
	findings []source.Finding
	// unknown has the roots, folders and files that could not be looked into.
	unknown map[string]error
	// folders are those on disk in which a change may matter.
	folders map[string]bool

	exclude func(path string) bool
	partial bool
	seen    map[place]bool
	names   map[string]bool
	// patches are the files that a kustomization lays over objects. They look like objects, but are none.
	patches map[place]bool
}

// A place is a file or folder, by whichever link it was reached.
type place struct {
	tree tree
	path string
}

// A file is one text to read.
type file struct {
	name  string // for messages; no other file of the listing has it
	path  string // in its tree
	stamp stamp
	once  func() ([]byte, error)
	// found is true for a file that was not named, but lies in a folder.
	found bool
}

// A stamp changes when a file does, as far as that shows without reading it.
type stamp struct {
	place
	size, modified int64
	mode           fs.FileMode
}

func stampOf(at place, info fs.FileInfo) stamp {
	return stamp{at, info.Size(), info.ModTime().UnixNano(), info.Mode()}
}

func (s *Source) list() *listing {
	l := &listing{exclude: s.exclude, partial: s.partial, unknown: map[string]error{}, folders: map[string]bool{}, seen: map[place]bool{}, names: map[string]bool{}, patches: map[place]bool{}}
	for _, r := range s.roots {
		if r.tree == nil {
			l.add(file{path: r.name, once: r.once})
			continue
		}
		l.noteLinks(r.tree, r.name)
		switch info, err := r.tree.stat(r.name); {
		case err != nil:
			l.unknown[r.name] = err
		case !info.IsDir() && !info.Mode().IsRegular() && r.once != nil:
			l.add(file{path: r.name, once: r.once})
		default:
			l.visit(r.name, place{r.tree, r.tree.resolve(r.name)}, info)
		}
	}
	named := map[place]bool{}
	for _, r := range s.roots {
		if r.tree != nil {
			named[place{r.tree, r.tree.resolve(r.name)}] = true
		}
	}
	for i := range l.files {
		f := &l.files[i]
		f.found = f.once == nil && !named[f.stamp.place]
	}
	l.files = slices.DeleteFunc(l.files, func(f file) bool { return f.found && l.patches[f.stamp.place] })
	return l
}

func (l *listing) add(f file) {
	f.name = f.path
	for n := 2; l.names[f.name]; n++ {
		f.name = fmt.Sprintf("%s (%d)", f.path, n)
	}
	l.names[f.name] = true
	l.files = append(l.files, f)
}

func (l *listing) visit(name string, at place, info fs.FileInfo) {
	if l.seen[at] {
		return
	}
	l.seen[at] = true
	if !info.IsDir() {
		l.noteFolder(at.tree, filepath.Dir(at.path))
		l.add(file{path: name, stamp: stampOf(at, info)})
		return
	}
	l.noteFolder(at.tree, at.path)
	entries, err := at.tree.readDir(name)
	if err != nil {
		l.unknown[name] = err
		return
	}
	chart := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "Chart.yaml" })
	for _, entry := range entries {
		// Chart.yaml itself gets the hint that speaks for the templates.
		if !strings.HasPrefix(entry.Name(), ".") && (!chart || entry.Name() != "templates") {
			l.visitEntry(name, at, entry)
		}
	}
}

func (l *listing) visitEntry(folder string, in place, entry fs.DirEntry) {
	wanted, link := hasManifestExtension(entry.Name()), entry.Type()&fs.ModeSymlink != 0
	if !wanted && !link && !entry.IsDir() {
		return
	}
	name, at := in.tree.join(folder, entry.Name()), place{in.tree, in.tree.join(in.path, entry.Name())}
	if l.exclude != nil && l.exclude(name) {
		return
	}
	if isKustomizationFile(name) {
		for _, patch := range patchesOf(in.tree, name) {
			l.patches[place{in.tree, in.tree.resolve(in.tree.join(folder, patch))}] = true
		}
	}
	if link {
		at.path = in.tree.resolve(name)
	}
	switch info, err := in.tree.stat(name); {
	case err == nil:
		if info.IsDir() || wanted && info.Mode().IsRegular() {
			l.visit(name, at, info)
		}
	case link && !wanted:
	case !errors.Is(err, fs.ErrNotExist), link && !l.partial && routingName.MatchString(entry.Name()) && !namesSecrets(name):
		l.unknown[name] = err
	case link:
		l.findings = append(l.findings, source.Finding{Code: CodeSkipped, Severity: source.Warning, File: name,
			Message: "the link leads nowhere; remove it or restore its target"})
	}
}

func (l *listing) noteFolder(t tree, path string) {
	if t == (disk{}) {
		l.folders[path] = true
	}
}

// noteLinks notes the folders in which a root, or a link on the way to it, could
// be replaced.
func (l *listing) noteLinks(t tree, name string) {
	if t != (disk{}) {
		return
	}
	for first := true; filepath.Dir(name) != name; name, first = filepath.Dir(name), false {
		parent := t.resolve(filepath.Dir(name))
		if first || t.resolve(name) != filepath.Join(parent, filepath.Base(name)) {
			l.folders[parent] = true
		}
	}
}

// hides reports whether a file may still exist although it is not listed.
func (l *listing) hides(name string) bool {
	for l.unknown[name] == nil && filepath.Dir(name) != name {
		name = filepath.Dir(name)
	}
	return l.unknown[name] != nil
}

func hasManifestExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func (f file) read(ctx context.Context) ([]byte, error) {
	if f.once == nil {
		return readFile(f.stamp.tree, f.path)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = f.once() // the call below gets the same results
	}()
	select {
	case <-done:
		return f.once()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// changed reports whether a file differs from when it was listed.
func (f file) changed() bool {
	if f.once != nil {
		return false
	}
	t := f.stamp.tree
	info, err := t.stat(f.path)
	return err != nil || f.stamp != stampOf(place{t, t.resolve(f.path)}, info)
}

// fileError gives any error the form "file: cause".
func fileError(name string, err error) *yamlfile.Error {
	if syntax, ok := errors.AsType[*yamlfile.Error](err); ok {
		return syntax
	}
	// One that is wrapped may be about another file, such as a kustomization's resource.
	if inPath, ok := errors.AsType[*fs.PathError](err); ok && err.Error() == inPath.Error() {
		err = inPath.Err
	}
	return &yamlfile.Error{File: name, Message: err.Error()}
}
