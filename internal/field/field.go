// Package field builds the paths that locate a part of an object, such as
// "spec.rules[0].matches[1]". Every route holds a few, and most objects have
// the same ones, so a path is built once and then shared.
package field

import (
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
)

// Shared paths are never freed. Beyond these limits they are built on each use.
const (
	maxSharedIndex = 128
	maxSharedPaths = 1 << 14
)

// Spec is the path "spec".
var Spec = &Path{text: "spec", tree: new(tree)}

// A Path locates a field. It is safe for concurrent use.
type Path struct {
	text string
	name string // the last step, unless that is an index
	tree *tree  // nil if the path is not shared
	// next holds a list's elements by index, or a struct's fields in any order.
	// It is replaced, never changed.
	next atomic.Pointer[[]*Path]
}

type tree struct {
	mu   sync.Mutex
	size atomic.Int32
}

// String returns the path as findings spell it.
func (p *Path) String() string { return p.text }

// Child returns the path of a field of the struct at p.
func (p *Path) Child(name string) *Path {
	if child := p.field(name); child != nil {
		return child
	}
	child := &Path{text: p.text + "." + name, name: name}
	if !p.canShare() {
		return child
	}
	p.tree.mu.Lock()
	defer p.tree.mu.Unlock()
	if known := p.field(name); known != nil {
		return known
	}
	p.share(child)
	return child
}

// Index returns the path of an element of the list at p.
func (p *Path) Index(i int) *Path {
	if elements := p.children(); i < len(elements) {
		return elements[i]
	}
	if i >= maxSharedIndex || !p.canShare() {
		return p.element(i)
	}
	p.tree.mu.Lock()
	defer p.tree.mu.Unlock()
	for n := len(p.children()); n <= i; n++ {
		p.share(p.element(n))
	}
	return p.children()[i]
}

func (p *Path) element(i int) *Path { return &Path{text: p.text + "[" + strconv.Itoa(i) + "]"} }

func (p *Path) field(name string) *Path {
	for _, child := range p.children() {
		if child.name == name {
			return child
		}
	}
	return nil
}

func (p *Path) children() []*Path {
	if next := p.next.Load(); next != nil {
		return *next
	}
	return nil
}

func (p *Path) canShare() bool { return p.tree != nil && p.tree.size.Load() < maxSharedPaths }

// share adds a child. The caller holds the tree's lock.
func (p *Path) share(child *Path) {
	child.tree = p.tree
	p.tree.size.Add(1)
	p.next.Store(new(append(slices.Clip(p.children()), child)))
}
