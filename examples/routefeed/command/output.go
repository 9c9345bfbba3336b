package command

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/routefeed/routefeed/internal/few"
	"github.com/routefeed/routefeed/internal/term"
)

// The values of -o that subcommands share.
const (
	formatTable = "table"
	formatText  = "text"
	formatJSON  = "json"
	formatYAML  = "yaml"
)

// A choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

// addChoice adds such a flag, with completion. The first word is the default.
func addChoice(cmd *cobra.Command, name, shorthand, usage string, allowed ...string) *choice {
	c := &choice{allowed[0], allowed}
	cmd.Flags().VarP(c, name, shorthand, usage+": "+strings.Join(allowed, ", "))
	complete(cmd, name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
	return c
}

// addOutput adds -o, with the subcommand's own formats before JSON and YAML.
func addOutput(cmd *cobra.Command, own ...string) *choice {
	return addChoice(cmd, "output", "o", "output format", append(own, formatJSON, formatYAML)...)
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

// structured reports whether -o asks for what printData prints.
func (c *choice) structured() bool { return c.value == formatJSON || c.value == formatYAML }

// printData prints value as JSON, or as YAML with the same keys in the same order.
func (a *app) printData(output *choice, value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("encode the result: %w", err)
	}
	data := term.SafeJSON(text.Bytes())
	if output.value == formatYAML {
		converted, err := jsonToYAML(data)
		if err != nil {
			return fmt.Errorf("encode the result as YAML: %w", err)
		}
		data = term.SafeJSON(converted)
	}
	_, err := a.stdout.Write(data)
	return err
}

func jsonToYAML(data []byte) ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	useBlockStyle(&document)
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(&document); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return text.Bytes(), err
}

// A string keeps its double quotes unless every YAML version reads it alike.
var (
	plainString = regexp.MustCompile(`^[A-Za-z/][\w./\[\]-]*$`)
	oldBoolean  = regexp.MustCompile(`^(?i:y|yes|n|no|on|off)$`)
)

func useBlockStyle(node *yaml.Node) {
	if node.Kind != yaml.ScalarNode || plainString.MatchString(node.Value) && !oldBoolean.MatchString(node.Value) {
		node.Style = 0
	}
	for _, child := range node.Content {
		useBlockStyle(child)
	}
}

// count returns "1 route" or "2 routes".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// some lists the first few of names, for a hint.
func some(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return few.List(8, names)
}

// sortedSet sorts names in place, and drops repeats.
func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
