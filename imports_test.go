package routefeed_test

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/routefeed/routefeed"

// resolversOfSinks has the resolvers that a sink brings, and those whose facts it reports.
var resolversOfSinks = map[string][]string{
	"sink/apisix":          {"upstream"}, // only for the kind that it must see complete
	"sink/gateway":         {"attach", "backendtls"},
	"sink/gateway/service": {"attach"},
	"sink/haproxy":         {"attach", "backendtls", "keypairs", "upstream"},
	"sink/inspect":         {"attach", "dialect"},
	"sink/policystatus":    {"upstream"},
	"sink/proxy":           {"backendtls", "secrets", "upstream"},
	"sink/render":          {"dialect"},
	"sink/status":          {"attach", "policies"},
	"sink/valkey":          {"backendtls", "upstream"},
}

// list returns the Deps or the Imports of each package, by its path in the module.
func list(t *testing.T, field string, flags ...string) map[string][]string {
	if testing.Short() {
		t.Skip("listing all packages takes seconds")
	}
	out, err := exec.Command("go", slices.Concat([]string{"list", "-f", "{{.ImportPath}} {{join ." + field + " \" \"}}"}, flags, []string{"./..."})...).Output()
	require.NoError(t, err)
	all := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		all[strings.TrimPrefix(strings.TrimPrefix(fields[0], module), "/")] = fields[1:]
	}
	return all
}

func under(deps []string, prefixes ...string) []string {
	return slices.DeleteFunc(slices.Clone(deps), func(dep string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(dep, prefix) })
	})
}

func TestImportsRunOneWay(t *testing.T) {
	all, direct := list(t, "Deps"), list(t, "Imports")
	assert.Equal(t, []string{module + "/sink/handler"}, under(all[""], module+"/sink/"), "the root knows the contracts, and no sink")
	assert.Empty(t, under(all["source"], module+"/sink", module+"/resolve"))
	assert.Empty(t, under(all["sink"], module+"/resolve"))
	assert.Empty(t, under(all["resolve"], module+"/sink"))
	for pkg, deps := range all {
		role, _, _ := strings.Cut(pkg, "/")
		isKit := strings.HasSuffix(pkg, "test") || pkg == "sink/convert" // these run a feed of their own
		if slices.Contains([]string{"source", "resolve", "sink"}, role) && !isKit {
			assert.NotContains(t, deps, module, "%s is a plugin", pkg)
		}
		if role == "sink" && !isKit {
			for _, dep := range under(direct[pkg], module+"/resolve/") {
				assert.Contains(t, resolversOfSinks[pkg], path.Base(dep), "%s imports a resolver", pkg)
			}
		}
		if role == "resolve" {
			assert.Empty(t, under(deps, "k8s.io/client-go/rest"), "%s does no I/O", pkg)
		}
	}

	for _, pkg := range []string{"", "source/manifest", "sink/memory", "sink/hostcache"} {
		require.NotEmpty(t, all[pkg], pkg)
		assert.Empty(t, under(all[pkg], "k8s.io/client-go", "github.com/prometheus", "github.com/spf13/cobra", "github.com/lmittmann/tint", "github.com/gomodule/redigo"), pkg)
	}
	for _, pkg := range []string{"", "source/manifest", "sink/inspect", "examples/embed"} {
		assert.Empty(t, under(all[pkg], "sigs.k8s.io/kustomize", "github.com/google/cel-go", "github.com/envoyproxy", "github.com/fluxcd"), pkg)
	}
	assert.Empty(t, under(all["sink/gateway"], "github.com/prometheus", "go.opentelemetry.io"), "the proxy leaves metrics and traces to observers")
}

func TestOnlyOnePackageLinksControllerRuntime(t *testing.T) {
	var linking []string
	for pkg, deps := range list(t, "Deps") {
		if len(under(deps, "sigs.k8s.io/controller-runtime")) > 0 {
			linking = append(linking, pkg)
		}
	}
	assert.ElementsMatch(t, []string{"source/kube/managed", "examples/operator"}, linking)
}

// Most of the quick loop is linking, and these libraries triple that for a test.
func TestFewTestsLinkAllAPIGroups(t *testing.T) {
	var linking []string
	deps := list(t, "Deps", "-test")
	for pkg := range deps {
		if name, isTest := strings.CutSuffix(pkg, ".test"); isTest && slices.Contains(deps[pkg], "k8s.io/client-go/kubernetes/scheme") {
			linking = append(linking, name)
		}
	}
	assert.ElementsMatch(t, []string{"source/kube/managed", "sink/leader"}, linking, "use the client of testcluster")
}

func TestEmbedLinksOnlyTheAPIGroupsThatItReads(t *testing.T) {
	assert.ElementsMatch(t,
		[]string{"k8s.io/api/core/v1", "k8s.io/api/discovery/v1", "k8s.io/api/networking/v1", "sigs.k8s.io/gateway-api/apis/v1"},
		under(list(t, "Deps")["examples/embed"], "k8s.io/api/", "sigs.k8s.io/gateway-api/"))
}

func TestTheCommandLinksNoSchemeOfAllAPIGroups(t *testing.T) {
	assert.Empty(t, under(list(t, "Deps")["examples/routefeed"], "k8s.io/client-go/kubernetes"), "it takes 16 MB of the proxy's binary")
}
