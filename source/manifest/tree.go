package manifest

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/routefeed/routefeed/internal/yamlfile"
)

// A tree is the machine's files or an fs.FS. It is comparable.
type tree interface {
	open(name string) (fs.File, error)
	stat(name string) (fs.FileInfo, error)
	readDir(name string) ([]fs.DirEntry, error)
	join(folder, name string) string
	// resolve returns the name that all links to a file lead to.
	resolve(name string) string
}

func readFile(t tree, name string) ([]byte, error) {
	f, err := t.open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return yamlfile.ReadAll(name, f)
}

type disk struct{}

func (disk) open(name string) (fs.File, error)          { return os.Open(name) }
func (disk) stat(name string) (fs.FileInfo, error)      { return os.Stat(name) }
func (disk) readDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }
func (disk) join(folder, name string) string            { return filepath.Join(folder, name) }

func (disk) resolve(name string) string {
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	return name
}

type virtual struct{ fsys fs.FS }

func (v *virtual) open(name string) (fs.File, error)          { return v.fsys.Open(name) }
func (v *virtual) stat(name string) (fs.FileInfo, error)      { return fs.Stat(v.fsys, name) }
func (v *virtual) readDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(v.fsys, name) }
func (v *virtual) join(folder, name string) string            { return path.Join(folder, name) }

func (v *virtual) resolve(name string) string {
	links := 40 // as many as Linux follows
	var resolve func(name string) string
	resolve = func(name string) string {
		if name == "." || !fs.ValidPath(name) {
			return name
		}
		folder := resolve(path.Dir(name))
		name = path.Join(folder, path.Base(name))
		target, err := fs.ReadLink(v.fsys, name)
		if err != nil || links == 0 {
			return name
		}
		if links--; path.IsAbs(target) {
			return target
		}
		return resolve(path.Join(folder, target))
	}
	return resolve(name)
}
