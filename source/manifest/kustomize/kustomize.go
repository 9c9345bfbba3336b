// Package kustomize renders a kustomization for the manifest source, with
// kustomize's own library. It uses no network, and runs no plugin and no Helm.
package kustomize

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/routefeed/routefeed/internal/yamlfile"
)

// The library keeps its OpenAPI schema in a package variable.
var rendering sync.Mutex

// Render returns what `kustomize build` prints for a folder. It fails if anything
// that the kustomization needs would have to be fetched.
func Render(folder string) ([]byte, error) {
	// An absolute path cannot be taken for a repository's address.
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	rendering.Lock()
	defer rendering.Unlock()
	files := &localFiles{FileSystem: filesys.MakeFsOnDisk()}
	objects, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, absolute)
	if files.refusal != nil {
		err = files.refusal // which the library may have taken for a missing file
	}
	if err != nil {
		return nil, fmt.Errorf("kustomize %s: %w", folder, err)
	}
	return objects.AsYaml()
}

// localFiles withholds each file that names something remote, since the library
// has no switch for that.
type localFiles struct {
	filesys.FileSystem
	refusal error
}

func (f *localFiles) ReadFile(name string) ([]byte, error) {
	data, err := yamlfile.ReadFile(name)
	if err != nil {
		return nil, err
	}
	isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(name))
	documents, err := yamlfile.Documents(name, data)
	if err != nil && (isKustomization || strings.Contains(string(data), konfig.BuiltinPluginApiVersion)) {
		f.refusal = err // what cannot be checked is not passed on
		return nil, err
	}
	for _, document := range documents {
		if node := firstRemote(document, "", isKustomization); node != nil {
			f.refusal = &yamlfile.Error{File: name, Line: node.Line, Message: fmt.Sprintf(
				"%.80q would have to be fetched, and no network is used; keep a copy in the repository, or pipe in the output of `kustomize build`", node.Value)}
			return nil, f.refusal
		}
	}
	return data, nil
}

var (
	// pathKeys have files or folders as values, in a kustomization and in the config of a built-in step.
	pathKeys = strings.Fields(`resources bases components crds configurations generators transformers validators
		patches patchesstrategicmerge path paths files env envs targetfilepath`)
	remote = regexp.MustCompile(`(?i)^(\S*=)?([a-z][a-z0-9+.-]*:|github\.com[/:]|[a-z][a-z0-9-]*@)`)
)

// firstRemote looks through the value of a key, if that configures kustomize.
func firstRemote(node *yaml.Node, key string, configures bool) *yaml.Node {
	if version := yamlfile.Field(node, "apiVersion"); version != nil && version.Value == konfig.BuiltinPluginApiVersion {
		configures = true
	}
	if node.Kind == yaml.ScalarNode {
		if !configures || !slices.Contains(pathKeys, strings.ToLower(key)) {
			return nil
		}
		// A step or a patch may be written in place.
		inline, _ := yamlfile.Documents("", []byte(node.Value))
		if len(inline) == 0 || inline[0].Kind == yaml.ScalarNode || strings.Contains(strings.Fields(node.Value)[0], "://") {
			if remote.MatchString(node.Value) {
				return node
			}
		} else if slices.ContainsFunc(inline, func(n *yaml.Node) bool { return firstRemote(n, "", false) != nil }) {
			return node
		}
		return nil
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			key = node.Content[i-1].Value
		}
		if found := firstRemote(child, key, configures); found != nil {
			return found
		}
	}
	return nil
}
