// Package routepolicy attaches RoutePolicy objects, which give Gateway API routes the
// logins, address lists and limits that an Ingress gets from annotations.
package routepolicy

import (
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/policies"
	"github.com/routefeed/routefeed/source/policy"
)

// New returns the resolver named "route-policy".
func New() resolve.Resolver {
	return policies.Kind[policy.Spec]{Name: "route-policy", Resource: policy.Resource, Types: policy.SpecTypes(), Filters: policy.Spec.Filters}.Resolver()
}
