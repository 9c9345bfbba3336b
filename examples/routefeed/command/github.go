package command

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/source"
)

// formatGitHub prints the workflow commands that GitHub Actions turns into annotations.
const formatGitHub = "github"

// Line breaks need no escapes here, since a line has none left after [term.Safe].
var (
	githubMessage  = strings.NewReplacer("%", "%25")
	githubProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	githubLevels   = map[source.Severity]string{source.Error: "error", source.Warning: "warning", source.Note: "notice"}
)

// annotate prints one annotation. The message comes last, so nothing in it can
// start a command of its own.
func (a *app) annotate(severity source.Severity, file string, line int, title, message string) {
	var properties []string
	if file != "" && file != stdinName {
		properties = append(properties, "file="+githubProperty.Replace(term.Safe(inWorkspace(file))))
		if line > 0 {
			properties = append(properties, "line="+strconv.Itoa(line))
		}
	}
	properties = append(properties, "title="+githubProperty.Replace(term.Safe(title)))
	a.stdout.Line("::", githubLevels[severity], " ", strings.Join(properties, ","), "::", githubMessage.Replace(term.Safe(message)))
}

func (a *app) annotateFinding(f source.Finding) {
	file, line := f.File, f.Line
	f.File, f.Line = "", 0
	a.annotate(f.Severity, file, line, string(f.Code), f.String())
}

// inWorkspace returns a path from the repository's root, where GitHub looks for
// it whatever a step's working directory is.
func inWorkspace(file string) string {
	if absolute, err := filepath.Abs(file); err == nil {
		if relative, err := filepath.Rel(os.Getenv("GITHUB_WORKSPACE"), absolute); err == nil && filepath.IsLocal(relative) {
			file = relative
		}
	}
	return filepath.ToSlash(filepath.Clean(file))
}
