package field

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func newRoot() *Path { return &Path{text: "spec", tree: new(tree)} }

func TestPathsAreShared(t *testing.T) {
	root := newRoot()
	build := func() *Path { return root.Child("rules").Index(3).Child("matches").Index(1) }
	var paths [8]*Path
	var wg sync.WaitGroup
	for i := range paths {
		wg.Go(func() { paths[i] = build() })
	}
	wg.Wait()
	assert.Equal(t, "spec.rules[3].matches[1]", paths[0].String())
	for _, p := range paths {
		assert.Same(t, paths[0], p)
	}
	assert.Zero(t, testing.AllocsPerRun(10, func() { build() }))
}

func TestSharingIsBounded(t *testing.T) {
	root := newRoot()
	for i := range 2 * maxSharedIndex {
		for j := range 2 * maxSharedIndex {
			if got, want := root.Index(i).Child("paths").Index(j).String(), fmt.Sprintf("spec[%d].paths[%d]", i, j); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
	assert.InDelta(t, maxSharedPaths, root.tree.size.Load(), maxSharedIndex)
}
