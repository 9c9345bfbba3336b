package plugins

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/go-multierror"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kube"
	"github.com/routefeed/routefeed/source/kube/kubeconfig"
)

type kubeConfig struct {
	Kubeconfig string `json:"kubeconfig" doc:"the kubeconfig file; by default $KUBECONFIG, ~/.kube/config, or the Pod's service account"`
	Context    string `json:"context" doc:"the context in it; by default the current one"`
	selection
	ReferenceNamespaces []string      `json:"referenceNamespaces" doc:"read Services, Gateways and the like only in these namespaces; by default in all"`
	Resync              time.Duration `json:"resync" doc:"list everything again at this interval; by default never"`
}

func registerKube(r *routefeed.Registry) error {
	return routefeed.RegisterSource(r, "kube", "Follows a Kubernetes API server.", buildKube)
}

func buildKube(env *routefeed.Env, c kubeConfig) (source.Source, error) {
	errs := multierror.Append(c.check(), checkNamespaces("referenceNamespaces", c.ReferenceNamespaces))
	if c.Resync < 0 {
		errs = multierror.Append(errs, errors.New("resync: must not be negative"))
	}
	config := &rest.Config{}
	if !env.DryRun {
		var err error
		config, err = kubeconfig.Load(env.Path(c.Kubeconfig), c.Context)
		errs = multierror.Append(errs, err)
	}
	if err := errs.ErrorOrNil(); err != nil {
		return nil, err
	}
	return kube.New(config, kube.WithNamespaces(c.Namespaces...), kube.WithSelector(c.Selector),
		kube.WithReferenceNamespaces(c.ReferenceNamespaces...), kube.WithResync(c.Resync)), nil
}

// selection has the keys that narrow a source's routes.
type selection struct {
	Namespaces []string `json:"namespaces" doc:"only the routes in these namespaces; by default in all"`
	Selector   string   `json:"selector" doc:"only the routes whose labels match, as in team=shop,tier!=test"`
}

// check finds at load time, with a line, what a source finds only as it starts.
func (s selection) check() *multierror.Error {
	errs := checkNamespaces("namespaces", s.Namespaces)
	if _, err := labels.Parse(s.Selector); err != nil {
		errs = multierror.Append(errs, fmt.Errorf("selector: %w", err))
	}
	return errs
}

func checkNamespaces(key string, names []string) (errs *multierror.Error) {
	for i, name := range names {
		if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
			errs = multierror.Append(errs, fmt.Errorf("%s[%d]: %q: %s", key, i, name, strings.Join(problems, "; ")))
		}
	}
	return errs
}
