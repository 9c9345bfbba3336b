package policy

import "github.com/routefeed/routefeed/source"

// OnStreams reports whether routefeed applies a filter to TLS, TCP and UDP. Any
// other guard refuses every connection.
func OnStreams(f *source.Filter) bool { return f.Policy != nil && f.Policy.Type == AddressList.Name }
