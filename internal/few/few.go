// Package few shortens a list for a message: "a, b and 3 more".
package few

import (
	"fmt"
	"strings"
)

// List names the first n values as fmt prints them, and counts the rest.
func List[T any](n int, values []T) string {
	return ListFunc(n, values, func(v T) string { return fmt.Sprint(v) })
}

// ListFunc is [List] with the words that name gives a value.
func ListFunc[T any](n int, values []T, name func(T) string) string {
	parts := Parts(n, values, name)
	if len(parts) > n {
		return strings.Join(parts[:n], ", ") + " " + parts[n]
	}
	return strings.Join(parts, ", ")
}

// Parts returns the names of the first n values, and then the count of any others.
func Parts[T any](n int, values []T, name func(T) string) (parts []string) {
	for i, v := range values {
		if i == n {
			return append(parts, fmt.Sprintf("and %d more", len(values)-n))
		}
		parts = append(parts, name(v))
	}
	return parts
}
