package command

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

// The file names under which kubectl looks for a plugin and for its completion.
const (
	pluginFile     = "kubectl-routefeed"
	completionFile = "kubectl_complete-routefeed"
)

// asInvoked reads the process's arguments. It reports whether kubectl has started
// it, and returns the arguments for the command.
func asInvoked(osArgs []string) (plugin bool, args []string) {
	switch strings.TrimSuffix(filepath.Base(osArgs[0]), ".exe") {
	case pluginFile:
		return true, osArgs[1:]
	case completionFile:
		return true, append([]string{cobra.ShellCompRequestCmd}, osArgs[1:]...)
	}
	return false, osArgs[1:]
}

var commandInExample = regexp.MustCompile(`(?m)(^ *|\| )routefeed `)

// presentAsPlugin has all help show the command as kubectl's users type it.
func presentAsPlugin(root *cobra.Command) {
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl routefeed"}
	root.CompletionOptions.DisableDefaultCmd = true // kubectl's own script asks completionFile
	for _, cmd := range root.Commands() {
		cmd.Example = commandInExample.ReplaceAllString(cmd.Example, "${1}kubectl routefeed ")
	}
}
