package manifest

import (
	"bytes"
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/routefeed/routefeed/internal/few"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
)

// The reasons for which a file is skipped.
const (
	reasonKustomization = "Kustomization"
	reasonFileList      = "FileList" // a kustomization that changes nothing
	reasonChart         = "HelmChart"
	reasonUnrendered    = "NotRendered" // a template
	reasonValues        = "HelmValues"
	reasonNoManifest    = "NoManifest"
	reasonStray         = "Unparsed"
)

// signsOf matches a watched kind, a policy, and the API groups of routing.
func signsOf(watches []source.Watch) *regexp.Regexp {
	names := []string{"List"}
	for _, w := range watches {
		if !w.Optional || w.Kind.Group != "" || w.Kind.Kind != "ConfigMap" { // most of those hold an application's files
			names = append(names, regexp.QuoteMeta(w.Kind.Kind))
		}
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
	encrypted, binary := whyOpaque(data) != "", f.found && bytes.IndexByte(data, 0) >= 0
	if binary {
		data = bytes.ReplaceAll(data, []byte{0}, nil) // so that a route in a refused encoding is no mere stray
		binary = len(data) == 0 || !utf8.Valid(data)
	}
	switch opaque := binary || encrypted; {
	case !f.found, bytes.Contains(data, []byte("kind")) && r.signs.Match(data), bytes.Contains(data, []byte("networking.k8s.io")):
		return ofWatchedKind
	case opaque && !r.partial && !namesSecrets(f.name):
		return ofWatchedKind
	case opaque, bytes.Contains(data, []byte("apiVersion")):
		return ofOtherKind
	}
	return ofNoObject
}

// isStray reports whether a file does not parse, and can be done without. One
// that has had objects cannot.
func (c *content) isStray() bool {
	return c.signs != ofWatchedKind && len(c.errs) > 0 && len(c.definitions) == 0
}

// guardSigns matches a text that may hold a guard: a policy, a Gateway API field, a key of a controller's
// ConfigMap, or an annotation. Bare words would also match any workload, as in imagePullPolicy.
var guardSigns = regexp.MustCompile(`(?i)targetRef|kind\W+\w*Policy|ExtensionRef|ExternalAuth|caCertificateRefs|` +
	`-source-range|global-auth|block-(cidrs|user-agents|referers)|-snippet|modsecurity|` +
	`\.\w+/[\w.-]*(auth|jwt|(allow|white|deny|black|block)-?list|source-?range|cidr|snippet|middleware|plugin|polic|limit|security|waf)`)

// mayHideGuard reads a file that cannot be used again, since a scan keeps no text.
func mayHideGuard(f file) bool {
	data, err := readFile(f.stamp.tree, f.path)
	return err != nil || bytes.IndexByte(data, 0) >= 0 || whyOpaque(data) != "" || guardSigns.Match(data)
}

// isBystander reports whether a finding says of a file in a folder only what is plain: that it is no manifest.
func (f *loaded) isBystander(finding source.Finding) bool {
	return f.found && len(f.definitions)+len(f.kept) == 0 && finding.Code == CodeSkipped &&
		(finding.Reason == reasonValues || finding.Reason == reasonFileList || finding.Reason == reasonNoManifest && f.signs != ofWatchedKind)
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
	groups := map[source.Finding][]source.Finding{}
	for _, f := range findings {
		if f.Code == CodeSkipped && f.Reason != reasonUnrendered {
			sort := source.Finding{Reason: f.Reason, Severity: f.Severity}
			groups[sort] = append(groups[sort], f)
		} else {
			folded = append(folded, f)
		}
	}
	depth := func(f source.Finding) int { return strings.Count(f.File, string(filepath.Separator)) }
	for sort, group := range groups {
		// Documents of one file keep their lines.
		inOneFile := !slices.ContainsFunc(group, func(f source.Finding) bool { return f.File != group[0].File })
		if len(group) <= named && (sort.Reason != reasonNoManifest && sort.Severity != source.Note || inOneFile) {
			folded = append(folded, group...)
			continue
		}
		slices.SortFunc(group, func(a, b source.Finding) int { return cmp.Or(depth(a)-depth(b), strings.Compare(a.File, b.File)) })
		first, files := group[0], make([]string, len(group))
		for i, f := range group {
			files[i] = f.File
		}
		if files = slices.Compact(files); len(files) > 1 {
			first.Message += "; likewise " + few.List(named-1, files[1:])
		}
		folded = append(folded, first)
	}
	slices.SortStableFunc(folded, func(a, b source.Finding) int { return cmp.Or(a.Line-b.Line, strings.Compare(a.Message, b.Message)) })
	return folded
}
