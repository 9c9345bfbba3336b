package controllers

import (
	"slices"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// acceptOwnKinds takes for valid the filters and backends that all the object's controllers
// may define. A plugin that reads such a filter later takes back its note.
func acceptOwnKinds(o *resolve.Object) {
	byField, mayDefine := map[string]string{}, definers(o)
	for t := range o.Targets() {
		if t.Resource != nil && t.Invalid != nil && t.Invalid.Code == source.CodeUnsupported && mayDefine(t.Resource.Group) {
			t.Invalid, byField[t.Field] = nil, t.Resource.Kind+" "+t.Name
		}
	}
	for i := range o.Findings {
		f := &o.Findings[i]
		name := byField[f.Field]
		if f.Unread.Kind != "" && mayDefine(f.Unread.Group) {
			name = f.Unread.String()
		}
		if name != "" && f.Code == source.CodeUnsupported {
			f.Code, f.Severity, f.Reason = source.CodeUnmodelled, source.Note, ""
			f.Message = name + " is left to the Gateway's controller, and what it does with requests is not modelled"
		}
	}
}

// definers returns a test of whether the object has a controller, and each may define kinds in a group.
func definers(o *resolve.Object) func(group string) bool {
	var names []string
	for i := range o.Routes {
		if route := &o.Routes[i]; isAttached(route) && !slices.Contains(names, controller.NameOf(route.Entry)) {
			names = append(names, controller.NameOf(route.Entry))
		}
	}
	return func(group string) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !controller.MayDefine(name, group) })
	}
}
