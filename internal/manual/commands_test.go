package manual

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A flag with one meaning in this many commands is described once.
const sharedFrom = 3

var (
	helpHeading = regexp.MustCompile(`(?m)^(Usage|Examples|Available Commands|Flags|Global Flags):\n`)
	helpFlag    = regexp.MustCompile(`^ +(?:(-\w), )?(--\S+)((?: \S+)*)  +(\S.*)$`)
	helpCommand = regexp.MustCompile(`(?m)^  (\S+)`)
)

// A help is the output of --help by its headings, with the description under "".
type help map[string]string

type flagHelp struct{ short, name, value, meaning string }

func helpOf(t *testing.T, args ...string) help {
	text, message, exit := invoke(t, append(args, "--help")...)
	require.Zero(t, exit, message)
	text, _, _ = strings.Cut(text, "\nUse \"routefeed ")
	bodies := helpHeading.Split(text, -1)
	h := help{"": strings.TrimSpace(bodies[0])}
	for i, m := range helpHeading.FindAllStringSubmatch(text, -1) {
		h[m[1]] = strings.TrimRight(bodies[i+1], "\n")
	}
	return h
}

func (h help) flags(t *testing.T) (flags []flagHelp) {
	for line := range strings.SplitSeq(h["Flags"], "\n") {
		m := helpFlag.FindStringSubmatch(line)
		require.NotNil(t, m, "%q is no flag", line)
		if m[2] != "--help" {
			flags = append(flags, flagHelp{m[1], m[2], m[3], m[4]})
		}
	}
	return flags
}

func flagTable(flags []flagHelp) string {
	if len(flags) == 0 {
		return ""
	}
	var rows [][]string
	for _, f := range flags {
		names := code(f.name + f.value)
		if f.short != "" {
			names = code(f.short) + ", " + names
		}
		rows = append(rows, []string{names, plain(f.meaning)})
	}
	return "\n" + table([]string{"Flag", "Meaning"}, rows)
}

func fenced(language, lines string) string {
	if lines == "" {
		return ""
	}
	return "\n```" + language + strings.ReplaceAll("\n"+lines, "\n  ", "\n") + "\n```\n"
}

func TestCommandsPage(t *testing.T) {
	root := helpOf(t)
	var names []string
	var index [][]string
	helps, uses := map[string]help{}, map[flagHelp]int{}
	for line := range strings.SplitSeq(root["Available Commands"], "\n") {
		name, summary, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name == "help" {
			continue
		}
		names, helps[name] = append(names, name), helpOf(t, name)
		index = append(index, []string{"[" + code(name) + "](#" + name + ")", plain(summary)})
		for _, f := range helps[name].flags(t) {
			uses[f]++
		}
	}
	// Of a flag's several meanings only the commonest is shared.
	shared := map[string]flagHelp{}
	for _, name := range names {
		for _, f := range helps[name].flags(t) {
			if uses[f] >= sharedFrom && uses[f] > uses[shared[f.name]] {
				shared[f.name] = f
			}
		}
	}

	text := "# Commands\n\n`make docs` writes this page from what `routefeed COMMAND --help` prints.\n\n" +
		table([]string{"Command", "Does"}, index) +
		"\nThe exit code is 0 for success, 1 for a negative answer and 2 for an error. These flags belong to no command, and `--verbose` works with each:\n" +
		flagTable(root.flags(t))
	for _, name := range names {
		h := helps[name]
		text += "\n## " + name + "\n" + fenced("text", h["Usage"]) + "\n" + paragraphs(h[""]) + fenced("sh", h["Examples"])
		if below := helpCommand.FindAllString(h["Available Commands"], -1); below != nil {
			text += "\nIts commands are " + code(strings.Fields(strings.Join(below, " "))...) + ".\n"
		}
		var own []flagHelp
		var others []string
		for _, f := range h.flags(t) {
			if shared[f.name] == f {
				others = append(others, f.name)
			} else {
				own = append(own, f)
			}
		}
		lacking := slices.DeleteFunc(slices.Sorted(maps.Keys(shared)), func(name string) bool {
			return slices.ContainsFunc(h.flags(t), func(f flagHelp) bool { return f.name == name })
		})
		switch text += flagTable(own); {
		case others != nil && len(lacking) == 0:
			text += "\nThe [shared flags](#shared-flags) apply too.\n"
		case len(others) > len(lacking):
			text += "\nThe [shared flags](#shared-flags) apply too, except " + code(lacking...) + ".\n"
		case others != nil:
			text += "\n[Shared flags](#shared-flags): " + code(others...) + ".\n"
		}
	}
	text += "\n## Shared flags\n" + flagTable(slices.SortedFunc(maps.Values(shared), func(a, b flagHelp) int { return strings.Compare(a.name, b.name) }))
	assertCurrent(t, "docs/reference/commands.md", text)
}

// paragraphs turns a description into Markdown. What is indented keeps its lines.
func paragraphs(description string) string {
	var all []string
	for text := range strings.SplitSeq(description, "\n\n") {
		if strings.Contains("\n"+text, "\n ") {
			all = append(all, "```text\n"+text+"\n```")
		} else {
			all = append(all, plain(text))
		}
	}
	return strings.Join(all, "\n\n") + "\n"
}
