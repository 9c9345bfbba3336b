// Package manifest is a source that reads Kubernetes objects from YAML and JSON
// files, and delivers them as an API server would have: in current versions and
// with the defaults of built-in kinds.
// docs/plugins/manifest.md has the rules.
package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
)

// The codes of findings that only files give rise to.
const (
	CodeDuplicate source.Code = "duplicate" // the input defines an object more than once
	CodeSkipped   source.Code = "skipped"   // a file or document is no manifest
	CodeSuspect   source.Code = "suspect"   // a value is read as written, but looks like a slip
	CodeUnseen    source.Code = "unseen"    // objects such as HelmReleases may make more routes
	CodeNoRoutes  source.Code = "no-routes" // the input holds no route
)

// A Source delivers the objects in a set of files. A file that cannot be read or
// parsed fails the start, unless it lies in a folder and shows no sign of a kind
// that is read. So does an encrypted route or policy. Any other fault is a finding
// and harms no other object.
type Source struct {
	roots            []root
	namespaces       []string
	selector         string
	defaultNamespace string
	partial, watch   bool
	progress         func(Progress)
	exclude          func(path string) bool
	edit             func(text []byte) []byte
	check            Check
	unread           bool
	timing           timing
}

// New returns a source that reads what [WithPaths], [WithFS] and [WithReader] name. It
// opens nothing until it runs.
func New(opts ...Option) *Source {
	s := &Source{timing: standardTiming}
	for _, opt := range opts {
		opt(s)
	}
	// A file that is reached in two ways gets the same name in any order.
	slices.SortStableFunc(s.roots, func(a, b root) int { return strings.Compare(a.name, b.name) })
	return s
}

// Run implements [source.Source]. Without [WithWatch] it returns once all is sent.
func (s *Source) Run(ctx context.Context, stream *source.Stream) error {
	if len(s.roots) == 0 {
		return errors.New("no manifests to read: name a file, a folder or a reader")
	}
	selector, err := labels.Parse(s.selector)
	if err != nil {
		return fmt.Errorf("label selector %q: %w", s.selector, err)
	}
	st := &state{Source: s, stream: stream, reader: newReader(s, selector, stream.Watches), logger: stream.Logger}
	if st.logger == nil {
		st.logger = slog.New(slog.DiscardHandler)
	}
	found := s.list()
	if err := st.load(ctx, found); err != nil || !s.watch {
		return err
	}
	return st.follow(ctx, found)
}

// An Option configures a [Source]. Those that name input or namespaces add up.
type Option func(*Source)

// WithPaths reads files and folders. Of a folder it reads the .yaml, .yml and .json
// files, in any letter case and at any depth, except below names that start
// with a dot. Links are followed, and no file is read twice.
func WithPaths(paths ...string) Option {
	return func(s *Source) {
		for _, name := range paths {
			if name != "" {
				name = filepath.Clean(name)
			}
			s.roots = append(s.roots, root{name: name, tree: disk{}, once: sync.OnceValues(func() ([]byte, error) {
				return readFile(disk{}, name)
			})})
		}
	}
}

// WithFS reads files and folders of fsys as [WithPaths] does, or all of it if there are
// no paths.
func WithFS(fsys fs.FS, paths ...string) Option {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	return func(s *Source) {
		tree := &virtual{fsys}
		for _, name := range paths {
			s.roots = append(s.roots, root{name: path.Clean(name), tree: tree})
		}
	}
}

// WithReader reads r to its end, once, as a file of the given name. If the run ends
// first, a Read that is in progress stays blocked until r yields or is closed.
func WithReader(name string, r io.Reader) Option {
	once := sync.OnceValues(func() ([]byte, error) { return yamlfile.ReadAll(name, r) })
	return func(s *Source) { s.roots = append(s.roots, root{name: name, once: once}) }
}

// WithNamespaces delivers only the routes in these namespaces, where "" stands for
// all. It does not narrow what they refer to.
func WithNamespaces(names ...string) Option {
	return func(s *Source) { s.namespaces = append(s.namespaces, names...) }
}

// WithSelector delivers only the routes whose labels match a selector such as
// "app=shop,tier!=test". It does not narrow what they refer to.
func WithSelector(selector string) Option { return func(s *Source) { s.selector = selector } }

// WithDefaultNamespace sets the namespace of objects that name none. Without it,
// or if name is empty, that is "default".
func WithDefaultNamespace(name string) Option { return func(s *Source) { s.defaultNamespace = name } }

// WithPartial says that the files are only a part of a cluster: if they hold no
// object of some kind at all, references to that kind are assumed to be good.
// A ReferenceGrant is never assumed. Do not use it for a feed that serves traffic.
func WithPartial() Option { return func(s *Source) { s.partial = true } }

// WithWatch keeps following the files after the first load. An update with a new
// fault leaves the last good objects in use, with a finding until it is mended.
func WithWatch() Option { return func(s *Source) { s.watch = true } }

// WithExclude leaves out the files and folders, below those that were named, for
// whose paths exclude is true.
func WithExclude(exclude func(path string) bool) Option {
	return func(s *Source) { s.exclude = exclude }
}

// WithEdit passes the text of each file through edit before it is parsed, as to
// fill in variables. Edit must not change the slice, and should keep the lines.
func WithEdit(edit func(text []byte) []byte) Option { return func(s *Source) { s.edit = edit } }

// WithUnread also describes the objects that bear on requests and that no plugin
// reads, so that a comparison of two inputs can tell whether they differ.
func WithUnread() Option { return func(s *Source) { s.unread = true } }

// A Check returns further findings on an object of a kind, given a function that
// returns it as kubectl would send it. It must be safe for concurrent use.
type Check func(kind source.Kind, version string, content func() map[string]any) []source.Finding

// WithCheck adds the findings of check to each selected object. They do not keep
// it from being delivered.
func WithCheck(check Check) Option { return func(s *Source) { s.check = check } }

// WithProgress calls report as the first load advances, never concurrently. It
// should return quickly.
func WithProgress(report func(Progress)) Option { return func(s *Source) { s.progress = report } }

// A Progress says how far the first load has come.
type Progress struct {
	// Objects counts those of the watched kinds.
	Objects int
	// Done and Total are in bytes. Total grows when a stream has been read,
	// and the two are equal at the end.
	Done, Total int64
}
