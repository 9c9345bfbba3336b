// Package kubeconfig finds a cluster as kubectl does. It is apart from package
// kube so that a program with its own rest.Config does not link it.
package kubeconfig

import (
	"errors"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Load returns the config of a context, or if that is empty, of the current one.
//
// It reads the file at path. If path is empty, it merges the files in
// $KUBECONFIG, or else reads ~/.kube/config; if those name no cluster and no
// context is asked for, it uses the service account of the Pod that it runs in.
func Load(path, context string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	rules.MigrationRules = nil // loading must not write files
	rules.WarnIfAllMissing = false
	files, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("load kubeconfig: %w", err)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*files, context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		if path == "" && context == "" {
			if config, err = rest.InClusterConfig(); !errors.Is(err, rest.ErrNotInCluster) {
				return config, err
			}
		}
		return nil, fmt.Errorf("no cluster is configured in %q: name a kubeconfig, or a context in it", rules.GetLoadingPrecedence())
	}
	if err != nil {
		return nil, fmt.Errorf("load kubeconfig: %w", err)
	}
	return config, nil
}
