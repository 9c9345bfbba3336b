// Package lab is the root of a module for what needs heavy dependencies or a
// special machine: the conformance suite, benchmarks beside peers, and tests
// with a browser or a network namespace. Users of routefeed never download it.
package lab
