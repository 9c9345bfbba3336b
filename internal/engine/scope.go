package engine

import (
	"github.com/routefeed/routefeed/source"
)

// scopeOf returns a source's own scope, as the plan's plugins narrow it.
func (p *plan) scopeOf(src source.Source) source.Scope {
	var scope source.Scope
	if scoper, ok := src.(source.Scoper); ok {
		scope = scoper.Scope()
	}
	narrow := func(plugin any) {
		if scoper, ok := plugin.(source.Scoper); ok {
			for limit, values := range scoper.Scope().Limits {
				scope = scope.With(limit, values...)
			}
		}
	}
	for _, k := range p.order {
		narrow(k.adapter)
		for _, r := range k.resolvers {
			narrow(r.Resolver)
		}
	}
	return scope
}

// scopes returns what the sink sees under each name that items bear.
func (out *outlet) scopes() map[string]source.Scope {
	scopes := map[string]source.Scope{}
	for _, src := range out.engine.sources {
		scope := src.scope.With(source.LimitFilter, out.FilterName)
		for _, name := range src.names() {
			scopes[name] = scope
		}
		if src.relays() {
			continue // whatever kinds it is given
		}
		scope.Kinds = make([]source.Kind, 0, len(out.engine.plan.order))
		for _, k := range out.engine.plan.order {
			if !src.unserved[k.resource.Kind] {
				scope.Kinds = append(scope.Kinds, k.resource.Kind)
			}
		}
		scopes[src.Name] = scope
	}
	return scopes
}
