package command

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed/source/manifest"
	"github.com/routefeed/routefeed/source/manifest/flux"
	"github.com/routefeed/routefeed/source/manifest/kustomize"
)

// kustomizePrefix starts a path that names a folder to render.
const kustomizePrefix = "kustomize:"

// repositoryFlags say how to read files as a repository has them.
type repositoryFlags struct{ vars, exclude []string }

func (in *input) addRepositoryFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.FuncP("kustomize", "k", "read what this kustomization renders, without network or plugins (`DIR`, repeatable)", func(folder string) error {
		if folder == "" {
			return errors.New("the path is empty")
		}
		in.files = append(in.files, kustomizePrefix+folder)
		return nil
	})
	flags.StringArrayVar(&in.vars, "var", nil, "fill in Flux's ${NAME} in the files (`NAME=VALUE`, repeatable)")
	flags.StringArrayVar(&in.exclude, "exclude", nil, "leave out the files and folders whose paths end like this, as in 'tests/**' (`GLOB`, repeatable)")
	complete(cmd, "kustomize", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	complete(cmd, "var", cobra.NoFileCompletions)
}

var variable = regexp.MustCompile(`^[A-Za-z_]\w*=.*$`)

func (f *repositoryFlags) validate(files []string, m mode) error {
	for _, v := range f.vars {
		if !variable.MatchString(v) {
			return fmt.Errorf("--var: %q is not NAME=VALUE on one line", v)
		}
	}
	for _, glob := range f.exclude {
		if glob == "" || !doublestar.ValidatePattern(glob) {
			return fmt.Errorf("--exclude: %q is no pattern", glob)
		}
	}
	switch {
	case len(files) == 0 && len(f.vars)+len(f.exclude) > 0:
		return errors.New("--var and --exclude apply to files: pass -f or -k")
	case m == follow && slices.ContainsFunc(files, isOverlay):
		return errors.New("a kustomization cannot be watched: write the output of `kustomize build` to a file, and pass that to -f")
	}
	return nil
}

func (f *repositoryFlags) sourceOptions(files []string) (options []manifest.Option) {
	if len(f.vars) > 0 {
		values := map[string]string{}
		for _, v := range f.vars {
			name, value, _ := strings.Cut(v, "=")
			values[name] = value
		}
		options = append(options, manifest.WithEdit(flux.Substitute(values)))
	}
	if len(f.exclude) > 0 {
		var named []string
		for _, value := range files {
			named = append(named, splitPaths(value)...)
		}
		options = append(options, manifest.WithExclude(func(path string) bool {
			return slices.ContainsFunc(f.exclude, func(glob string) bool { return excludes(glob, path, named) })
		}))
	}
	return options
}

// excludes reports whether a path ends like the glob. If a named folder does so itself,
// as a clone in ~/tests does for tests/**, only what is below it counts.
func excludes(glob, path string, named []string) bool {
	glob = "**/" + strings.TrimPrefix(filepath.ToSlash(filepath.Clean(glob)), "/")
	matches := func(path string) bool { return doublestar.MatchUnvalidated(glob, filepath.ToSlash(path)) }
	for _, folder := range named {
		if below, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(below) && matches(filepath.Clean(folder)) {
			return matches(below)
		}
	}
	return matches(path)
}

func isOverlay(path string) bool { return strings.HasPrefix(path, kustomizePrefix) && !exists(path) }

// overlay reads a path with the prefix. Lines in findings are those of what is rendered.
func overlay(path string) manifest.Option {
	return manifest.WithReader(path, lazyReader(sync.OnceValues(func() (io.Reader, error) {
		text, err := kustomize.Render(strings.TrimPrefix(path, kustomizePrefix))
		return bytes.NewReader(text), err
	})))
}

// A lazyReader does its work when the feed starts, where that can be interrupted.
type lazyReader func() (io.Reader, error)

func (open lazyReader) Read(p []byte) (int, error) {
	r, err := open()
	if err != nil {
		return 0, err
	}
	return r.Read(p)
}
