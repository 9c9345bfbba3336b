package kubewrite_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
)

func TestTheEmptyNamespaceStandsForAll(t *testing.T) {
	all := kubewrite.Scope{Namespaces: []string{"shop", ""}}
	assert.True(t, all.HasNamespace("blog"))
	assert.Equal(t, kubewrite.Scope{}.AllowEvents(), all.AllowEvents())
	assert.False(t, kubewrite.Scope{Namespaces: []string{"shop"}}.HasNamespace("blog"))
}
