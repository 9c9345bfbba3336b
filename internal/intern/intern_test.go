package intern

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTableSharesValuesAndStaysBounded(t *testing.T) {
	var table Table[int, *int]
	build := func(key int) *int { return &key }
	first := table.Get(7, build)
	assert.Same(t, first, table.Get(7, build))
	for key := range 3 * limit {
		assert.Equal(t, key, *table.Get(key, build))
	}
	assert.LessOrEqual(t, len(table.values), limit)
}
