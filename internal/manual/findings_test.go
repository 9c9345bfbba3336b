package manual

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const findingsIntroduction = "# Findings\n\n" +
	"A finding is something to know about an object, and lasts as long as its cause. `routefeed check` prints them. " +
	"The code is stable, and the message may be reworded. One code can come with several severities.\n\n" +
	"`make docs` writes this page from the constants in the code.\n\n## Severities\n\n"

var docLink = regexp.MustCompile(`\[([\w.]+)\]`)

// A constant is a string constant with the meaning that its comment gives.
type constant struct{ pkg, name, value, meaning string }

// constants returns, in the library, those whose type is the named one of package source.
func constants(t *testing.T, typeName string) (all []constant) {
	for _, name := range files(t, ".go") {
		if strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "examples/") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.ParseComments|parser.SkipObjectResolution)
		require.NoError(t, err)
		wanted := "source." + typeName
		if path.Dir(name) == "source" {
			wanted = typeName
		}
		for _, d := range file.Decls {
			group, ok := d.(*ast.GenDecl)
			if !ok || group.Tok != token.CONST {
				continue
			}
			for _, s := range group.Specs {
				if spec := s.(*ast.ValueSpec); spec.Type != nil && types.ExprString(spec.Type) == wanted {
					c := constant{pkg: path.Dir(name), name: spec.Names[0].Name, value: strings.Trim(types.ExprString(spec.Values[0]), `"`)}
					comment := cmp.Or(spec.Comment, spec.Doc)
					if comment == nil && !group.Lparen.IsValid() {
						comment = group.Doc
					}
					require.NotNil(t, comment, "%s: %s has no comment of its own", name, c.name)
					c.meaning = sentence(c.name, comment.Text())
					all = append(all, c)
				}
			}
		}
	}
	require.NotEmpty(t, all)
	return all
}

// sentence makes one of a comment, which may start with the constant's name.
func sentence(name, comment string) string {
	text := plain(docLink.ReplaceAllString(comment, "$1"))
	if rest, ok := strings.CutPrefix(text, name+" says that "); ok {
		return strings.ToUpper(rest[:1]) + rest[1:]
	}
	if rest, ok := strings.CutPrefix(text, name+" "); ok {
		return "It " + rest
	}
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

func TestFindingsPage(t *testing.T) {
	var severities, codes [][]string
	for _, c := range constants(t, "Severity") {
		severities = append(severities, []string{code(c.value), c.meaning})
	}
	all := constants(t, "Code")
	slices.SortStableFunc(all, func(a, b constant) int { return strings.Compare(a.value, b.value) })
	for _, c := range all {
		codes = append(codes, []string{code(c.value), c.meaning, "[" + code(path.Base(c.pkg)+"."+c.name) + "](../../" + c.pkg + ")"})
	}
	assertCurrent(t, "docs/reference/findings.md", findingsIntroduction+table([]string{"Severity", "Meaning"}, severities)+
		"\n## Codes\n\n"+table([]string{"Code", "Meaning", "In Go"}, codes))
}

var codeInTable = regexp.MustCompile("(?m)^\\| `([a-z-]+)`")

func TestPluginPagesNameRealCodes(t *testing.T) {
	var known []string
	for _, c := range constants(t, "Code") {
		known = append(known, c.value)
	}
	for _, p := range pages(t) {
		if strings.HasPrefix(p.name, pluginFolder) {
			_, section, _ := strings.Cut(strings.Join(p.prose, ""), "\n## Findings\n")
			section, _, _ = strings.Cut(section, "\n## ")
			_, rows, _ := strings.Cut(section, "| Code |")
			rows, _, _ = strings.Cut(rows, "\n\n")
			for _, m := range codeInTable.FindAllStringSubmatch(rows, -1) {
				assert.Contains(t, known, m[1], p.name)
			}
		}
	}
}
