package manual

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	codeSpan    = regexp.MustCompile("`[^`]*`")
	link        = regexp.MustCompile(`(?:\]\(|^\[[^\]]+\]: +|(?:src|href)=")([^\s)"]+)`)
	heading     = regexp.MustCompile(`^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`\]\([^)]*\)|[^\pL\pN _-]`)
	pageInCode  = regexp.MustCompile(`(?:^|[^\w/]|\.\./)(docs/[a-z0-9/-]+\.md(?:#[a-z0-9-]+)?)`)
)

// anchors returns those that GitHub gives the headings.
func (p page) anchors() (all []string) {
	seen := map[string]int{}
	for _, line := range p.prose {
		if m := heading.FindStringSubmatch(line); m != nil {
			anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")
			if seen[anchor]++; seen[anchor] > 1 {
				anchor = fmt.Sprint(anchor, "-", seen[anchor]-1)
			}
			all = append(all, anchor)
		}
	}
	return all
}

// follow returns the file that a relative link on a page leads to.
func follow(from, target string) (string, error) {
	name, anchor, _ := strings.Cut(target, "#")
	if name == "" {
		name = path.Base(from)
	}
	name = path.Join(path.Dir(from), name)
	if _, err := os.Stat(filepath.Join(top, name)); err != nil || !filepath.IsLocal(name) {
		return name, fmt.Errorf("there is no %s", name)
	}
	if anchor == "" {
		return name, nil
	}
	text, err := os.ReadFile(filepath.Join(top, name))
	if err == nil && !slices.Contains(parsePage(name, string(text)).anchors(), anchor) {
		err = fmt.Errorf("%s has no heading #%s", name, anchor)
	}
	return name, err
}

func TestLinksResolve(t *testing.T) {
	linked := map[string]bool{}
	for _, p := range pages(t) {
		for i, line := range p.prose {
			for _, m := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
				if strings.Contains(m[1], "://") {
					continue
				}
				name, err := follow(p.name, m[1])
				if err != nil {
					t.Errorf("%s:%d: %v", p.name, i+1, err)
				}
				linked[name] = linked[name] || name != p.name
			}
		}
	}
	for _, name := range files(t, ".md") {
		if strings.HasPrefix(name, "docs/") && !linked[name] && !linked[path.Dir(name)] {
			t.Errorf("no page links to %s", name)
		}
	}
}

func TestPagesThatTheCodeNamesExist(t *testing.T) {
	for _, name := range files(t, "") {
		for _, m := range pageInCode.FindAllStringSubmatch(read(t, name), -1) {
			if _, err := follow("README.md", m[1]); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestAnchors(t *testing.T) {
	p := parsePage("", "# A `b.c`, and [d](e.md)\n```sh\n# comment\n```\n## Rights\n## Rights\n")
	assert.Equal(t, []string{"a-bc-and-d", "rights", "rights-1"}, p.anchors())
	for _, target := range []string{"nowhere.md", "#nowhere", "../README.md"} {
		_, err := follow("README.md", target)
		assert.Error(t, err, target)
	}
}
