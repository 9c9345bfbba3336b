package haproxy

import (
	"cmp"
	"errors"
	"reflect"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/resolve/backendtls"
	"github.com/routefeed/routefeed/resolve/keypairs"
	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/reach"
)

// Resolvers implements [resolve.Bringer]. It brings "haproxy", which reports what
// the sink refuses or skips, the two that say how to reach a backend safely, and
// "keypairs" if a port has TLS.
func (s *Sink) Resolvers() []resolve.Resolver {
	resolvers := []resolve.Resolver{upstream.New(), backendtls.New(backendtls.WithoutAncestors()), resolve.New(resolve.Description{
		Name:     "haproxy",
		Stage:    resolve.StageFinish + 10, // once all policies are attached
		Subjects: []source.Resource{kinds.Service},
	}, s.report)}
	if s.config.endsTLS() {
		resolvers = append(resolvers, keypairs.New())
	}
	return resolvers
}

// refusalOf names the part of a route that HAProxy cannot do, or returns nil.
func refusalOf(route *source.IngressValues) error {
	if l := route.Listener(); l != nil {
		if _, validates := attach.FrontendTLS.Get(l.Attachments); validates {
			return errors.New("a listener's check of client certificates")
		}
	}
	if schemeOf(route).Encrypted() {
		return errors.New("TLS without a BackendTLSPolicy")
	}
	_, err := conditionsOf(route, normalPath)
	_, _, problem := rulesOf(route, nil, nil)
	for i := range route.Targets {
		_, _, ofTarget := rulesOf(route, &route.Targets[i], nil)
		problem = cmp.Or(problem, ofTarget)
	}
	return cmp.Or(err, problem)
}

func (s *Sink) report(o *resolve.Object) error {
	said := map[[2]string]bool{}
	say := func(severity source.Severity, field, what, instead string) {
		if !said[[2]string{field, what}] {
			said[[2]string{field, what}] = true
			o.Findf(severity, source.CodeUnsupported, field, "the HAProxy sink lacks %s, so %s", what, instead)
		}
	}
	for i := range o.Routes {
		route := o.Routes[i]
		if route.Origin = o.Origin; route.Unattached != "" || !s.config.Scope.Includes(&route) {
			continue
		}
		if err := refusalOf(&route); err != nil {
			say(source.Error, route.Field, err.Error(), "it answers this rule's requests with 500")
		}
		if route.Retry != nil {
			say(source.Warning, route.Field, "retries", "it tries again only if it cannot connect")
		}
		if route.Timeouts != (source.Timeouts{}) {
			say(source.Warning, route.Field, "timeouts for a whole request", "it limits each silence of the backend instead")
		}
		for f := range route.AllFilters() {
			if f.Mirror != nil {
				say(source.Warning, route.Field, "mirrors", "it sends no copies")
			}
		}
		for _, t := range route.Targets {
			if t.Invalid == nil && t.Type != source.TargetService {
				say(source.Error, t.Field, "targets of the type "+string(t.Type), "it answers their requests with 500")
			}
		}
	}
	for _, item := range o.Items {
		if b, ok := item.(*source.Backend); ok {
			if _, _, err := serverSettings(b, false); err != nil {
				say(source.Error, "", err.Error(), "it answers the requests for "+b.String()+" with 503")
			}
			if policy := reach.Of(b); !reflect.DeepEqual(policy, reach.Policy{Scheme: policy.Scheme}) {
				say(source.Warning, "", "upstream policies", "it balances by round robin, with its own timeouts")
			}
		}
	}
	return nil
}
