package source_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/source"
)

func TestAScopeIncludesThoseThatSeeLess(t *testing.T) {
	all := source.Scope{Input: "east.test"}
	two := all.With(source.LimitNamespaces, "b", "a")
	one := all.With(source.LimitNamespaces, "a")
	assert.True(t, all.Includes(two) && two.Includes(one) && one.Includes(one.With(source.LimitSelector, "a=b")))
	assert.False(t, one.Includes(two) || two.Includes(all) || all.Includes(source.Scope{Input: "west.test"}))
	assert.Equal(t, all, all.With(source.LimitSelector, "").With(source.LimitClasses))
}

// Marks hold digests, so these values must never change.
func TestTheDigestOfAScopeIsFrozen(t *testing.T) {
	scope := source.Scope{Input: "east.test", Kinds: []source.Kind{{Kind: "Service"}}}.With(source.LimitNamespaces, "b", "a").With(source.LimitSelector, "team=a")
	assert.Equal(t, "4d3f11aadcfa", scope.Digest())
	assert.Empty(t, source.Scope{}.Digest())
}
