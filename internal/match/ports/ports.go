// Package ports says which listeners cannot share a port.
package ports

import "github.com/routefeed/routefeed/source"

// Rivals lists what cannot share a port with each protocol. One that has no
// hostname to tell its listeners apart is its own rival.
var Rivals = map[source.Protocol][]source.Protocol{
	source.HTTP:        {source.HTTPS, source.ProtocolTLS, source.ProtocolTCP},
	source.HTTPS:       {source.HTTP, source.ProtocolTCP},
	source.ProtocolTLS: {source.HTTP, source.ProtocolTCP},
	source.ProtocolTCP: {source.HTTP, source.HTTPS, source.ProtocolTLS, source.ProtocolTCP},
	source.ProtocolUDP: {source.ProtocolUDP},
}
