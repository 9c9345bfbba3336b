package kubewrite

import (
	"slices"

	"github.com/routefeed/routefeed/source"
)

// A Stamp stands for the settings by which a feed selects objects. It is empty
// for a feed that selects them all.
type Stamp string

// StampOf returns the stamp of a scope. A mark in the cluster has no use for the
// server's name, nor for namespaces: outside those the writer does nothing.
func StampOf(scope source.Scope) Stamp {
	scope.Input = ""
	return Stamp(scope.Without(source.LimitNamespaces).Digest())
}

// maxStamps is more than the deployments that anyone runs side by side.
const maxStamps = 4

// AddTo returns the stamps of a mark once this feed has selected its object. It
// keeps the others, so that two feeds which select one object come to rest.
func (s Stamp) AddTo(stamps []Stamp) []Stamp {
	if s.MayRemove(stamps) {
		return stamps
	}
	return append(slices.Clone(stamps[max(len(stamps)+1-maxStamps, 0):]), s)
}

// MayRemove reports whether this feed may remove what bears the stamps, when its
// object is not selected: then the object has changed, and not the settings.
func (s Stamp) MayRemove(stamps []Stamp) bool { return s == "" || slices.Contains(stamps, s) }
