package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
)

// The reasons for which a file is skipped.
const (
	reasonKustomization = "Kustomization"
	reasonChart         = "HelmChart"
	reasonUnrendered    = "NotRendered" // a template or a pointer
	reasonValues        = "HelmValues"
	reasonNoManifest    = "NoManifest"
	reasonStray         = "Unparsed"
)

// signsOf matches a watched kind, a policy, and the API groups of routing.
func signsOf(watches []source.Watch) *regexp.Regexp {
	names := []string{"List"}
	for _, w := range watches {
		names = append(names, regexp.QuoteMeta(w.Kind.Kind))
	}
	return regexp.MustCompile(`kind["']?\s*:\s*["']?(?i:` + strings.Join(names, "|") + `)(List)?\b|networking\.(x-)?k8s\.io|targetRefs`)
}

// signs say what the text of a file suggests that it holds.
type signs int

const (
	ofWatchedKind signs = iota // as is assumed of any file that was named
	ofOtherKind
	ofNoObject
)

func (r *reader) signsIn(f file, data []byte) signs {
	if f.found && bytes.IndexByte(data, 0) >= 0 {
		data = bytes.ReplaceAll(data, []byte{0}, nil) // which lets ASCII show in UTF-16
	}
	switch {
	case !f.found, bytes.Contains(data, []byte("kind")) && r.signs.Match(data), bytes.Contains(data, []byte("networking.k8s.io")):
		return ofWatchedKind
	case bytes.Contains(data, []byte("apiVersion")):
		return ofOtherKind
	}
	return ofNoObject
}

// isStray reports whether a file does not parse, and can be done without. One
// that has had objects cannot.
func (c *content) isStray() bool {
	return c.signs != ofWatchedKind && len(c.errs) > 0 && len(c.definitions) == 0
}

var apiVersionForm = regexp.MustCompile(`(^|/)v\d`)

// mayBeKubernetes tells an API version from that of, say, a Grafana file.
func mayBeKubernetes(apiVersion string) bool { return apiVersionForm.MatchString(apiVersion) }

func isKustomizationFile(name string) bool {
	base := filepath.Base(name)
	return base == "kustomization.yaml" || base == "kustomization.yml"
}

// changesObjects is false for a kustomization that only lists what lies below it,
// since reading the folder gives the same objects.
func changesObjects(kustomization *yaml.Node) bool {
	elsewhere := func(n *yaml.Node) bool {
		return strings.Contains(n.Value, "..") || strings.ContainsAny(n.Value, ":?") || strings.HasPrefix(n.Value, "github.com")
	}
	return !isMapping(kustomization) || slices.ContainsFunc(elements(kustomization, "resources"), elsewhere) ||
		slices.ContainsFunc(pairs(kustomization), func(pair []*yaml.Node) bool {
			return !slices.Contains([]string{"apiVersion", "kind", "metadata", "resources", "images", "replicas"}, pair[0].Value)
		})
}

// patchesOf returns the files that a kustomization names as patches. If it cannot
// be read, that is reported with the file itself.
func patchesOf(t tree, name string) (paths []string) {
	if info, err := t.stat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := readFile(t, name)
	documents, _ := yamlfile.Documents(name, data)
	for _, k := range documents {
		for _, patch := range slices.Concat(elements(k, "patches"), elements(k, "patchesStrategicMerge"), elements(k, "patchesJson6902")) {
			paths = append(paths, cmp.Or(text(patch, "path"), patch.Value))
		}
	}
	return paths
}

// fold makes one finding of those on files that are skipped for the same reason.
// It is on the file nearest to the top, which of kustomizations is likely the root.
func fold(findings []source.Finding) (folded []source.Finding) {
	const named = 3
	groups := map[string][]source.Finding{}
	for _, f := range findings {
		if f.Code == CodeSkipped && f.Reason != reasonUnrendered {
			groups[f.Reason] = append(groups[f.Reason], f)
		} else {
			folded = append(folded, f)
		}
	}
	depth := func(f source.Finding) int { return strings.Count(f.File, string(filepath.Separator)) }
	for _, group := range groups {
		if len(group) <= named {
			folded = append(folded, group...)
			continue
		}
		slices.SortFunc(group, func(a, b source.Finding) int { return cmp.Or(depth(a)-depth(b), strings.Compare(a.File, b.File)) })
		first := group[0]
		first.Message += fmt.Sprintf("; likewise %s, %s and %d more", group[1].File, group[2].File, len(group)-named)
		folded = append(folded, first)
	}
	slices.SortStableFunc(folded, func(a, b source.Finding) int { return cmp.Or(a.Line-b.Line, strings.Compare(a.Message, b.Message)) })
	return folded
}
