package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The newest versions of these modules need a newer Go than ours, so the recipe
// must leave the choice to our go.mod.
const usesKubernetes = `package main

import (
	_ "k8s.io/api/networking/v1"
	_ "k8s.io/client-go/rest"
)
`

func TestTheRecipeOfTheReadme(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	here := shell{t: t, dir: "."}
	clone := here.run("git", "rev-parse", "--show-toplevel")
	readme, err := os.ReadFile(filepath.Join(clone, "README.md"))
	require.NoError(t, err)
	recipe := regexp.MustCompile("```sh\n([^`]*PATH/TO/CLONE[^`]*)```").FindSubmatch(readme)
	require.NotNil(t, recipe, "the README has no recipe")

	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kubernetes.go"), []byte(usesKubernetes), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "shop.yaml"), []byte(manifests), 0o600))
	user := shell{t, dir, []string{"GOFLAGS=" + here.run("go", "env", "GOFLAGS") + raceFlag(), "GOSUMDB=off", "GOWORK=off", "GOTOOLCHAIN=local", "CLONE=" + clone}}
	user.run("go", "mod", "init", "example.com/user")
	user.run("sh", "-ec", strings.ReplaceAll(string(recipe[1]), "PATH/TO/CLONE", `"$CLONE"`))
	assert.Equal(t, "[basket] <nil>", user.run("go", "run", ".", "shop.yaml", "shop.test", "/cart/42"))
	assert.Equal(t, shell{t: t, dir: clone}.run("go", "list", "-m", "k8s.io/api"), user.run("go", "list", "-m", "k8s.io/api"))
}
