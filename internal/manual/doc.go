// Package manual holds the README and the docs to the code. It has only tests.
//
//   - The lists of commands and findings, and the regions of a plugin's page between
//     "<!-- generated: config NAME -->" or "<!-- generated: rights NAME -->" and
//     "<!-- end -->", are what the code gives today.
//   - A console block runs in a copy of the repository's examples, and prints what it
//     shows. It may use routefeed, with quotes and "> FILE", and cd, cat and "echo $?".
//   - A Go block quotes code that a test runs: a test under examples/, an Example with
//     its output, or a program that has tests or that an sh block starts.
//   - In both, "..." stands for what is left out.
//   - Each config loads, with a kube source if it shows none, and each link leads somewhere.
//
// The sh blocks need servers, so internal/lab/e2e/manual runs them.
//
// With -update, as in "make docs", the tests write the tables and the output of
// console blocks anew.
package manual
