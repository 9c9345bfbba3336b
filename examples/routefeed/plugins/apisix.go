package plugins

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/apisix"
)

type apisixConfig struct {
	URL           string         `json:"url" doc:"the address of the Admin API, such as http://apisix-admin:9180"`
	KeyFile       string         `json:"keyFile" doc:"the file that holds the admin key"`
	KeyEnv        string         `json:"keyEnv" doc:"the environment variable that holds it, in place of keyFile"`
	CAFile        string         `json:"caFile" doc:"the certificates to trust with https, as PEM; by default the system's"`
	PolicyOnly    bool           `json:"policyOnly" doc:"only set the policy of upstreams that exist under the conventional names"`
	Owner         string         `json:"owner" doc:"the name in marks and ids, which sinks that share an APISIX must not share; by default routefeed"`
	Namespaces    []string       `json:"namespaces" doc:"only the backends in these namespaces; by default in all"`
	ExternalNames bool           `json:"externalNames" doc:"make nodes of ExternalName Services and of externalNodes, which can point anywhere"`
	Resync        *time.Duration `json:"resync" doc:"look for others' changes at this interval; by default 1m, and never with 0s"`
	TakeOver      bool           `json:"takeOver" doc:"clean up the upstreams that other sources or settings wrote and these leave out; set it for one start"`
}

func registerAPISIX(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "apisix", "Keeps an APISIX upstream for each backend.", buildAPISIX)
}

func buildAPISIX(env *routefeed.Env, c apisixConfig) (sink.Sink, error) {
	errs := checkNamespaces("namespaces", c.Namespaces)
	key := apisix.KeyFromEnv(c.KeyEnv)
	if c.KeyFile != "" {
		key = apisix.KeyFromFile(env.Path(c.KeyFile))
	}
	if (c.KeyFile == "") == (c.KeyEnv == "") {
		errs = multierror.Append(errs, errors.New("set either keyFile or keyEnv"))
	} else if !env.DryRun {
		if _, err := key(); err != nil {
			errs = multierror.Append(errs, fmt.Errorf("get the admin key: %w", err))
		}
	}

	options := []apisix.Option{apisix.WithNamespaces(c.Namespaces...)}
	if c.PolicyOnly {
		options = append(options, apisix.WithPolicyOnly())
	}
	if c.TakeOver {
		options = append(options, apisix.WithTakeOver())
	}
	if c.Owner != "" {
		options = append(options, apisix.WithOwner(c.Owner))
	}
	if c.ExternalNames {
		options = append(options, apisix.WithExternalNames())
	}
	if c.Resync != nil {
		options = append(options, apisix.WithResync(*c.Resync))
	}
	if c.CAFile != "" && !env.DryRun {
		transport, err := transportTrusting(env.Path(c.CAFile))
		if err != nil {
			errs = multierror.Append(errs, fmt.Errorf("caFile: %w", err))
		}
		options = append(options, apisix.WithTransport(transport))
	}
	s, err := apisix.New(c.URL, key, options...)
	return s, multierror.Append(errs, err).ErrorOrNil()
}

func transportTrusting(caFile string) (*http.Transport, error) {
	roots, err := loadRoots(caFile)
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy, transport.TLSClientConfig = nil, &tls.Config{RootCAs: roots}
	return transport, nil
}

func loadRoots(caFile string) (*x509.CertPool, error) {
	data, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", caFile)
	}
	return roots, nil
}
