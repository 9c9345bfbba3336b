package proxy

import (
	"os"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/backendtls"
	"github.com/routefeed/routefeed/resolve/secrets"
	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/reach"
)

// Resolver returns a resolver named "proxy", which reports as findings what this
// proxy will not do: the parts of an upstream policy that it lacks, on the
// Service, and targets that it does not follow, on the route. It changes nothing
// but a Gateway's target with an unknown appProtocol, which it makes invalid.
//
// It brings the resolvers without which the proxy would not be safe: "backendtls"
// and "upstream-policy", and "secrets" if a handler needs any.
func (p *Proxy) Resolver() resolve.Resolver {
	return checks{p, resolve.New(resolve.Description{
		Name:     "proxy",
		Stage:    resolve.StageFinish + 10, // once all policies are attached
		Inputs:   []resolve.Dependency{anyUnknownProtocol},
		Subjects: []source.Resource{kinds.Service},
	}, func(o *resolve.Object) error {
		for _, item := range o.Items {
			if b, ok := item.(*source.Backend); ok && b.Subset == "" {
				reportPolicy(o, b)
			}
		}
		checkProtocols(o)
		for t := range o.Targets() {
			if t.Type == source.TargetExternalName && t.Invalid == nil && !p.externalNames {
				o.Findf(source.Error, source.CodeUnsupported, t.Field,
					"Service %s/%s is an ExternalName, which the proxy follows only when told to; allow external names or use a Service with endpoints", t.Namespace, t.Name)
			}
		}
		return nil
	})}
}

type checks struct {
	proxy *Proxy
	resolve.Resolver
}

func (c checks) Resolvers() []resolve.Resolver {
	resolvers := []resolve.Resolver{upstream.New(), backendtls.New(backendtls.WithoutAncestors())}
	for _, h := range c.proxy.handlers {
		if h.NeedsSecrets() {
			return append(resolvers, secrets.New())
		}
	}
	return resolvers
}

func reportPolicy(o *resolve.Object, b *source.Backend) {
	policy := reach.Of(b)
	lacks := func(severity source.Severity, what, instead string) {
		o.Findf(severity, source.CodeUnsupported, "", "the upstream policy of port %d asks for %s, which the proxy lacks; %s", b.Port, what, instead)
	}
	if !speaksHTTP(policy.Scheme) {
		lacks(source.Error, "the scheme "+string(policy.Scheme), "requests fail until it is http, https, grpc or grpcs")
	}
	if policy.Balancer == reach.LeastLatency {
		lacks(source.Warning, "the balancer "+string(policy.Balancer), "it uses round robin")
	}
	if policy.Active != nil {
		lacks(source.Warning, "active health checks", "it relies on the pods' readiness and on passive checks")
	}
	checkVariable := func(name string) string {
		if variableNamed(name) == nil {
			lacks(source.Warning, "the variable "+name, "it takes it to be empty")
		}
		return ""
	}
	switch policy.Hash.On {
	case reach.HashConsumer:
		lacks(source.Warning, "a hash on the consumer", "it uses round robin")
	case reach.HashVariable:
		checkVariable(policy.Hash.Key)
	case reach.HashVariables:
		os.Expand(policy.Hash.Key, checkVariable)
	case reach.HashHeader, reach.HashCookie:
	}
}
