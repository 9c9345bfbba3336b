package command

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/kube/rbac"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
)

func newRBACCommand(a *app) *cobra.Command {
	var file, account, cluster string
	cmd := &cobra.Command{
		Use:   "rbac --config FILE",
		Short: "Print the least RBAC that a config needs",
		Long: `Print the roles and bindings with which a service account can run a config, and
do nothing else. It contacts no cluster and takes no credentials.

A right that is needed only in some namespaces goes into a Role in each. To get
those, list 'namespaces' and 'referenceNamespaces' in the kube source.`,
		Example: `  routefeed rbac --config routefeed.yaml | kubectl apply -f -
  routefeed rbac --config routefeed.yaml --service-account edge/feed --cluster west`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if file == "" {
				return usageError(cmd, errors.New("--config is missing"))
			}
			namespace, name, err := parseServiceAccount(account)
			if err != nil {
				return usageError(cmd, fmt.Errorf("--service-account: %w", err))
			}
			rights, err := a.rightsOf(file, cluster)
			if err != nil {
				return err
			}
			return a.printRBAC(rights, namespace, name)
		},
	}
	addConfigFlag(cmd, &file, "the config `FILE`")
	cmd.Flags().StringVar(&account, "service-account", "routefeed/routefeed", "the `NAMESPACE/NAME` that gets the rights")
	cmd.Flags().StringVar(&cluster, "cluster", "", "the `NAME` of the kube source whose cluster this is for, if there are several")
	complete(cmd, "service-account", cobra.NoFileCompletions)
	complete(cmd, "cluster", cobra.NoFileCompletions)
	return cmd
}

func parseServiceAccount(text string) (namespace, name string, _ error) {
	namespace, name, ok := strings.Cut(text, "/")
	if !ok {
		return "", "", fmt.Errorf("%q lacks a namespace; write NAMESPACE/NAME", text)
	}
	return namespace, name, cmp.Or(validate.Label(namespace), validate.Name(name))
}

// rightsOf returns what a config needs in the named cluster, or in its only one.
func (a *app) rightsOf(file, cluster string) ([]source.Permission, error) {
	env := a.env()
	env.DryRun = true
	options, err := a.registry.Load(file, env)
	if err != nil {
		return nil, err
	}
	feed, err := routefeed.New(options...)
	if err != nil {
		return nil, err
	}
	return rightsIn(feed, file, cluster)
}

func rightsIn(feed *routefeed.Feed, file, cluster string) ([]source.Permission, error) {
	all := feed.ClusterPermissions()
	names := slices.Sorted(maps.Keys(all))
	switch {
	case cluster != "" && !slices.Contains(names, cluster):
		return nil, withHint(fmt.Errorf("--cluster: %s has no cluster named %q", file, cluster), "its clusters are: "+some(names))
	case cluster == "" && len(names) > 1:
		return nil, withHint(fmt.Errorf("%s reads %s, each with rights of its own", file, count(len(names), "cluster")), "pass --cluster with one of: "+some(names))
	case len(names) == 1:
		cluster = names[0]
	}
	return all[cluster], nil
}

func (a *app) printRBAC(rights []source.Permission, namespace, name string) error {
	if len(rights) == 0 {
		a.stderr.Line("the config reads no cluster, and so needs no rights")
	}
	for _, object := range rbac.Objects(rights, namespace, name) {
		a.stdout.Line("---")
		if err := a.printData(&choice{value: formatYAML}, object); err != nil {
			return err
		}
	}
	return nil
}
