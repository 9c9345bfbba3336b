package feedtest

import (
	"encoding/json"
	"iter"
	"slices"

	"github.com/routefeed/routefeed/sink/memory"
)

// Dump returns a table's routes, entries and backends as sorted lines of JSON,
// to compare it with another.
func Dump(table *memory.Table) []string {
	return slices.Concat(SortedJSON(table.Routes()), SortedJSON(table.Entries()), SortedJSON(table.Backends()))
}

// SortedJSON returns a line for each value. It panics if one has no JSON form.
func SortedJSON[T any](values iter.Seq[T]) (lines []string) {
	for value := range values {
		line, err := json.Marshal(value)
		if err != nil {
			panic(err)
		}
		lines = append(lines, string(line))
	}
	slices.Sort(lines)
	return lines
}
