package testcluster

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// A Channel is a set of Gateway API CRDs.
type Channel string

// The release channels of the Gateway API, and none.
const (
	Standard     Channel = "standard"
	Experimental Channel = "experimental"
	NoCRDs       Channel = ""
)

var gatewayModule = sync.OnceValues(func() (string, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api").Output()
	if err != nil {
		return "", fmt.Errorf("find the Gateway API module: %w", err)
	}
	return strings.TrimSpace(string(dir)), nil
})

// InstallCRDs installs the Gateway API CRDs with the given plurals, or else all
// of the channel, and waits until they are served.
func (c *Cluster) InstallCRDs(t testing.TB, channel Channel, plurals ...string) {
	t.Helper()
	require.NoError(t, c.installCRDs(channel, plurals...))
}

func (c *Cluster) installCRDs(channel Channel, plurals ...string) error {
	if channel == NoCRDs {
		return nil
	}
	module, err := gatewayModule()
	if err != nil {
		return err
	}
	dir := filepath.Join(module, "config", "crd", string(channel))
	var paths []string
	for _, plural := range plurals {
		paths = append(paths, filepath.Join(dir, gatewayv1.GroupName+"_"+plural+".yaml"))
	}
	if paths == nil {
		paths = []string{dir}
	}
	_, err = envtest.InstallCRDs(c.unlimited(), envtest.CRDInstallOptions{Paths: paths, ErrorIfPathMissing: true, MaxTime: patience})
	return err
}

// RemoveCRD deletes a CRD such as "httproutes.gateway.networking.k8s.io" with
// its objects, and waits until it is gone.
func (c *Cluster) RemoveCRD(t testing.TB, name string) {
	t.Helper()
	crd := &apiextensionsv1.CustomResourceDefinition{}
	crd.Name = name
	require.NoError(t, c.Client.Delete(context.Background(), crd))
	require.NoError(t, await(func() error {
		if err := c.Client.Get(context.Background(), client.ObjectKeyFromObject(crd), crd); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("the CRD %s still exists", name)
	}))
}
