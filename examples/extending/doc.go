// Package extending holds, in its tests, the code of docs/guides/extend.md.
package extending
