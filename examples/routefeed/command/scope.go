package command

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// scopeFlags narrow a question to some entries.
type scopeFlags struct {
	gateway, class string
	// prefix starts the flags' names.
	prefix string
}

func addScope(cmd *cobra.Command, in *input) *scopeFlags {
	f := &scopeFlags{}
	f.addTo(cmd)
	complete(cmd, "gateway", in.completeFrom((*inventory).gateways))
	complete(cmd, "ingress-class", in.completeFrom((*inventory).classes))
	return f
}

func (f *scopeFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.gateway, f.prefix+"gateway", "", "only the routes of this Gateway, as `NAMESPACE/NAME[/LISTENER]`")
	cmd.Flags().StringVar(&f.class, f.prefix+"ingress-class", "", "only the Ingresses of this `CLASS`")
}

func (f *scopeFlags) scope() (scope memory.Scope, err error) {
	if f.gateway != "" {
		if scope, err = memory.GatewayScope(f.gateway); err != nil {
			return scope, fmt.Errorf("--%sgateway: %w", f.prefix, err)
		}
	}
	scope.Class = f.class
	return scope, nil
}

// unknown says which flags name something that the input does not have.
func (f *scopeFlags) unknown(all *inventory) []string {
	var hints []string
	check := func(what, name string, known []string) {
		if name != "" && !slices.Contains(known, name) {
			hints = append(hints, fmt.Sprintf("the input has no %s %q; it has %s", what, name, some(known)))
		}
	}
	check("Gateway or listener", f.gateway, all.gateways())
	check("ingress class", f.class, all.classes())
	return hints
}

// gateways returns the values that --gateway can take.
func (all *inventory) gateways() []string {
	return all.entryNames(func(e *source.Entry) []string {
		l := e.Listener
		if !l.OfGateway() {
			return nil
		}
		gateway := l.Gateway.Namespace + "/" + l.Gateway.Name
		if l.Name == "" {
			return []string{gateway}
		}
		return []string{gateway, gateway + "/" + l.Name}
	})
}

// classes returns the values that --ingress-class can take.
func (all *inventory) classes() []string {
	return all.entryNames(func(e *source.Entry) []string {
		if e.Listener.OfGateway() || e.Class == "" {
			return nil
		}
		return []string{e.Class}
	})
}

// entryNames also looks at the routes, since an assumed entry is no item.
func (all *inventory) entryNames(namesOf func(*source.Entry) []string) []string {
	var names []string
	for _, entry := range all.entries {
		names = append(names, namesOf(entry)...)
	}
	for _, c := range all.claims {
		if c.route.Entry != nil && c.route.Unattached == "" {
			names = append(names, namesOf(c.route.Entry)...)
		}
	}
	return sortedSet(names)
}
