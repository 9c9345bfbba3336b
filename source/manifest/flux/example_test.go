package flux_test

import (
	"fmt"

	"github.com/routefeed/routefeed/source/manifest/flux"
)

func ExampleSubstitute() {
	edit := flux.Substitute(map[string]string{"DOMAIN": "example.com"})
	fmt.Printf("%s", edit([]byte(`host: ${APP:=shop}.${DOMAIN}
kept: [${UNSET}, $${DOMAIN}, /${1}, $host]
---
labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}
host: ${DOMAIN}
`)))
	// Output:
	// host: shop.example.com
	// kept: [${UNSET}, ${DOMAIN}, /${1}, $host]
	// ---
	// labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}
	// host: ${DOMAIN}
}
