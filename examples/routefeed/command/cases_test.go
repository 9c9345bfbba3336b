package command_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestCases runs the manifests in the folders of testdata/cases. Each carries
// its expectations as comments, to whose arguments "-f FILE -o json" is added:
//
//	#= match ARGS => a,b         the targets of a weight above 0 are a and b
//	#= match ARGS => from NAME   the route comes from the object NAME
//	#= match ARGS => none        nothing matches
//	#= check ARGS => CODE NAME   the object NAME has an error or warning of that code
//	#= check ARGS => clean       there is no error or warning
//	#= ARGS => error TEXT        the command fails with a message that holds TEXT
func TestCases(t *testing.T) {
	files, err := filepath.Glob("testdata/cases/*/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(strings.TrimPrefix(filepath.ToSlash(file), "testdata/cases/"), func(t *testing.T) {
			t.Parallel()
			for _, e := range expectationsOf(t, file) {
				e.verify(t, invoke(t, append(e.args, "-f", file, "-o", "json")...))
			}
		})
	}
}

type expectation struct {
	line, want string
	args       []string
}

var (
	expectationLine = regexp.MustCompile(`(?m)^#= (.*) => (.*?)\r?$`)
	shellWord       = regexp.MustCompile(`'[^']*'|\S+`)
)

func expectationsOf(t *testing.T, file string) (all []expectation) {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	for _, m := range expectationLine.FindAllStringSubmatch(string(text), -1) {
		e := expectation{line: m[0], want: m[2]}
		for _, word := range shellWord.FindAllString(m[1], -1) {
			e.args = append(e.args, strings.Trim(word, "'"))
		}
		all = append(all, e)
	}
	require.NotEmpty(t, all, "the case expects nothing")
	return all
}

func (e expectation) verify(t *testing.T, got outcome) {
	t.Helper()
	about := e.line + "\n" + got.stderr
	if text, ok := strings.CutPrefix(e.want, "error "); ok {
		assert.Equal(t, 2, got.code, about)
		assert.Contains(t, strings.ToLower(got.stderr), strings.ToLower(text), e.line)
		return
	}
	var result caseResult
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &result), about)
	switch {
	case e.args[0] == "check" && e.want == "clean":
		assert.Empty(t, result.problems(), about)
		assert.Zero(t, got.code, about)
	case e.args[0] == "check":
		assert.Contains(t, result.problems(), e.want, about)
	case !result.Matched:
		assert.Equal(t, e.want, "none", about)
		assert.Equal(t, 1, got.code, about)
	case strings.HasPrefix(e.want, "from "):
		assert.Equal(t, e.want, "from "+result.Route.Origin.Name, about)
		assert.Zero(t, got.code, about)
	default:
		assert.Equal(t, e.want, result.targets(), about)
		assert.Zero(t, got.code, about)
	}
}

// A caseResult is the part of the JSON of match and check that cases speak of.
type caseResult struct {
	Matched bool
	Route   struct {
		Origin  struct{ Name string }
		Targets []struct {
			Name   string
			Weight int
		}
	}
	Findings []struct {
		Code, Severity string
		Origin         struct{ Name string }
	}
}

func (r caseResult) targets() string {
	var names []string
	for _, target := range r.Route.Targets {
		if target.Weight > 0 {
			names = append(names, target.Name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, ",")
}

func (r caseResult) problems() (problems []string) {
	for _, f := range r.Findings {
		if f.Severity != "note" {
			problems = append(problems, f.Code+" "+f.Origin.Name)
		}
	}
	return problems
}
