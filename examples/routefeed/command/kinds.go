package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/class"
)

// standardKinds are the adapters that a feed has whatever the registry holds.
var standardKinds = []string{"ingress", "httproute", "grpcroute", "tlsroute", "tcproute", "udproute"}

// allStandard, in --kinds, stands for the default ones.
const allStandard = "standard"

// defaultKinds adds the registry's adapters that have nothing to configure.
func (a *app) defaultKinds() []string {
	return a.kindsWhere(func(p routefeed.Plugin) bool { return len(p.Keys) == 0 })
}

func (a *app) allKinds() []string { return a.kindsWhere(func(routefeed.Plugin) bool { return true }) }

func (a *app) kindsWhere(keep func(routefeed.Plugin) bool) []string {
	kinds := slices.Clone(standardKinds)
	for _, p := range a.registry.Plugins() {
		if p.Role == routefeed.RoleAdapter && !p.Standard && keep(p) {
			kinds = append(kinds, p.Name)
		}
	}
	return kinds
}

// selectedKinds reads --kinds as kubectl would: in any case, singular or plural.
func (in *input) selectedKinds() ([]string, error) {
	all := in.app.allKinds()
	var kinds []string
	for _, given := range in.kinds {
		word := strings.ToLower(strings.TrimSpace(given))
		if word == allStandard {
			kinds = append(kinds, in.app.defaultKinds()...)
			continue
		}
		i := slices.IndexFunc(all, func(kind string) bool {
			kind = strings.ToLower(kind)
			return word == kind || word == kind+"s" || word == kind+"es" || word == "ing" && kind == "ingress"
		})
		if i < 0 {
			return nil, fmt.Errorf("--kinds: unknown kind %q; use %s", given, strings.Join(all, ", "))
		}
		kinds = append(kinds, all[i])
	}
	switch kinds = sortedSet(kinds); {
	case in.ingressOnly && slices.ContainsFunc(kinds, func(kind string) bool { return kind != "ingress" }):
		return nil, errors.New("--ingress-only reads no other kind: drop --kinds")
	case in.ingressOnly:
		return []string{"ingress"}, nil
	case len(kinds) == 0:
		return in.app.defaultKinds(), nil
	}
	return kinds, nil
}

// addKinds keeps the selected adapters and only the resolvers that they
// need, so that the others' kinds take no rights.
func (in *input) addKinds(assembly *routefeed.Assembly) error {
	kinds, err := in.selectedKinds()
	if err != nil {
		return err
	}
	without := slices.DeleteFunc(slices.Clone(standardKinds), func(kind string) bool { return slices.Contains(kinds, kind) })
	switch {
	case in.ingressOnly:
		assembly.Add(routefeed.Without(append(without, "attach", "grant", "endpoints")...), routefeed.Resolve(class.Named()))
		return in.dropPolicyObjects(assembly)
	case slices.Equal(kinds, []string{"ingress"}):
		without = append(without, "attach", "grant")
	case !slices.ContainsFunc(kinds, func(kind string) bool { return kind == "ingress" || !slices.Contains(standardKinds, kind) }):
		without = append(without, "class")
	}
	assembly.Add(routefeed.Without(without...))
	for _, kind := range kinds {
		if slices.Contains(standardKinds, kind) {
			continue
		}
		adapter, err := in.app.registry.Adapter(kind, in.app.env())
		if err != nil {
			return withHint(err, "to configure an adapter, pass --config FILE")
		}
		assembly.Add(routefeed.Adapt(adapter))
	}
	return nil
}

// dropPolicyObjects leaves out the resolvers that the registry adds to the standard ones.
func (in *input) dropPolicyObjects(assembly *routefeed.Assembly) (err error) {
	for _, p := range in.app.registry.Plugins() {
		if p.Standard && p.Role == routefeed.RoleResolver {
			err = errors.Join(err, assembly.Without(p.Name))
		}
	}
	return err
}

// completeKinds completes the word after the last comma.
func (a *app) completeKinds(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	before := typed[:strings.LastIndex(typed, ",")+1]
	var lists []string
	for _, kind := range a.allKinds() {
		if !slices.Contains(strings.Split(before, ","), kind) {
			lists = append(lists, before+kind)
		}
	}
	return offer(lists, typed), cobra.ShellCompDirectiveNoFileComp
}
