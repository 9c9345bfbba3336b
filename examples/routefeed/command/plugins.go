package command

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/term"
)

func newPluginsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plugins [NAME]...",
		Short: "List the plugins, each with its config keys",
		Long: `List the plugins that a config file can name as a type, each with the keys of
its config. Every feed has the standard ones, unless 'without' drops them.`,
		Example: `  routefeed plugins
  routefeed plugins kube -o json`,
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return describedNames(a.registry.Plugins()), cobra.ShellCompDirectiveNoFileComp
		},
	}
	output := addOutput(cmd, formatText)
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		plugins := a.registry.Plugins()
		for _, name := range names {
			if !slices.ContainsFunc(plugins, func(p routefeed.Plugin) bool { return p.Name == name }) {
				return withHint(fmt.Errorf("no plugin is named %q", name), "'routefeed plugins' lists them all")
			}
		}
		if len(names) > 0 {
			plugins = slices.DeleteFunc(plugins, func(p routefeed.Plugin) bool { return !slices.Contains(names, p.Name) })
		}
		if output.structured() {
			return a.printData(output, struct {
				Plugins []routefeed.Plugin `json:"plugins"`
			}{plugins})
		}
		return a.printPlugins(plugins)
	}
	return cmd
}

func (a *app) printPlugins(plugins []routefeed.Plugin) error {
	for i, p := range plugins {
		if i > 0 {
			a.stdout.Line()
		}
		role := string(p.Role)
		if p.Standard {
			role = "standard " + role
		}
		a.stdout.Line(term.Bold.Of(p.Name), term.Faint.Of(" (", role, ")"))
		a.stdout.Line("  ", p.Summary)
		keys := a.stdout.Table()
		for _, key := range p.Keys {
			keys.Row(term.Cyan.Of("    ", key.Name), term.Faint.Of(key.Type), key.Doc)
		}
		if err := keys.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// describedNames returns the plugins' names as completions.
func describedNames(plugins []routefeed.Plugin) []string {
	names := make([]string, len(plugins))
	for i, p := range plugins {
		names[i] = cobra.CompletionWithDesc(p.Name, p.Summary)
	}
	return names
}
