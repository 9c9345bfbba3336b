package schema

import (
	"maps"
	"strings"
	"sync"

	// The Gateway API's own module has its definitions only as files, which another
	// module cannot embed. This package has nothing but a copy of them.
	definitions "github.com/envoyproxy/gateway"

	"github.com/routefeed/routefeed/source"
)

// GatewayAPI returns a checker for the kinds of the Gateway API, by its experimental
// channel, which has all fields of the standard one.
func GatewayAPI() *Checker { return &Checker{byKind: gatewayKinds()} }

// gatewayKinds lets all checkers share what has been compiled.
var gatewayKinds = sync.OnceValue(func() definitionsByKind {
	all := splitDefinitions(definitions.GatewayCRDs)
	maps.DeleteFunc(all, func(kind source.Kind, _ func(string) (*rules, error)) bool {
		return !strings.HasPrefix(kind.Group, "gateway.networking.")
	})
	return all
})
