package attach

import "github.com/routefeed/routefeed/source"

// ProgrammingFact is set on a Gateway by a resolver of the program that
// implements it, for a status reporter. It holds for the Gateway's ListenerSets too.
var ProgrammingFact = source.NewAttachment[Programming]("programming")

// Programming is what only a Gateway's implementation knows about it.
type Programming struct {
	// Addresses are the IP addresses or DNS names that the Gateway is reached at.
	Addresses []string `json:"addresses,omitempty"`
	// Reason, if set, is why the Gateway is not programmed, such as
	// "AddressNotUsable". Message explains it.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}
