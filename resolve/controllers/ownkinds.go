package controllers

import (
	"slices"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// GatewayFilters returns the resolver named "gateway-controller-filters". It makes
// notes of the findings on filters that no plugin has read and that all the
// object's controllers may define.
func GatewayFilters() resolve.Resolver {
	d := resolve.Description{Name: "gateway-controller-filters", Stage: resolve.StageCheck + 5} // after the plugins that read filters
	return resolve.New(d, func(o *resolve.Object) error {
		if !isOnGateways(o) {
			return nil
		}
		byMessage, mayDefine := map[string]string{}, definers(o)
		for i := range o.Routes {
			for f := range o.Routes[i].AllFilters() {
				if f.IsUnread() && mayDefine(f.Extension.Group) {
					var said source.Draft
					said.Unread("", "", *f.Extension)
					byMessage[said.Findings[0].Message] = f.Extension.String()
				}
			}
		}
		for i := range o.Findings {
			leaveToController(&o.Findings[i], byMessage[o.Findings[i].Message])
		}
		return nil
	})
}

// acceptOwnBackends takes for valid the backends that all the object's controllers may define.
func acceptOwnBackends(o *resolve.Object) {
	byField, mayDefine := map[string]string{}, definers(o)
	for t := range o.Targets() {
		if t.Resource != nil && t.Invalid != nil && t.Invalid.Code == source.CodeUnsupported && mayDefine(t.Resource.Group) {
			t.Invalid, byField[t.Field] = nil, t.Resource.Kind+" "+t.Name
		}
	}
	for i := range o.Findings {
		leaveToController(&o.Findings[i], byField[o.Findings[i].Field])
	}
}

// definers returns a test of whether the object has a controller, and each may define kinds in a group.
func definers(o *resolve.Object) func(group string) bool {
	var names []string
	for i := range o.Routes {
		if route := &o.Routes[i]; isAttached(route) && !slices.Contains(names, route.Entry.Controller) {
			names = append(names, route.Entry.Controller)
		}
	}
	return func(group string) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !controller.MayDefine(name, group) })
	}
}

func leaveToController(f *source.Finding, name string) {
	if name != "" && f.Code == source.CodeUnsupported {
		f.Code, f.Severity, f.Reason = source.CodeUnmodelled, source.Note, ""
		f.Message = name + " is left to the Gateway's controller, and what it does with requests is not modelled"
	}
}
