// Package extending holds, in its tests, the code of docs/extending.md.
package extending
