package command_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMatchAgreesWithGroupOrder(t *testing.T) {
	args := []string{"match", "-f", "../../groups", "http://shop.example.com/api/orders"}
	plain := invoke(t, args...)
	require.Zero(t, plain.code, plain.stderr)
	assert.Contains(t, plain.stdout, "operations/maintenance", "an ALB's groups hold without a config too")
	assert.Contains(t, plain.stdout, "group store")

	grouped := invoke(t, append(args, "--config", "../../configs/groups.yaml")...)
	require.Zero(t, grouped.code, grouped.stderr)
	assert.Contains(t, grouped.stdout, "operations/maintenance")
	assert.Contains(t, grouped.stdout, "group store")
	assert.NotContains(t, grouped.stdout, "shop/api")
}
