package testcluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const crdKind = "CustomResourceDefinition"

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
	require.NoError(t, c.installChannel(channel, plurals...))
}

func (c *Cluster) installChannel(channel Channel, plurals ...string) error {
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
		paths = append(paths, filepath.Join(dir, "gateway.networking.k8s.io_"+plural+".yaml"))
	}
	if paths == nil {
		paths, _ = filepath.Glob(filepath.Join(dir, "gateway.*.yaml")) // the pattern is valid
	}
	return c.InstallFiles(paths...)
}

// InstallFiles installs the CRDs in files and folders, and waits until they are served.
func (c *Cluster) InstallFiles(paths ...string) error {
	for _, path := range paths {
		if files, _ := filepath.Glob(filepath.Join(path, "*.yaml")); files != nil {
			if err := c.InstallFiles(files...); err != nil {
				return err
			}
			continue
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		objects, err := decode(string(text), "")
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if err := c.apply(slices.DeleteFunc(objects, func(obj *unstructured.Unstructured) bool { return obj.GetKind() != crdKind })); err != nil {
			return err
		}
	}
	return nil
}

// discovered fails unless discovery shows each served version of a CRD.
func (c *Cluster) discovered(crd *unstructured.Unstructured) error {
	ctx := context.Background()
	var all metav1.APIGroupList
	if err := answer(c.Client.rest.Get().AbsPath("/apis").Do(ctx), &all); err != nil {
		return err
	}
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	versions, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	for _, v := range versions.([]any) {
		if v := v.(map[string]any); v["served"] == true {
			version := schema.GroupVersion{Group: group, Version: v["name"].(string)}
			if !slices.Contains(metav1.ExtractGroupVersions(&all), version.String()) {
				return fmt.Errorf("the server does not list %s", version)
			}
			if _, err := c.Client.discover(ctx, version.WithKind(kind)); err != nil {
				return err
			}
		}
	}
	return nil
}

// RemoveCRD deletes a CRD such as "httproutes.gateway.networking.k8s.io" with
// its objects, and waits until it is gone.
func (c *Cluster) RemoveCRD(t testing.TB, name string) {
	t.Helper()
	crd := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apiextensions.k8s.io/v1", "kind": crdKind}}
	crd.SetName(name)
	require.NoError(t, c.Client.Delete(context.Background(), crd))
	require.NoError(t, await(func() error {
		if err := c.Client.Get(context.Background(), "", name, crd); !apierrors.IsNotFound(err) {
			return cmp.Or(err, fmt.Errorf("the CRD %s still exists", name))
		}
		return nil
	}))
}
